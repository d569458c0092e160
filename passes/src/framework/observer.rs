//! Hooks that run before and after each step of the pipeline.

use crate::{Remarks, Step};
use std::time::Duration;
use tare_ir::Graph;

/// Watches a graph go through the pipeline. Dumps, timing and the viewer are observers.
pub trait Observer {
    /// Called on a new graph, by whoever built it.
    fn built(&mut self, _graph: &Graph) {}

    /// Called just before a step runs.
    fn before(&mut self, _step: &Step, _graph: &Graph, _remarks: &Remarks) {}

    /// Called just after a step and its sweep.
    fn after(&mut self, _step: &Step, _graph: &Graph, _remarks: &Remarks) {}
}

impl Observer for () {}

/// An observer that times each step, and apart from them the preparing of callees, by the clock of
/// [`Remarks::set_clock`].
#[derive(Clone, Debug, Default)]
pub struct PassTimes {
    steps: Vec<(String, Duration)>,
    preparing: Duration,
    started: Option<(Duration, Duration)>,
}

impl PassTimes {
    /// The time of the step with this label.
    pub fn step(&self, label: &str) -> Duration {
        self.steps.iter().filter(|(known, _)| known == label).map(|&(_, time)| time).sum()
    }

    /// The time spent preparing callees.
    pub fn preparing(&self) -> Duration {
        self.preparing
    }
}

impl Observer for PassTimes {
    fn before(&mut self, _: &Step, _: &Graph, remarks: &Remarks) {
        self.started = Some((remarks.now(), remarks.set_up()));
    }

    fn after(&mut self, step: &Step, _: &Graph, remarks: &Remarks) {
        let (start, set_up) = self.started.take().expect("`before` came first");
        let (elapsed, preparing) = (remarks.now() - start, remarks.set_up() - set_up);
        self.steps.push((step.label().into(), elapsed.saturating_sub(preparing)));
        self.preparing += preparing;
    }
}
