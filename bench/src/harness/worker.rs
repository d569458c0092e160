//! Runs one iteration of a case with its profilers, and turns the measurements into readings.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tare_report::Report;

use super::Witness;
use super::{INSTRUCTIONS, Meter, Suite, clock};
use crate::{Error, Profiler, Reading, keep_freed_memory};

/// Holds a suite, in this process or another.
pub(super) trait Worker {
    /// Waits until the suite is set up, and gives its report without metrics. It is called once,
    /// before `run`.
    fn outline(&mut self) -> Result<Report, Error>;

    /// Has the suite set up its next part, and gives that part's outline.
    fn next_part(&mut self) -> Result<Report, Error>;

    /// One iteration of each case asked for.
    fn run(&mut self, request: &Request) -> Result<Vec<Iteration>, Error>;

    /// Keeps the work on one core from now on, if that can be done.
    fn pin(&mut self, _core: usize) {}
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub cases: Vec<usize>,
    pub time: Duration,
    /// A profiler that disturbs timing, which then runs alone. With `None`, the iteration is timed,
    /// under all the profilers that do not disturb it.
    pub profiler: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Iteration {
    pub readings: Vec<Reading>,
    /// Results that are not numbers, each with its key in the row.
    pub details: Vec<(String, Value)>,
    #[serde(default)]
    pub warnings: BTreeSet<String>,
    #[serde(default)]
    pub witness: Option<Witness>,
}

/// A worker in this process.
pub(super) struct Local<'a> {
    suite: Suite,
    profilers: &'a mut [Box<dyn Profiler>],
}

impl Worker for Local<'_> {
    fn outline(&mut self) -> Result<Report, Error> {
        Ok(self.suite.outline.clone())
    }

    fn next_part(&mut self) -> Result<Report, Error> {
        self.suite.next_part().and_then(|()| self.outline())
    }

    fn run(&mut self, request: &Request) -> Result<Vec<Iteration>, Error> {
        request.cases.iter().map(|&case| self.iterate(case, request)).collect()
    }
}

impl<'a> Local<'a> {
    pub fn new(suite: Suite, profilers: &'a mut [Box<dyn Profiler>]) -> Self {
        keep_freed_memory();
        Self { suite, profilers }
    }

    fn iterate(&mut self, case: usize, request: &Request) -> Result<Iteration, Error> {
        let mut meter = Meter::default();
        for profiler in self.profilers.iter_mut() {
            let alone = profiler.disturbs_timing().then(|| profiler.name());
            if alone == request.profiler.as_deref() {
                profiler.before_iteration().map_err(Error::Refused)?;
                meter.profilers.push(profiler.as_mut());
            }
        }

        let (start, mut ops) = (Instant::now(), 0);
        while ops == 0 || start.elapsed() < request.time {
            ops += self.suite.cases[case].run(&mut meter)?;
        }

        let mut iteration = Iteration {
            warnings: meter.warnings,
            witness: meter.witness,
            details: meter.details,
            ..Iteration::default()
        };
        let time = meter.elapsed.as_nanos() as f64 / ops as f64;
        if let Some(profiler) = &request.profiler {
            // Beside `time`, this shows what the profiler costs.
            iteration.readings.push(Reading::estimate(format!("{profiler}.time"), "ns/op", time));
        } else {
            iteration.readings.push(clock::reading(["time", INSTRUCTIONS], true, time));
            let mean = |(sum, terms): (Reading, u32)| Reading {
                value: sum.value / f64::from(terms),
                ..sum
            };
            iteration.readings.extend(meter.recorded.into_iter().map(mean));
        }
        for profiler in meter.profilers {
            let seen = profiler.after_iteration(ops);
            if let Some(odd) = seen.readings.iter().find(|reading| !reading.value.is_finite()) {
                let (profiler, Reading { name, value, .. }) = (profiler.name(), odd);
                return Err(Error::Refused(format!(
                    "profiler `{profiler}` read `{name}` as {value}"
                )));
            }
            let honest =
                |seen: Reading| Reading { is_count: seen.is_count && !meter.varies, ..seen };
            iteration.readings.extend(seen.readings.into_iter().map(honest));
            iteration.details.extend(seen.detail.map(|detail| (profiler.name().into(), detail)));
        }
        Ok(iteration)
    }
}
