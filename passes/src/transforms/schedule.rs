//! Gives each pure node a place in a block, which lowering and the interpreter need.
//!
//! [`tare::ir::edit::schedule_and_split`] does the work and says why it is sound. O(nodes log blocks).

use tare::ir::Graph;
use tare::{Context, Pass, Remarks};

pub struct Schedule;

impl Pass for Schedule {
    fn name(&self) -> &'static str {
        "schedule"
    }

    fn description(&self) -> &'static str {
        "places pure nodes in blocks, out of loops"
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        tare::ir::edit::schedule_and_split(graph);
    }
}
