//! The [`Profiler`] interface, through which a benchmark measures things other than time, and the
//! built-in profilers.

mod allocation;
mod files;
mod stack;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use allocation::ALLOC;
pub use allocation::{Allocation, ProgramAllocation};
pub use files::write_profiles;
pub use stack::Stack;

/// Watches the measured region of a benchmark.
///
/// In each fork, and on the thread that does the work, the harness calls:
///
/// ```text
/// before_iteration  (enter  next_function*  leave)+  after_iteration
/// ```
///
/// One profiler serves every row in turn, so it hands over all that it saw at the end of each
/// iteration. The harness drops what came from warm-up, and gathers the rest by row.
pub trait Profiler {
    /// The name that `--prof` takes.
    fn name(&self) -> &'static str;

    /// One line for `--prof list`.
    fn description(&self) -> &'static str;

    /// Whether this slows the region. If so it gets iterations of its own, which are not timed.
    fn disturbs_timing(&self) -> bool {
        true
    }

    /// Gets ready. An error ends the benchmark, and should say what to do.
    fn before_iteration(&mut self) -> Result<(), String> {
        Ok(())
    }

    /// The set-up is done, and the work starts. The clock starts after this.
    fn enter(&mut self);

    /// Inside the region, one function is done and the next begins. The clock is running.
    fn next_function(&mut self) {}

    /// The work is done, and cleaning up starts. The clock has stopped.
    fn leave(&mut self);

    /// What was seen since `before_iteration`, over `ops` operations.
    fn after_iteration(&mut self, ops: u64) -> Observation;

    /// Joins the [details](Observation::with_detail) of one row's iterations, from all forks.
    ///
    /// The result goes into the row under this profiler's name. This runs in the process that
    /// started the forks, so a detail must hold names, not addresses.
    fn merge(&self, details: Vec<Value>) -> Value {
        Value::Array(details)
    }

    /// The files that `--prof-out` writes for one row's merged detail: extension and content.
    fn files(&self, merged: &Value) -> Vec<(&'static str, Vec<u8>)> {
        vec![("json", format!("{merged:#}\n").into_bytes())]
    }
}

/// The profilers that come with tare.
pub fn builtin_profilers() -> Vec<Box<dyn Profiler>> {
    vec![Box::new(Allocation::default()), Box::new(Stack::default())]
}

/// What a profiler saw in one iteration.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub(crate) readings: Vec<Reading>,
    pub(crate) detail: Option<Value>,
}

impl Observation {
    /// Figures, each of which becomes a metric of the row.
    pub fn new(readings: impl IntoIterator<Item = Reading>) -> Self {
        Self { readings: readings.into_iter().collect(), detail: None }
    }

    /// Adds something that is not a figure, such as sampled stacks, for [`Profiler::merge`].
    pub fn with_detail(self, detail: Value) -> Self {
        Self { detail: Some(detail), ..self }
    }
}

/// One figure from one iteration. Its constructor decides how iterations aggregate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub(crate) name: Cow<'static, str>,
    pub(crate) unit: Cow<'static, str>,
    pub(crate) value: f64,
    pub(crate) is_count: bool,
}

impl Reading {
    /// A figure that varies. Its score is the mean of the forks' medians, with an interval.
    pub fn estimate(name: impl Into<Cow<'static, str>>, unit: &'static str, value: f64) -> Self {
        Self { name: name.into(), unit: unit.into(), value, is_count: false }
    }

    /// A figure that should repeat. It is exact if it does, and an estimate otherwise.
    pub fn count(name: impl Into<Cow<'static, str>>, unit: &'static str, value: f64) -> Self {
        Self { is_count: true, ..Self::estimate(name, unit, value) }
    }
}
