//! Calls with an exception handler.
//!
//! Each such call has a landing pad, at which the unwinder resumes. Usually the graph just branches
//! on whether an exception was caught. The landing pad then jumps straight to the handler and the
//! normal return to the other successor, so no test is emitted. Otherwise the two paths merge
//! again, each passing zeros for the values that it lacks.

use super::Lowering;
use crate::codegen::low::{self, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use tare_ir::analysis::{Cfg, Dominators};
use tare_ir::{Block, Node, Op, Type};

#[derive(Default)]
pub(super) struct Handlers {
    /// The calls whose branch needs no code, each with the test that is omitted.
    direct: FxHashMap<Node, Node>,
    /// The nodes that were lowered ahead of their turn, or need not be.
    done: FxHashSet<Node>,
    caught: FxHashMap<Node, Value>,
    /// The landing pad of the last call, until the block's terminator is lowered.
    landing: Option<low::Block>,
}

impl Handlers {
    #[inline]
    pub fn is_done(&self, node: Node) -> bool {
        !self.done.is_empty() && self.done.contains(&node)
    }

    pub fn caught(&self, call: Node) -> Value {
        self.caught[&call]
    }
}

impl Lowering<'_> {
    /// Finds the calls whose results are used only past one edge, and whose exception only past the
    /// other. O(nodes).
    pub(super) fn find_direct_handlers(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let graph = self.graph;
        // For each value that exists on one edge only: its call, its block, and that edge.
        let mut sides = FxHashMap::<Node, (Node, Block, Option<usize>)>::default();
        for &block in cfg.order() {
            let Some((caught, handler)) = graph.handler_edge(block) else { continue };
            let (call, test) = (graph.input(caught, 0), graph.input(graph.terminator(block), 0));
            let Some(at) = graph.body(block).iter().rposition(|&node| node == call) else {
                continue;
            };
            let rest = &graph.body(block)[at + 1..];
            let is_own = |&node: &Node| {
                node == caught || node == test || matches!(graph.op(node), Op::Project(_))
            };
            let is_movable = |&node: &Node| {
                graph.op(node) == Op::Const || graph.op(node).is_pure() && self.spills.is_empty()
            };
            if !rest.iter().all(|node| is_own(node) || is_movable(node))
                || self.calls_c(call)
                || self.spills.contains(caught)
            {
                continue;
            }
            self.handlers.direct.insert(call, test);
            for &node in rest.iter().filter(|node| is_own(node)).chain([&call]) {
                let side =
                    (node != test).then_some(if node == caught { handler } else { 1 - handler });
                sides.insert(node, (call, block, side));
            }
        }
        if sides.is_empty() {
            return;
        }
        for &block in cfg.order() {
            let mut check = |value: Node, edge: Option<usize>, user: Node| {
                let Some(&(call, home, side)) = sides.get(&value) else { return };
                let is_fine = match side.map(|side| graph.edges(home)[side].target()) {
                    _ if home == block && edge.is_none() => {
                        user == graph.terminator(home) || sides.contains_key(&user)
                    }
                    _ if home == block => edge == side,
                    past => past.is_some_and(|past| {
                        cfg.incoming(past).len() == 1 && dominators.dominates(past, block)
                    }),
                };
                if !is_fine {
                    self.handlers.direct.remove(&call);
                }
            };
            for &user in graph.body(block).iter().chain([&graph.terminator(block)]) {
                graph.inputs(user).for_each(|input| check(input, None, user));
            }
            for (index, &edge) in graph.edges(block).iter().enumerate() {
                graph.args(edge).for_each(|arg| check(arg, Some(index), arg));
            }
        }
    }

    pub(super) fn try_call(&mut self, node: Node) -> Option<Value> {
        if self.calls_c(node) {
            let null = self.low.word(0);
            self.handlers.caught.insert(node, null);
            return self.call(node);
        }
        let test = self.handlers.direct.get(&node).copied();
        if let Some(test) = test {
            // Both edges may need what does not depend on the call.
            for &later in self.rest_of_block.iter().filter(|&&it| self.graph.op(it).is_pure()) {
                if later != test
                    && self.graph.op(later) != Op::Const
                    && let Some(value) = self.node(later)
                {
                    self.define(later, value);
                }
                self.handlers.done.insert(later);
            }
        }
        let (returned, landing) = (self.create_sibling(&[]), self.create_cold());
        let call = self.declare_call(node);
        let mut exception = self.low.try_call(call, returned, landing);
        self.results = self.low.results(call);
        self.low.switch_to(returned);
        match test {
            Some(_) => self.handlers.landing = Some(landing),
            None => exception = self.rejoin(landing, exception),
        }
        self.handlers.caught.insert(node, exception);
        self.results.first().copied().filter(|_| self.graph.ty(node) != Type::None)
    }

    /// Leads the return and the landing to one block, and gives what was caught there.
    fn rejoin(&mut self, landing: low::Block, exception: Value) -> Value {
        let mut usual = std::mem::take(&mut self.results);
        usual.push(self.low.word(0));
        let types: Vec<_> = usual.iter().map(|&value| self.low.ty(value)).collect();
        let join = self.create_sibling(&types);
        self.low.jump(join, &usual);
        self.low.switch_to(landing);
        let zeros = types[..types.len() - 1].iter().map(|&ty| self.low.constant(ty, 0));
        let thrown: Vec<_> = zeros.chain([exception]).collect();
        self.low.jump(join, &thrown);
        self.low.switch_to(join);
        self.results = self.low.params(join).into();
        self.results.pop().expect("the exception is the last")
    }

    /// Ends the block, if its branch is the edge from a call to its handler and needs no test.
    pub(super) fn leave_by_call(&mut self, block: Block) -> bool {
        let Some(landing) = self.handlers.landing.take() else { return false };
        let ((_, handler), edges) =
            (self.graph.handler_edge(block).expect("the call is direct"), self.graph.edges(block));
        self.jump(edges[1 - handler]);
        self.low.switch_to(landing);
        self.jump(edges[handler]);
        true
    }
}
