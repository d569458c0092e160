//! Lists a graph's call sites, with the properties that the inlining heuristic uses.

use smallvec::SmallVec;
use tare_ir::analysis::{Cfg, Dominators, Loops, cold_blocks};
use tare_ir::{Block, Callee, FieldId, FuncId, Graph, MethodId, Module, Node, Op, Site, Type};

/// The size of some nodes, for inlining. Profiling counters are free, so that instrumentation does
/// not change what is inlined.
pub fn size_of(graph: &Graph, nodes: &[Node]) -> u32 {
    nodes.iter().filter(|&&node| !is_free(graph.op(node))).count() as u32
}

/// Whether the operation adds nothing to a size.
#[inline]
pub fn is_free(op: Op) -> bool {
    matches!(
        op,
        Op::Const
            | Op::Param
            | Op::Return
            | Op::Count(..)
            | Op::Static(_)
            | Op::Refine(_)
            | Op::Miss
    )
}

/// A call site.
#[derive(Clone)]
pub struct Call {
    /// The block that it is in.
    pub block: Block,
    /// Its place in the block's body; for a tail call, the body's length.
    pub index: u32,
    /// Where it was written.
    pub site: Site,
    /// What it calls, if it is direct.
    pub callee: Option<FuncId>,
    /// What it is made through, if it is virtual.
    pub method: Option<Method>,
    /// The loops around it.
    pub loop_depth: u32,
    /// Whether it is expected to run rarely.
    pub cold: bool,
    /// What is known of each argument.
    pub args: SmallVec<[Argument; 4]>,
}

/// What is known of an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    /// It is a constant.
    Constant,
    /// It is a new struct, or the result of a call, which may be one.
    Allocation,
    /// The caller's own parameter with this index.
    Passed(u16),
    /// Nothing is known.
    Unknown,
}

/// What a virtual call is made through.
#[derive(Clone, Copy)]
pub enum Method {
    /// A trait's method.
    Trait(MethodId),
    /// The field of a method table or a closure that its function was read from.
    Slot(FieldId),
}

fn method_of(graph: &Graph, call: Node) -> Option<Method> {
    match graph.op(call) {
        Op::Call(Callee::Virtual(method), _) => Some(Method::Trait(method)),
        Op::Call(Callee::Ref(_), _) => {
            match graph.op(graph.identity(graph.inputs(call).next_back()?)) {
                Op::GetField(field) => Some(Method::Slot(field)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// What a probe records of a call: its index or function, and its receiver. Either may be zero.
pub fn target_and_receiver(graph: &mut Graph, module: &Module, call: Node) -> [Node; 2] {
    let Op::Call(callee, _) = graph.op(call) else { unreachable!("it is a call") };
    let target = graph.inputs(call).next_back().filter(|_| callee.has_operand());
    let receiver = graph.inputs(call).next().filter(|_| callee.has_receiver(module));
    [(target, Type::I32), (receiver, Type::Ref)]
        .map(|(node, ty)| node.unwrap_or_else(|| graph.constant(ty, 0)))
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
            calls.push(Call {
                block,
                index,
                site,
                callee,
                method: method_of(graph, node),
                loop_depth: 0,
                cold: false,
                args,
            });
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
    let value = graph.identity(value);
    match graph.op(value) {
        Op::Const | Op::FuncRef(_) | Op::Text(_) | Op::Static(_) => Argument::Constant,
        Op::New(_) => Argument::Allocation,
        Op::Call(Callee::Direct(_), _) if graph.ty(value) == Type::Ref => Argument::Allocation,
        Op::Param => {
            let index =
                graph.params(Graph::ENTRY).iter().take(16).position(|&param| param == value);
            index.map_or(Argument::Unknown, |index| Argument::Passed(index as u16))
        }
        _ => Argument::Unknown,
    }
}
