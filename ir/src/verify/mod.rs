//! The verifier, which checks every invariant of a swept graph: the structure of blocks, the types
//! of nodes and edges, and that each definition dominates its uses. O(nodes).

mod types;

use crate::analysis::{Cfg, Dominators, SideTable};
use crate::*;

/// A broken invariant.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{node} (`{op}`): {problem}")]
pub struct VerifyError {
    /// The node at fault.
    pub node: Node,
    op: String,
    /// What is wrong with it.
    pub problem: String,
}

/// Checks what the entry reaches.
pub fn verify(graph: &Graph, module: &Module) -> Result<(), VerifyError> {
    let cfg = Cfg::new(graph);
    let ready = SideTable::new(graph.node_count(), None);
    let mut verifier = Verifier {
        graph,
        module,
        dominators: Dominators::new(&cfg),
        cfg: &cfg,
        ready,
        caught: Default::default(),
    };
    verifier.check().map_err(|(node, problem)| {
        let op = graph.op(node);
        let names_unknown = matches!(op, Op::Call(Callee::Direct(f), _) | Op::FuncRef(f) if !module.functions.is_valid(f));
        VerifyError { node, op: if names_unknown { format!("{op:?}") } else { op.spell(module) }, problem }
    })
}

type Checked = Result<(), (Node, String)>;

fn require(holds: bool, node: Node, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err((node, problem.into())) }
}

/// A block and a step in it: parameters are step 0, and the body starts at 1.
type Place = (Block, usize);

struct Verifier<'a> {
    graph: &'a Graph,
    module: &'a Module,
    cfg: &'a Cfg,
    dominators: Dominators,
    /// Where a node stands or, if it floats, where its last input becomes available.
    ready: SideTable<Node, Option<Place>>,
    /// The calls that have their `Caught`.
    caught: rustc_hash::FxHashSet<Node>,
}

impl Verifier<'_> {
    fn check(&mut self) -> Checked {
        let graph = self.graph;
        let params = graph.params(Graph::ENTRY).iter().map(|&param| graph.ty(param));
        let expected = self.module.signature(graph.function()).params().iter().copied();
        let (fits, end) = (graph.is_osr() || params.eq(expected), graph.terminator(Graph::ENTRY));
        require(fits, end, "the entry's parameters are not the function's")?;
        for &block in self.cfg.order() {
            self.check_members(block)?;
        }
        for node in graph.nodes_of(self.cfg.order()) {
            if self.ready[node].is_none() {
                self.check_floating(node)?;
            }
            types::check(graph, self.module, node).map_err(|problem| (node, problem))?;
            let is_known = graph.pos(node).index() < graph.positions().len();
            require(is_known, node, "its position is not in the table")?;
        }
        let check = |&block: &Block| self.check_uses(block).and_then(|()| self.check_edges(block));
        self.cfg.order().iter().try_for_each(check)
    }

    /// Checks that each node of the block is of a kind that may be there, and is listed only once.
    fn check_members(&mut self, block: Block) -> Checked {
        let graph = self.graph;
        let (body, terminator) = (graph.body(block), graph.terminator(block));
        for &param in graph.params(block) {
            require(graph.op(param) == Op::Param, param, "it is listed as a parameter")?;
        }
        for (index, &node) in body.iter().enumerate() {
            let op = graph.op(node);
            let fits = !matches!(op, Op::Param | Op::Gone) && op.effect() != Effect::Terminate;
            require(fits, node, "it cannot stand in a block's body")?;
            let may_stand = graph.is_scheduled() || !op.is_pure();
            require(may_stand, node, "a pure node stands in a floating graph's block")?;
            if let (Op::Caught, Some(call)) = (op, graph.inputs(node).next()) {
                require(self.caught.insert(call), node, "its call has another")?;
                require(
                    body[..index].iter().rev().any(|&before| before == call),
                    node,
                    "it is not in its call's block",
                )?;
            }
            if let (Op::Project(_), Some(call)) = (op, graph.inputs(node).next()) {
                let follows = |&before: &Node| before == call || is_projection(graph, before, call);
                let is_next = body[..index].last().is_some_and(follows);
                require(is_next, node, "it does not directly follow its call")?;
            }
        }
        let ends = graph.op(terminator).effect() == Effect::Terminate;
        require(ends, terminator, "it cannot end a block")?;
        let params = graph.params(block).iter().map(|&param| (param, 0));
        for (node, step) in params.chain(body.iter().copied().chain([terminator]).zip(1..)) {
            let earlier = self.ready[node].replace((block, step));
            require(earlier.is_none(), node, "it stands in two places")?;
        }
        Ok(())
    }

    /// Checks that a node without a block is pure, is not part of a cycle, and can be scheduled.
    fn check_floating(&mut self, node: Node) -> Checked {
        let graph = self.graph;
        require(graph.op(node).is_pure(), node, "it is used, but stands in no reachable block")?;
        require(!graph.is_scheduled(), node, "it is used, but the schedule gives it no place")?;
        let mut latest = (Graph::ENTRY, 0);
        for input in self.graph.inputs(node) {
            let place =
                self.ready[input].ok_or_else(|| (node, "it depends on itself".to_string()))?;
            if self.precedes(latest, place) {
                latest = place;
            }
            let is_ordered = place == latest || self.precedes(place, latest);
            require(is_ordered, node, "no place has all of its inputs")?;
        }
        self.ready[node] = Some(latest);
        Ok(())
    }

    fn precedes(&self, a: Place, b: Place) -> bool {
        if a.0 == b.0 { a.1 < b.1 } else { self.dominators.dominates(a.0, b.0) }
    }

    /// Every value is available on all paths to its use.
    fn check_uses(&self, block: Block) -> Checked {
        let graph = self.graph;
        let terminator = graph.terminator(block);
        let check = |user: Node, value: Node| {
            let places = self.ready[value].zip(self.ready[user]);
            let available = places.is_some_and(|(from, at)| self.precedes(from, at));
            require(available, user, "it uses a value that is not computed on every path to it")
        };
        for &user in graph.body(block).iter().chain([&terminator]) {
            graph.inputs(user).try_for_each(|input| check(user, input))?;
        }
        for &edge in graph.edges(block) {
            graph.args(edge).try_for_each(|arg| check(terminator, arg))?;
        }
        Ok(())
    }

    fn check_edges(&self, block: Block) -> Checked {
        let graph = self.graph;
        let (terminator, edges) = (graph.terminator(block), graph.edges(block));
        let fits = match graph.op(terminator) {
            Op::Jump => edges.len() == 1,
            Op::Branch => edges.len() == 2,
            Op::Switch => !edges.is_empty(),
            _ => edges.is_empty(),
        };
        require(fits, terminator, "it has the wrong number of edges")?;
        for &edge in edges {
            require(edge.target() != Graph::ENTRY, terminator, "an edge leads to the entry block")?;
            let params = graph.params(edge.target()).iter().map(|&param| graph.ty(param));
            let fits = graph.args(edge).map(|arg| graph.ty(arg)).eq(params);
            require(fits, terminator, "an edge's arguments do not match its target's parameters")?;
        }
        Ok(())
    }
}

fn is_projection(graph: &Graph, node: Node, call: Node) -> bool {
    matches!(graph.op(node), Op::Project(_)) && graph.inputs(node).eq([call])
}
