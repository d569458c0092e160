//! One row of `bench passes`, and the batches that it runs in.

use std::ops::Range;

use tare_report::Params;

use crate::harness::{Case, Meter};
use crate::{Error, Reading};

/// The total size of the graphs that are copied for one timed batch. A batch fits in a core's
/// private cache, as the graph of a real compile does, and takes long enough that reading the clock
/// is negligible.
const BATCH_BYTES: usize = 256 << 10;

/// Does a row's work on a private copy of one function. It keeps the result, so that dropping that
/// is not measured.
pub(super) type Task = Box<dyn FnMut() -> Result<(), Error>>;

/// One function in one row.
pub(super) struct Item {
    pub name: String,
    /// The size of its graph.
    pub bytes: usize,
    pub nodes: Nodes,
    /// Whether its allocation differs from run to run.
    pub varies: bool,
    /// Copies the function's graph, and gives the task that works on the copy.
    pub set_up: Box<dyn Fn() -> Task>,
}

/// The node counts of one function. A count that does not apply to the row is `None`.
#[derive(Clone, Copy, Default)]
pub(super) struct Nodes {
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub created: Option<usize>,
}

/// One pass or stage, over the functions selected.
pub struct PassCase {
    pub(super) name: String,
    pub(super) params: Params,
    items: Vec<Item>,
    batches: Vec<Range<usize>>,
    counts: Vec<Reading>,
    varies: bool,
}

/// Fresh copies for one op of a [`PassCase`].
pub struct Batch(Vec<Task>);

impl PassCase {
    pub(super) fn new(name: &str, params: Params, items: Vec<Item>) -> Self {
        let (mut batches, mut start, mut bytes) = (vec![], 0, 0);
        for (place, item) in items.iter().enumerate() {
            bytes += item.bytes;
            if bytes >= BATCH_BYTES || place + 1 == items.len() {
                batches.push(start..place + 1);
                (start, bytes) = (place + 1, 0);
            }
        }
        let total = |name, count: fn(Nodes) -> Option<usize>| {
            let total = items.iter().filter_map(|item| count(item.nodes)).reduce(|a, b| a + b)?;
            Some(Reading::count(name, "nodes", total as f64))
        };
        let counts = [
            total("nodes.before", |nodes| nodes.before),
            total("nodes.after", |nodes| nodes.after),
            total("nodes.created", |nodes| nodes.created),
        ];
        let counts = counts.into_iter().flatten().collect();
        let varies = items.iter().any(|item| item.varies);
        Self { name: name.into(), params, items, batches, counts, varies }
    }

    /// Makes it report how many compiles it covers.
    pub(super) fn count_compiles(&mut self) {
        self.counts.push(Reading::count("compiles", "compiles", self.items.len() as f64));
    }

    /// The name of its row.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Copies every function.
    pub fn set_up(&self) -> Batch {
        self.copy(0..self.items.len())
    }

    /// Measures one op, which covers all the functions. Each batch is copied outside the measured
    /// region.
    pub(crate) fn weigh(&self, meter: &mut Meter<'_>) -> Result<(), Error> {
        self.batches.iter().try_for_each(|range| {
            meter.measure_each(self.copy(range.clone()).0.iter_mut(), |task| task())
        })
    }

    fn copy(&self, range: Range<usize>) -> Batch {
        Batch(self.items[range].iter().map(|item| (item.set_up)()).collect())
    }
}

impl Batch {
    /// Does the work that is to be measured. A batch is good for one run.
    pub fn run(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|task| task())
    }
}

impl Case for PassCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        self.weigh(meter)?;
        super::phases::record(meter);
        self.counts.iter().for_each(|count| meter.record(count.clone()));
        meter.varies = self.varies;
        Ok(1)
    }
}
