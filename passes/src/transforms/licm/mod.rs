//! Loop-invariant code motion for fixed nodes; `schedule` does it for the pure ones.
//!
//! Loops are first rotated, so that their bodies are sure to run. A check, or a read of something
//! that the loop never writes, gives the same in every round if its inputs do. It then moves before
//! the loop if it is safe anywhere, or if it is the first thing that the loop does that could be
//! observed. Failing that, the first round is peeled off, and the later ones reuse its result. So
//! traps keep their order, and an element is never read above what proves its index.
//! O(nodes log blocks).

mod hoist;
mod rotate;

use crate::analysis::loop_nest::LoopNest;
use crate::{Context, Pass, Remarks};
use tare_ir::Graph;

pub struct Licm;

impl Pass for Licm {
    fn name(&self) -> &'static str {
        "licm"
    }

    fn description(&self) -> &'static str {
        "rotates loops, and moves invariant reads and checks out of them"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let mut nest = LoopNest::new(graph);
        if nest.as_ref().is_some_and(|nest| rotate::rotate(graph, nest, remarks)) {
            nest = LoopNest::new(graph);
        }
        if let Some(nest) = nest {
            hoist::hoist(graph, &nest, context.module(), remarks);
        }
    }
}
