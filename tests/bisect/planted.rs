//! Passes with a mistake in them.

use std::sync::Arc;
use tare::ir::{Access, Cond, Graph, IntOp, Node, Op};
use tare::{Context, Pass, Remarks};
use tare_passes::Registry;

/// The real pass of this name, if there is one, and then a mistake.
pub struct Planted {
    name: &'static str,
    fault: &'static str,
    real: Option<Arc<dyn Pass>>,
}

impl Planted {
    /// `PASS`, or `PASS:MISTAKE` for one of several.
    pub fn new(fault: &str) -> Planted {
        let fault: &str = fault.to_string().leak();
        let name = fault.split(':').next().unwrap();
        Planted { name, fault, real: Registry::default().find(name) }
    }
}

impl Pass for Planted {
    fn name(&self) -> &'static str {
        self.name
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        self.real.iter().for_each(|real| real.run(graph, context, remarks));
        graph.sweep();
        let is_victim = context.module().functions[graph.function()].name == "victim";
        for node in graph.nodes_inputs_first() {
            let inputs: Vec<_> = graph.inputs(node).collect();
            let is_constant = |index: usize| graph.int(inputs[index]).is_some();
            let constant = |index: usize| graph.bits(inputs[index]);
            match (self.fault, graph.op(node)) {
                ("gvn", op @ Op::Int(IntOp::Sub)) if is_constant(0) => {
                    graph.rewrite(node, op, &[inputs[1], inputs[0]])
                }
                ("dce", Op::Divide(_) | Op::Unwrap) if !is_used(graph, node) => graph.remove(node),
                ("canonicalize", Op::Compare(Cond::GtS)) => {
                    graph.rewrite(node, Op::Compare(Cond::GeS), &inputs)
                }
                ("panics", _) if is_victim => panic!("planted"),
                // `schedule` runs even with no pass at all, so this fails as the back end would.
                ("schedule:panics", _) if is_on(context, "cold-traps") => panic!("planted"),
                ("crashes", _) if is_victim => std::process::abort(),
                ("hangs", _) if is_victim => std::thread::sleep(std::time::Duration::MAX),
                ("breaks", Op::Int(IntOp::Mul)) if is_victim => {
                    graph.rewrite(node, Op::Int(IntOp::Mul), &inputs[..1])
                }
                // These go wrong only on what no generator makes.
                ("canonicalize:prime", Op::Int(IntOp::Mul))
                    if constant(1) == Some(0xcf1b_bcdc_bb00_0000) =>
                {
                    graph.rewrite(node, Op::Int(IntOp::Add), &inputs)
                }
                ("gvn:top-byte", Op::Int(IntOp::ShrU))
                    if constant(1) == Some(24)
                        && matches!(graph.op(inputs[0]), Op::Load(_, Access::Whole, 608)) =>
                {
                    graph.rewrite(node, Op::Int(IntOp::ShrS), &inputs)
                }
                ("dce:short-store", Op::Store(_, Access::U16 | Access::S16, 5800..6000))
                    if !is_constant(1) =>
                {
                    graph.remove(node)
                }
                ("simplify-cfg:wide-switch", Op::Switch) => swap_cases(graph, node),
                ("conditions:field-bound", Op::Compare(Cond::LtS))
                    if is_named_size(graph, context, inputs[1]) =>
                {
                    graph.rewrite(node, Op::Compare(Cond::LeS), &inputs)
                }
                _ => {}
            }
        }
    }
}

fn swap_cases(graph: &mut Graph, switch: Node) {
    let block =
        graph.reverse_postorder().into_iter().find(|&block| graph.terminator(block) == switch);
    if let Some(block) = block.filter(|&block| graph.edges(block).len() > 80) {
        (30..40).for_each(|case| graph.set_edge(block, case, graph.edges(block)[35]));
    }
}

fn is_on(context: &Context, opt: &str) -> bool {
    context.options().disabled.iter().all(|name| name != opt)
}

fn is_named_size(graph: &Graph, context: &Context, value: Node) -> bool {
    matches!(graph.op(value), Op::GetField(field) if context.module().fields[field].name == "length")
}

fn is_used(graph: &Graph, value: Node) -> bool {
    let mut edges = graph.reverse_postorder().into_iter().flat_map(|block| graph.edges(block));
    edges.any(|&edge| graph.args(edge).any(|arg| arg == value))
        || graph
            .nodes_inputs_first()
            .into_iter()
            .any(|node| graph.inputs(node).any(|input| input == value))
}
