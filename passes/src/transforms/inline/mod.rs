//! Inlining, top-down from the function being compiled.
//!
//! First a plan decides every call that the function would come to hold, the most promising first,
//! so that the budget goes where it counts. Then the chosen callees' prepared graphs are copied in.
//! A copy has its own nodes, so its locals start from zero at each call, and its effects keep their
//! order. O(nodes + calls log calls), counting the nodes that are copied in.

mod plan;
mod recursion;
mod splice;

pub(crate) use recursion::{UnrollRecursion, may_unroll};

use crate::{Context, Pass, Remarks};
use tare_ir::Graph;

pub(crate) struct Inline;

impl Pass for Inline {
    fn name(&self) -> &'static str {
        "inline"
    }

    fn description(&self) -> &'static str {
        "replaces calls with their callees' bodies"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let plan = plan::Plan::new(graph, context, remarks);
        plan.report(remarks);
        splice::apply(graph, context.module(), &plan);
    }
}
