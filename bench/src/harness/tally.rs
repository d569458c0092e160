//! Gathering one build's iterations into a report.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use tare_report::{Metric, Params, Report, Row};

use super::suite::parts;
use super::worker::Iteration;
use super::{Plan, Witness};
use crate::program::WHOLE;
use crate::statistics::summarize;
use crate::sums::combiner;
use crate::{Error, Profiler};

/// The setting that marks the result of a benchmark which was interrupted.
pub(crate) const INTERRUPTED: &str = "interrupted";

#[derive(Default)]
pub(super) struct Tally {
    plan: Plan,
    /// The outline of each part, as the first fork gave it.
    outlines: Vec<Report>,
    rows: Vec<RowTally>,
    indices: HashMap<(String, Params), usize>,
    /// The indices of the rows, in the order of the report.
    order: Vec<usize>,
    /// The index of the row of each case in the current part.
    cases: Vec<usize>,
    forks: usize,
    finished_parts: usize,
    warnings: BTreeSet<String>,
    first_witnesses: BTreeMap<Option<u32>, Witness>,
}

struct RowTally {
    outline: Row,
    series: BTreeMap<Cow<'static, str>, Series>,
    details: BTreeMap<String, Vec<Value>>,
}

struct Series {
    unit: Cow<'static, str>,
    is_count: bool,
    /// For each fork, its iterations, summed over the finished parts.
    samples: Vec<Vec<f64>>,
    /// The iterations of the current part.
    pending: Vec<f64>,
}

impl Tally {
    pub fn begin_fork(&mut self, plan: &Plan) {
        (self.plan, self.forks, self.finished_parts) = (plan.clone(), self.forks + 1, 0);
    }

    pub fn begin_part(&mut self, outline: &Report) -> Result<(), Error> {
        match self.outlines.get(self.finished_parts) {
            None => self.add_rows(outline),
            Some(first)
                if (&first.settings, &first.results) == (&outline.settings, &outline.results) => {}
            Some(_) => return Err(Error::refused("an input changed while it was being measured")),
        }
        let index = |row: &Row| self.indices[&(row.name.clone(), row.params.clone())];
        self.cases = outline.results.iter().map(index).collect();
        Ok(())
    }

    /// Adds the rows that no earlier part had, each after the row that it follows in this one.
    fn add_rows(&mut self, outline: &Report) {
        let (mut followers, mut last_known) = (HashMap::<_, Vec<_>>::new(), None);
        for row in &outline.results {
            let new = self.rows.len();
            let index = *self.indices.entry((row.name.clone(), row.params.clone())).or_insert(new);
            if index == new {
                let (series, details) = Default::default();
                self.rows.push(RowTally { outline: row.clone(), series, details });
                followers.entry(last_known).or_default().push(new);
            } else {
                last_known = Some(index);
            }
        }
        let leaders = followers.remove(&None).unwrap_or_default();
        let with_followers = |&index: &usize| {
            [vec![index], followers.remove(&Some(index)).unwrap_or_default()].concat()
        };
        let known: Vec<_> = self.order.iter().flat_map(with_followers).collect();
        self.order =
            if last_known.is_some() { [leaders, known] } else { [known, leaders] }.concat();
        self.outlines.push(outline.clone());
    }

    pub fn end_part(&mut self) {
        for index in std::mem::take(&mut self.cases) {
            for series in self.rows[index].series.values_mut() {
                series.samples.resize(self.forks, vec![]);
                let (sums, add) = (&mut series.samples[self.forks - 1], combiner(&series.unit));
                if sums.is_empty() {
                    *sums = std::mem::take(&mut series.pending);
                }
                sums.iter_mut()
                    .zip(series.pending.drain(..))
                    .for_each(|(sum, it)| *sum = add(*sum, it));
            }
        }
        self.finished_parts += 1;
    }

    /// Ends the measuring early, and keeps what is sound. Tells whether there is any of that.
    pub fn interrupt(&mut self) -> bool {
        let Some(first) = self.outlines.first_mut() else { return false };
        first.settings.insert(INTERRUPTED.into(), true.into());
        let (all, finished) = (parts(first) as usize, self.finished_parts);
        let kept = if all > 1 && finished < all && self.forks == 1 {
            format!("its figures cover only the first {finished} of the {all} parts of the program")
        } else {
            "it has only the rows and iterations that had finished".into()
        };
        self.warnings.insert(format!("the benchmark was interrupted, so {kept}"));
        if all == 1 {
            self.end_part();
        } else if finished < all && self.forks > 1 {
            let series = self.rows.iter_mut().flat_map(|row| row.series.values_mut());
            series.for_each(|series| series.samples.truncate(self.forks - 1));
        }
        self.rows.iter().flat_map(|row| row.series.values()).any(|it| !it.samples.is_empty())
    }

    /// The number of rows, if they time whole runs.
    pub fn rows_of_whole_runs(&self) -> Option<usize> {
        (self.outlines.first()?.judged_metric() == WHOLE[0]).then_some(self.rows.len())
    }

    /// A tally for another fork of the same suite, whose program must behave as it has in this one.
    pub fn with_same_witnesses(&self) -> Tally {
        Tally { first_witnesses: self.first_witnesses.clone(), ..Tally::default() }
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
        let row = &mut self.rows[self.cases[case]];
        for reading in iteration.readings {
            let (unit, is_count) = (reading.unit, reading.is_count);
            let new = Series { unit, is_count, samples: vec![], pending: vec![] };
            row.series.entry(reading.name).or_insert(new).pending.push(reading.value);
        }
        for (key, detail) in iteration.details {
            row.details.entry(key).or_default().push(detail);
        }
    }

    /// A profiler merges its own details. Those of a case stay a list, with one from each op.
    pub fn into_report(mut self, profilers: &[Box<dyn Profiler>]) -> Report {
        let mut report = self.outlines.swap_remove(0);
        report.warnings.extend(self.warnings);
        self.plan.record(&mut report.settings);
        report.settings.insert("profilers".into(), profilers.iter().map(|p| p.name()).collect());
        if report.machine.get("profile").is_some_and(|profile| profile == "debug") {
            report.warnings.push("this is a debug build, whose times say little".into());
        }
        let mut rows: Vec<_> = self.rows.into_iter().map(|row| row.into_row(profilers)).collect();
        report.results = self.order.iter().filter_map(|&index| rows[index].take()).collect();
        report
    }
}

impl RowTally {
    /// It is `None` if the benchmark was interrupted before it measured this row.
    fn into_row(self, profilers: &[Box<dyn Profiler>]) -> Option<Row> {
        let mut row = self.outline;
        let metric =
            |(name, series): (Cow<str>, Series)| Some((name.into(), series.into_metric()?));
        row.metrics.extend(self.series.into_iter().filter_map(metric));
        for (key, details) in self.details {
            let merged = match profilers.iter().find(|profiler| profiler.name() == key) {
                Some(profiler) => profiler.merge(details),
                None => Value::Array(details),
            };
            row.details.insert(key, merged);
        }
        (!row.metrics.is_empty()).then_some(row)
    }
}

impl Series {
    fn into_metric(mut self) -> Option<Metric> {
        // A profiler may have given no reading in some fork.
        self.samples.retain(|fork| !fork.is_empty());
        let first = self.samples.first()?[0];
        Some(if self.is_count && self.samples.iter().flatten().all(|&value| value == first) {
            Metric::exact(self.unit, first, self.samples.len())
        } else {
            summarize(&self.unit, self.samples)
        })
    }
}
