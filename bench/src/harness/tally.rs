//! Gathering one build's iterations into a report.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tare_report::{Metric, Report};

use super::Plan;
use super::Witness;
use super::worker::Iteration;

use crate::statistics::summarize;
use crate::{Error, Profiler};

#[derive(Default)]
pub(super) struct Tally {
    outline: Option<Report>,
    rows: Vec<RowTally>,
    forks: usize,
    warnings: BTreeSet<String>,
    first_witnesses: BTreeMap<Option<u32>, Witness>,
}

#[derive(Clone, Default)]
struct RowTally {
    series: BTreeMap<Cow<'static, str>, Series>,
    details: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone)]
struct Series {
    unit: Cow<'static, str>,
    is_count: bool,
    samples: Vec<Vec<f64>>,
}

impl Tally {
    pub fn begin_fork(&mut self, outline: Report) -> Result<(), Error> {
        self.forks += 1;
        let first = self.outline.get_or_insert_with(|| outline.clone());
        if (&first.settings, &first.results) != (&outline.settings, &outline.results) {
            return Err(Error::Refused("an input changed while it was being measured".into()));
        }
        self.rows.resize(outline.results.len(), RowTally::default());
        Ok(())
    }

    /// Collects an iteration's warnings and checks the program's behaviour. This is done for
    /// warm-up iterations too.
    pub fn hear(&mut self, iteration: &mut Iteration) -> Result<(), Error> {
        self.warnings.append(&mut iteration.warnings);
        if let Some(witness) = iteration.witness.take() {
            let first =
                self.first_witnesses.entry(witness.entry).or_insert_with(|| witness.clone());
            self.warnings.extend(first.hold_against(&witness)?);
        }
        Ok(())
    }

    pub fn add(&mut self, case: usize, iteration: Iteration) {
        let row = &mut self.rows[case];
        for reading in iteration.readings {
            let new = Series { unit: reading.unit, is_count: reading.is_count, samples: vec![] };
            let series = row.series.entry(reading.name).or_insert(new);
            series.samples.resize(self.forks, vec![]);
            series.samples[self.forks - 1].push(reading.value);
        }
        for (profiler, detail) in iteration.details {
            row.details.entry(profiler).or_default().push(detail);
        }
    }

    pub fn into_report(self, plan: &Plan, profilers: &[Box<dyn Profiler>]) -> Report {
        let mut report = self.outline.expect("a plan has at least one fork");
        report.warnings.extend(self.warnings);
        plan.record(&mut report.settings);
        report.settings.insert("profilers".into(), profilers.iter().map(|p| p.name()).collect());
        if report.machine.get("profile").is_some_and(|profile| profile == "debug") {
            report.warnings.push("this is a debug build, whose times say little".into());
        }
        for (row, mut tally) in report.results.iter_mut().zip(self.rows) {
            let metrics = tally.series.into_iter();
            row.metrics.extend(metrics.map(|(name, series)| (name.into(), series.into_metric())));
            for profiler in profilers {
                if let Some(details) = tally.details.remove(profiler.name()) {
                    row.details.insert(profiler.name().into(), profiler.merge(details));
                }
            }
        }
        report
    }
}

impl Series {
    fn into_metric(mut self) -> Metric {
        // A profiler may have given no reading in some fork.
        self.samples.retain(|fork| !fork.is_empty());
        let first = self.samples[0][0];
        if self.is_count && self.samples.iter().flatten().all(|&value| value == first) {
            Metric::exact(self.unit, first, self.samples.len())
        } else {
            summarize(&self.unit, self.samples)
        }
    }
}
