//! A pass that does nothing. It is the control in benchmarks, where its row shows the overhead of
//! measuring.

use tare::ir::Graph;
use tare::{Context, Pass, Remarks};

pub struct Noop;

impl Pass for Noop {
    fn name(&self) -> &'static str {
        "noop"
    }

    fn description(&self) -> &'static str {
        "does nothing: the control for measurements"
    }

    fn run(&self, _: &mut Graph, _: &Context, _: &mut Remarks) {}
}
