//! Inlining, top-down from the function being compiled.
//!
//! A plan first decides every call, including the calls inside bodies that it has chosen to inline.
//! It takes them in order of expected benefit, so that the size budget goes to the best ones. Then
//! the chosen callees' pre-optimized graphs are copied in. Each copy has its own nodes, so its
//! locals start from zero at each call and its effects keep their order. O(nodes + calls log
//! calls), counting the nodes that are copied in.

mod explain;
mod plan;
mod prune;
mod recursion;
mod splice;

pub(crate) use prune::prune;
pub(crate) use recursion::{UnrollRecursion, may_unroll};
pub(crate) use splice::Splicer;

use crate::InlineLimits;
use tare::ir::Graph;
use tare::pass::PassOption;
use tare::{Context, Pass, Remarks};

pub(crate) struct Inline {
    /// Whether an earlier round has already reported the calls that are not inlined.
    is_repeat: bool,
}

impl Inline {
    pub const FIRST: Inline = Inline { is_repeat: false };
    pub const AGAIN: Inline = Inline { is_repeat: true };
}

impl Pass for Inline {
    fn name(&self) -> &'static str {
        "inline"
    }

    fn description(&self) -> &'static str {
        "replaces calls with their callees' bodies"
    }

    fn options(&self) -> &[PassOption] {
        InlineLimits::OPTIONS
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let plan = plan::Plan::new(graph, context, remarks, self.is_repeat);
        plan.report(graph, context, remarks, self.is_repeat);
        graph.set_settled(plan.candidates.iter().all(|candidate| candidate.inlined.is_none()));
        splice::apply(graph, context.module(), &plan);
    }
}
