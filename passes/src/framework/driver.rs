//! The one driver: it runs steps on a graph, with an observer before and after each.

use crate::{Context, Remarks, Step};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use tare_ir::{FuncId, Graph};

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

/// A pass that panicked or broke the graph.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{culprit} {problem}, in function `{}`", function.escape_debug())]
pub struct PassError {
    culprit: String,
    function: String,
    problem: String,
}

impl Context {
    /// Runs the whole pipeline, which leaves `graph` scheduled.
    pub fn optimize(
        &self,
        graph: &mut Graph,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        self.run_steps(graph, 0..self.pipeline().steps().len(), remarks, observer)
    }

    /// Runs those of the steps with these indices that [run](Context::runs) on the graph's function.
    pub fn run_steps(
        &self,
        graph: &mut Graph,
        steps: Range<usize>,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        self.run_steps_as(self.is_cold(graph.function()), graph, steps, remarks, observer)
    }

    /// The same, with the caller's word on whether the function is cold, whatever a profile says.
    #[doc(hidden)]
    pub fn run_steps_as(
        &self,
        is_cold: bool,
        graph: &mut Graph,
        steps: Range<usize>,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        let function = graph.function();
        if steps.start == 0 {
            self.verify_built(graph)?;
        }
        for index in steps.filter(|&index| self.runs_as(is_cold, index, function)) {
            // A dump that is scheduled already keeps its schedule.
            if index + 1 == self.pipeline().steps().len() && graph.is_scheduled() {
                break;
            }
            self.run_step(&self.pipeline().steps()[index], graph, remarks, observer)?;
        }
        Ok(())
    }

    pub(super) fn run_step(
        &self,
        step: &Step,
        graph: &mut Graph,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        let function = graph.function();
        let blame = |problem| self.blame(format!("pass `{}`", step.label()), function, problem);
        remarks.enter(step);
        observer.before(step, graph, remarks);
        catch_panic(|| step.run(graph, self, remarks))
            .map_err(|message| blame(format!("panicked: {message}")))?;
        observer.after(step, graph, remarks);
        self.verify(graph).map_err(blame)
    }

    pub(super) fn verify_built(&self, graph: &Graph) -> Result<(), PassError> {
        let blame = |problem| self.blame("the front end".into(), graph.function(), problem);
        self.verify(graph).map_err(blame)
    }

    fn blame(&self, culprit: String, function: FuncId, problem: String) -> PassError {
        PassError { culprit, function: self.module().functions[function].name.clone(), problem }
    }

    fn verify(&self, graph: &Graph) -> Result<(), String> {
        if !self.options().verify {
            return Ok(());
        }
        // An id from another graph is out of range before it can be described.
        catch_panic(|| tare_ir::verify(graph, self.module()).map_err(|error| error.to_string()))
            .flatten()
            .map_err(|error| format!("left an invalid graph: {error}"))
    }
}

/// Runs `work`, and gives the message of its panic if it has one.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let literal = panic.downcast_ref::<&str>().map(|message| message.to_string());
        literal.or_else(|| panic.downcast_ref().cloned()).unwrap_or_else(|| "no message".into())
    })
}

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
