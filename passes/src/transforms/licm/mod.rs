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

use tare::ir::{Block, Graph};
use tare::pass::PassOption;
use tare::pass::loop_nest::LoopNest;
use tare::{Context, Pass, Remarks};

const ROTATE: PassOption =
    PassOption::new("rotate", 16, "the most nodes in a loop's test that is copied");
const PEEL: PassOption =
    PassOption::new("peel", 160, "the most nodes in a loop whose first round is peeled");

pub struct Licm;

impl Pass for Licm {
    fn name(&self) -> &'static str {
        "licm"
    }

    fn description(&self) -> &'static str {
        "rotates loops, and moves invariant reads and checks out of them"
    }

    fn options(&self) -> &[PassOption] {
        &[ROTATE, PEEL]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let mut nest = LoopNest::new(graph);
        if nest
            .as_ref()
            .is_some_and(|nest| rotate::rotate(graph, nest, context.option(ROTATE), remarks))
        {
            nest = LoopNest::new(graph);
        }
        if let Some(nest) = nest {
            hoist::hoist(graph, &nest, context.module(), context.option(PEEL), remarks);
        }
    }
}

/// Adds an empty block that has parameters like `target`'s and passes them on to it.
fn add_block_before(graph: &mut Graph, target: Block) -> Block {
    let (block, mut params) = (graph.add_block(), graph.params(target).to_vec());
    params.iter_mut().for_each(|param| *param = graph.add_param(block, graph.ty(*param)));
    let onward = graph.edge(target, &params);
    graph.jump(block, onward);
    block
}
