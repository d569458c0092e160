//! A benchmark's cases, and the [`Meter`] with which a case marks the region to be measured.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tare_report::{Kind, Params, Report, Row};

use super::Witness;
use crate::program::Whole;
use crate::{Error, Profiler, Reading};

/// The setting that gives the number of a suite's parts, if it has several.
pub(crate) const PARTS: &str = "parts";

/// The cases of one benchmark, set up and ready to run.
///
/// A suite that would take too much memory comes in several *parts*, and holds one at a time. The same
/// row can have a case in each part, and their figures add up.
pub struct Suite {
    /// The report without its metrics. It has one row for each case.
    pub(crate) outline: Report,
    pub(crate) cases: Vec<Box<dyn Case>>,
    add_part: Option<AddPart>,
}

type AddPart = Box<dyn FnMut(&mut Suite) -> Result<(), Error>>;

/// The number of parts of the suite with this outline.
pub(super) fn parts(outline: &Report) -> u64 {
    outline.settings.get(PARTS).and_then(|parts| parts.as_u64()).unwrap_or(1)
}

impl Suite {
    pub(crate) fn new(kind: Kind) -> Self {
        let mut outline = Report::new(kind);
        outline.machine = super::machine::describe();
        Self { outline, cases: vec![], add_part: None }
    }

    /// Gives the suite `count` parts, and sets up the first. Each call of `add` adds the next one's cases.
    pub(crate) fn add_parts(
        &mut self,
        count: usize,
        add: impl FnMut(&mut Suite) -> Result<(), Error> + 'static,
    ) -> Result<(), Error> {
        self.outline.settings.extend((count > 1).then(|| (PARTS.into(), count.into())));
        self.add_part = Some(Box::new(add));
        self.next_part()
    }

    /// Replaces the cases with those of the next part.
    pub(super) fn next_part(&mut self) -> Result<(), Error> {
        let mut add = self.add_part.take().expect("the outline says that there are parts");
        super::clock::pause();
        (self.cases, self.outline.results) = Default::default();
        add(self).map(|()| self.add_part = Some(add))
    }

    pub(crate) fn add(&mut self, name: &str, params: Params, case: impl Case + 'static) {
        self.outline.results.push(Row::new(name, params));
        self.cases.push(Box::new(case));
    }
}

/// One row's work.
pub(crate) trait Case {
    /// Sets up, does the work inside [`Meter::measure`], cleans up, and says how many ops that was.
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error>;
}

/// The clock and the profilers of one iteration.
#[derive(Default)]
pub(crate) struct Meter<'a> {
    pub(super) profilers: Vec<&'a mut dyn Profiler>,
    pub elapsed: Duration,
    /// For each figure that the case has recorded, its sum and the number of times that it was
    /// recorded.
    pub(super) recorded: Vec<(Reading, u32)>,
    /// Set by a case whose allocation is known to vary, so that counts which agree by chance are
    /// not reported as exact.
    pub varies: bool,
    /// Warnings to add to the result.
    pub warnings: BTreeSet<String>,
    /// A summary of the program's behaviour, which must be the same in every fork.
    pub witness: Option<Witness>,
    /// Results that are not numbers, each with its key in the row.
    pub details: Vec<(String, serde_json::Value)>,
    /// If this is `Some` while instructions are counted, a program's run stores each function's
    /// count in it.
    pub by_function: Option<BTreeMap<String, u64>>,
    /// What the last run of a program cost from start to exit, if that was measured.
    pub whole: Option<Whole>,
}

impl Meter<'_> {
    /// Runs `work` inside the measured region. Its result is dropped outside.
    pub fn measure<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.region(|_| work())
    }

    /// Runs `work` on each of `functions`, all inside one region.
    pub fn measure_each<T>(
        &mut self,
        functions: impl Iterator<Item = T>,
        mut work: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.region(|profilers| {
            for function in functions {
                work(function)?;
                profilers.iter_mut().for_each(|profiler| profiler.next_function());
            }
            Ok(())
        })
    }

    pub fn has_profiler(&self, name: &str) -> bool {
        self.profilers.iter().any(|profiler| profiler.name() == name)
    }

    /// Whether a profiler slows this iteration, so that only what the profiler reads is kept.
    pub fn is_disturbed(&self) -> bool {
        self.profilers.iter().any(|profiler| profiler.disturbs_timing())
    }

    /// Records a figure that the case has measured itself. The iteration reports the mean of the
    /// recorded values.
    pub fn record(&mut self, reading: Reading) {
        match self.recorded.iter_mut().find(|(sum, _)| sum.name == reading.name) {
            Some((sum, terms)) => (sum.value, *terms) = (sum.value + reading.value, *terms + 1),
            None => self.recorded.push((reading, 1)),
        }
    }

    fn region<T>(&mut self, work: impl FnOnce(&mut [&mut dyn Profiler]) -> T) -> T {
        self.profilers.iter_mut().rev().for_each(|profiler| profiler.enter());
        let (result, cost) =
            super::clock::cost_of(|| std::hint::black_box(work(&mut self.profilers)));
        self.elapsed += cost;
        self.profilers.iter_mut().for_each(|profiler| profiler.leave());
        result
    }
}
