//! Sparse conditional constant propagation (Wegman and Zadeck), which finds constants and
//! unreachable code together.
//!
//! The analysis is optimistic: every edge starts as not executable and every value as undefined,
//! and values only move down the lattice. A value that is constant at the fixed point is constant
//! in every execution, so even a floating node may be replaced. Folding uses the interpreter's
//! evaluator, and an operation that would trap is not a constant. A value changes at most twice, so
//! the pass is O(nodes + uses).

use tare::ir::edit::retain_params;
use tare::ir::{Block, Cfg, Graph, Groups, Node, Op, SideTable, Type};
use tare::{Context, Pass, Remarks};

pub struct Sccp;

impl Pass for Sccp {
    fn name(&self) -> &'static str {
        "sccp"
    }

    fn description(&self) -> &'static str {
        "finds constants and unreachable code together, through loops"
    }

    fn run(&self, graph: &mut Graph, _: &Context, remarks: &mut Remarks) {
        let cfg = Cfg::new(graph);
        let nodes = graph.nodes_of(cfg.order());
        let Solver { values, reached, .. } = Solver::solve(graph, &cfg, &nodes);
        for &node in &nodes {
            let Value::Constant(bits) = values[node] else { continue };
            match graph.op(node) {
                Op::Const => {}
                Op::BoundsCheck => graph.remove(node),
                Op::Param => {
                    let constant = graph.constant(graph.ty(node), bits.into());
                    graph.replace(node, constant);
                }
                _ => graph.rewrite_as_constant(node, bits.into()),
            }
        }
        retain_params(graph, &cfg, |graph, param| graph.op(param) == Op::Param);
        for &block in cfg.order().iter().filter(|&&block| reached[block]) {
            let end = graph.terminator(block);
            if let Op::Branch | Op::Switch = graph.op(end)
                && let Some(bits) = graph.bits(graph.input(end, 0))
            {
                remarks.applied(graph, end, || "this branch always goes one way".into());
                graph.fold_branch(block, graph.chosen_edge(block, bits));
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Unseen,
    Constant(u64),
    Varies,
}

impl Value {
    fn meet(self, other: Value) -> Value {
        match (self, other) {
            (Value::Unseen, value) | (value, Value::Unseen) => value,
            _ if self == other => self,
            _ => Value::Varies,
        }
    }
}

/// What must be looked at again when a value changes.
#[derive(Clone, Copy, Default)]
enum Use {
    #[default]
    Nothing,
    Input(Node),
    Condition(Block),
    Argument {
        edge: u32,
        param: Node,
    },
}

struct Solver {
    values: SideTable<Node, Value>,
    reached: SideTable<Block, bool>,
    /// Where each block's edges start in `taken`.
    first_edge: SideTable<Block, u32>,
    taken: Vec<bool>,
    changed: Vec<Node>,
    entered: Vec<Block>,
}

impl Solver {
    fn solve(graph: &Graph, cfg: &Cfg, nodes: &[Node]) -> Solver {
        let mut solver = Solver {
            values: SideTable::new(graph.node_count(), Value::Unseen),
            reached: SideTable::new(graph.block_count(), false),
            first_edge: SideTable::new(graph.block_count(), 0),
            taken: Vec::new(),
            changed: Vec::new(),
            entered: vec![Graph::ENTRY],
        };
        solver.reached[Graph::ENTRY] = true;
        graph.params(Graph::ENTRY).iter().for_each(|&param| solver.values[param] = Value::Varies);
        let uses = solver.start(graph, cfg, nodes);
        loop {
            if let Some(node) = solver.changed.pop() {
                uses[node].iter().for_each(|&user| solver.revisit(graph, user, node));
            } else if let Some(block) = solver.entered.pop() {
                solver.leave(graph, block);
            } else {
                return solver;
            }
        }
    }

    /// Evaluates all that depends on no parameter, and indexes the uses of what may still change.
    fn start(&mut self, graph: &Graph, cfg: &Cfg, nodes: &[Node]) -> Groups<Node, Use> {
        let mut uses = Vec::new();
        for &node in nodes.iter().filter(|&&node| graph.op(node) != Op::Param) {
            self.values[node] = self.evaluate(graph, node);
            if self.values[node] != Value::Varies {
                let open = graph.inputs(node).filter(|&input| self.may_change(graph, input));
                uses.extend(open.map(|input| (input, Use::Input(node))));
            }
        }
        for &block in cfg.order() {
            self.first_edge[block] = self.taken.len() as u32;
            if let Op::Branch | Op::Switch = graph.op(graph.terminator(block)) {
                uses.push((graph.input(graph.terminator(block), 0), Use::Condition(block)));
            }
            for &way in graph.edges(block) {
                let edge = self.taken.len() as u32;
                self.taken.push(false);
                let pairs = graph.args(way).zip(graph.params(way.target()));
                let open = pairs.filter(|&(arg, _)| self.may_change(graph, arg));
                uses.extend(open.map(|(arg, &param)| (arg, Use::Argument { edge, param })));
            }
        }
        Groups::new(graph.node_count(), uses.iter().copied())
    }

    #[inline]
    fn may_change(&self, graph: &Graph, node: Node) -> bool {
        self.values[node] != Value::Varies && graph.op(node) != Op::Const
    }

    #[inline]
    fn revisit(&mut self, graph: &Graph, user: Use, of: Node) {
        match user {
            Use::Input(node) if self.values[node] != Value::Varies => {
                self.lower(node, self.evaluate(graph, node));
            }
            Use::Condition(block) if self.reached[block] => self.leave(graph, block),
            Use::Argument { edge, param } if self.taken[edge as usize] => {
                self.lower(param, self.values[of]);
            }
            _ => {}
        }
    }

    #[inline]
    fn lower(&mut self, node: Node, value: Value) {
        let value = self.values[node].meet(value);
        if std::mem::replace(&mut self.values[node], value) != value {
            self.changed.push(node);
        }
    }

    /// Marks as executable the outgoing edges that the block's condition allows.
    fn leave(&mut self, graph: &Graph, block: Block) {
        let (end, edges) = (graph.terminator(block), graph.edges(block));
        let chooses = matches!(graph.op(end), Op::Branch | Op::Switch);
        let possible = match chooses.then(|| self.values[graph.input(end, 0)]) {
            Some(Value::Unseen) => 0..0,
            Some(Value::Constant(bits)) => {
                let index = graph.chosen_edge(block, bits.into());
                index..index + 1
            }
            Some(Value::Varies) | None => 0..edges.len(),
        };
        for index in possible {
            if std::mem::replace(&mut self.taken[self.first_edge[block] as usize + index], true) {
                continue;
            }
            let target = edges[index].target();
            for (arg, &param) in graph.args(edges[index]).zip(graph.params(target)) {
                self.lower(param, self.values[arg]);
            }
            if !std::mem::replace(&mut self.reached[target], true) {
                self.entered.push(target);
            }
        }
    }

    #[inline]
    fn evaluate(&self, graph: &Graph, node: Node) -> Value {
        let (op, ty) = (graph.op(node), graph.ty(node));
        let input = |index| self.values[graph.input(node, index)];
        match op {
            _ if ty == Type::V128 => Value::Varies,
            Op::Const => {
                graph.bits(node).map_or(Value::Varies, |bits| Value::Constant(bits as u64))
            }
            Op::Select => match input(0) {
                Value::Unseen => Value::Unseen,
                Value::Constant(bits) => input(1 + usize::from(bits == 0)),
                Value::Varies => input(1).meet(input(2)),
            },
            Op::Int(_) | Op::Compare(_) | Op::Divide(_) | Op::BoundsCheck => self.fold(graph, node),
            Op::Float(_) | Op::FloatCompare(_) | Op::Convert(_) => self.fold(graph, node),
            _ => Value::Varies,
        }
    }

    #[inline]
    fn fold(&self, graph: &Graph, node: Node) -> Value {
        let (mut bits, mut is_unseen) = ([0; 2], false);
        for (slot, input) in bits.iter_mut().zip(graph.inputs(node)) {
            match self.values[input] {
                Value::Unseen => is_unseen = true,
                Value::Constant(value) => *slot = value.into(),
                Value::Varies => return Value::Varies,
            }
        }
        if is_unseen {
            return Value::Unseen;
        }
        let folded = tare::ir::eval::fold(graph, node, &bits);
        folded.map_or(Value::Varies, |bits| Value::Constant(bits as u64))
    }
}
