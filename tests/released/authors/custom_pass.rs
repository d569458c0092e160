//! A pass of your own, with tare's whole command line:
//!
//!     cargo run --release --example custom_pass -- bench passes --pass or-absorption

use std::process::ExitCode;
use tare::ir::{Graph, IntOp, Op};
use tare::{Context, CountingAllocator, Pass, Registry, Remarks};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

/// `x | (x & y)` is `x`.
struct OrAbsorption;

impl Pass for OrAbsorption {
    fn name(&self) -> &'static str {
        "or-absorption"
    }

    fn description(&self) -> &'static str {
        "replaces x | (x & y) with x"
    }

    fn run(&self, graph: &mut Graph, _: &Context, remarks: &mut Remarks) {
        for node in graph.pure_nodes_inputs_first() {
            if graph.op(node) != Op::Int(IntOp::Or) {
                continue;
            }
            let (x, masked) = (graph.input(node, 0), graph.input(node, 1));
            if graph.op(masked) == Op::Int(IntOp::And)
                && graph.inputs(masked).any(|input| input == x)
            {
                remarks.applied(graph, node, || "the `and` adds no bit".into());
                graph.replace(node, x);
            }
        }
    }
}

fn main() -> ExitCode {
    tare::main(Registry::default().with_pass(OrAbsorption))
}
