//! Loop-invariant code motion for reads and checks. `schedule` hoists the pure nodes.
//!
//! Loops are rotated first, so that the body is certain to run once the loop is entered. A check is
//! invariant if its inputs are, and so is a read if the loop also never writes its alias class. An
//! invariant node is hoisted to the preheader if it is safe to execute speculatively, or if nothing
//! observable precedes it in the loop. Otherwise the first iteration is peeled, and later
//! iterations reuse its result. Traps therefore keep their order, and an element is never read
//! above its bounds check. O(nodes log blocks).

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
const LOOPS: PassOption =
    PassOption::new("loops", 4, "the most loops that one node is moved out of").at_most(100);

pub struct Licm;

impl Pass for Licm {
    fn name(&self) -> &'static str {
        "licm"
    }

    fn description(&self) -> &'static str {
        "rotates loops, and moves invariant reads and checks out of them"
    }

    fn options(&self) -> &[PassOption] {
        &[ROTATE, PEEL, LOOPS]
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
            hoist::hoist(
                graph,
                &nest,
                context.module(),
                [PEEL, LOOPS].map(|it| context.option(it)),
                remarks,
            );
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
