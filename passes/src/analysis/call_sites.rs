//! A graph's calls, with what the heuristic wants to know about each.

use smallvec::SmallVec;
use tare_ir::analysis::{Cfg, Dominators, Loops, cold_blocks};
use tare_ir::{Block, FuncId, Graph, Node, Op, Site};

/// A callee as it is inlined: simplified, and never inlined into.
pub struct Prepared {
    pub graph: Graph,
    pub size: u32,
    pub calls: Vec<Call>,
    /// For each parameter, whether anything uses it.
    pub uses_param: Vec<bool>,
    pub returns_new: bool,
}

impl Prepared {
    pub fn new(mut graph: Graph) -> Prepared {
        graph.unschedule();
        graph.compact();
        let nodes = graph.nodes_inputs_first();
        let mut used = tare_ir::analysis::SideTable::new(graph.node_count(), false);
        let edges = graph.reverse_postorder().into_iter().flat_map(|block| graph.edges(block));
        let inputs = nodes.iter().flat_map(|&node| graph.inputs(node));
        inputs.chain(edges.flat_map(|&edge| graph.args(edge))).for_each(|value| used[value] = true);
        let returns = nodes.iter().filter(|&&node| graph.op(node) == Op::Return);
        let is_new = |value| matches!(graph.op(value), Op::New(_));
        let returns_new = returns.flat_map(|&node| graph.inputs(node)).any(is_new);
        Prepared {
            size: size_of(&graph, &nodes),
            calls: calls_of(&graph),
            uses_param: graph.params(Graph::ENTRY).iter().map(|&param| used[param]).collect(),
            returns_new,
            graph,
        }
    }
}

/// Counts the nodes that become instructions, but for counters: they must not change what is inlined.
pub fn size_of(graph: &Graph, nodes: &[Node]) -> u32 {
    let is_free = |op| matches!(op, Op::Const | Op::Param | Op::Return | Op::Count(..));
    nodes.iter().filter(|&&node| !is_free(graph.op(node))).count() as u32
}

#[derive(Clone)]
pub struct Call {
    pub block: Block,
    /// Its place in the block's body; for a tail call, the body's length.
    pub index: u32,
    pub site: Site,
    pub callee: Option<FuncId>,
    pub loop_depth: u32,
    pub cold: bool,
    pub args: SmallVec<[Argument; 4]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    Constant,
    /// A struct made just for the occasion, or the result of a call, which may be one.
    Allocation,
    /// The caller's own parameter with this index.
    Passed(u16),
    Unknown,
}

/// The calls in program order.
pub fn calls_of(graph: &Graph) -> Vec<Call> {
    let cfg = Cfg::new(graph);
    let mut calls = Vec::new();
    for &block in cfg.order() {
        let nodes = graph.body(block).iter().copied().chain([graph.terminator(block)]);
        for (node, index) in nodes.zip(0..).filter(|&(node, _)| graph.op(node).is_call()) {
            let args = graph.inputs(node).map(|input| argument(graph, input)).collect();
            let (site, callee) = (graph.site(graph.pos(node)), graph.op(node).callee());
            calls.push(Call { block, index, site, callee, loop_depth: 0, cold: false, args });
        }
    }
    if !calls.is_empty() && cfg.order().len() > 1 {
        let (loops, cold) = (Loops::new(&cfg, &Dominators::new(&cfg)), cold_blocks(graph, &cfg));
        calls.iter_mut().for_each(|call| {
            (call.loop_depth, call.cold) = (loops.depth(call.block), cold[call.block])
        });
    }
    calls
}

fn argument(graph: &Graph, value: Node) -> Argument {
    match graph.op(value) {
        Op::Const | Op::FuncRef(_) | Op::Text(_) | Op::Static(_) => Argument::Constant,
        Op::New(_) => Argument::Allocation,
        Op::Call(_) | Op::TryCall(_) if graph.ty(value) == tare_ir::Type::Ref => {
            Argument::Allocation
        }
        Op::Param => {
            let index =
                graph.params(Graph::ENTRY).iter().take(16).position(|&param| param == value);
            index.map_or(Argument::Unknown, |index| Argument::Passed(index as u16))
        }
        _ => Argument::Unknown,
    }
}
