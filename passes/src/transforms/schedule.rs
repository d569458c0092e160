//! Gives each pure node a place in a block, which lowering and the interpreter need.
//!
//! [`tare_ir::edit::schedule_and_split`] does the work and says why it is sound. O(nodes log blocks).

use crate::{Context, Pass, Remarks};
use tare_ir::Graph;

pub struct Schedule;

impl Pass for Schedule {
    fn name(&self) -> &'static str {
        "schedule"
    }

    fn description(&self) -> &'static str {
        "places pure nodes in blocks, out of loops"
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        tare_ir::edit::schedule_and_split(graph);
    }
}
