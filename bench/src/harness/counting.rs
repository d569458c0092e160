//! The fork that counts instructions: it runs each row once, under Valgrind.

use std::time::Duration;

use tare_report::{Kind, Metric, Report};
use tare_runtime::sys::Callgrind;

use super::fork::Fork;
use super::worker::{Iteration, Request, Worker};
use super::{ForkCommand, INSTRUCTIONS, Tally};
use crate::Error;

/// In a payoff row, the metric for the instructions of the program's run. There, `instructions` are
/// those of the pass.
pub(crate) const RUN_COUNT: &str = "instructions.with";
/// Counts of the same work agree within this share.
pub(crate) const REPEATS_WITHIN: f64 = 0.001;
/// The number of instructions by which the state of `malloc` can change a run's count, however
/// short the run is.
pub(crate) const HEAP_NOISE: f64 = 500.0;

/// The results of the counting fork.
pub(super) struct Counted {
    version: String,
    outline: Report,
    rows: Vec<Iteration>,
}

/// Runs the counting fork. `progress` is called before each row, with the share of the rows that is
/// done.
pub(super) fn count(
    command: &ForkCommand,
    tally: &mut Tally,
    progress: &mut dyn FnMut(f64, Option<&str>),
) -> Result<Counted, Error> {
    let version = Callgrind::version().map_err(Error::Refused)?;
    progress(0.0, None);
    let mut fork = Fork::start_counting(command)?;
    let (outline, mut rows) = (fork.outline()?, vec![]);
    for (case, row) in outline.results.iter().enumerate() {
        progress(case as f64 / outline.results.len() as f64, Some(&row.name));
        rows.extend(fork.run(&Request {
            cases: vec![case],
            time: Duration::ZERO,
            profiler: None,
        })?);
    }
    rows.iter_mut().try_for_each(|row| tally.hear(row))?;
    Ok(Counted { version, outline, rows })
}

impl Counted {
    /// Adds the counts to the report of the timing forks. Fails if the two did not measure the same
    /// code.
    pub fn add_to(self, report: &mut Report) -> Result<(), Error> {
        let [counted, timed] = [&self.outline, &*report].map(|side| &side.machine["features"]);
        if counted != timed {
            return Err(Error::Refused(format!(
                "the code that is counted would not be the code that is timed: Valgrind offers the features {counted}, and the processor {timed}"
            )));
        }
        let is_same_row = |(a, b): (&tare_report::Row, &tare_report::Row)| {
            (&a.name, &a.params) == (&b.name, &b.params)
        };
        if self.rows.len() != report.results.len()
            || !self.outline.results.iter().zip(&report.results).all(is_same_row)
        {
            return Err(Error::Refused("an input changed while it was being measured".into()));
        }
        report.machine.insert("valgrind".into(), self.version.into());
        report.settings["profilers"]
            .as_array_mut()
            .expect("it is a list")
            .push(INSTRUCTIONS.into());
        for (row, counted) in report.results.iter_mut().zip(self.rows) {
            for reading in counted.readings {
                if reading.name.contains(INSTRUCTIONS) {
                    row.metrics
                        .insert(reading.name.into(), Metric::exact(reading.unit, reading.value, 1));
                } else if row
                    .metrics
                    .get(&*reading.name)
                    .is_some_and(|timed| timed.exact && timed.score != reading.value)
                {
                    let (name, row) = (reading.name, row.label());
                    report.warnings.push(format!("`{name}` of {row} was another under Valgrind, so what was counted is not quite what was timed"));
                }
            }
            row.details.extend(counted.details);
        }
        let run = if report.kind == Kind::Run { INSTRUCTIONS } else { RUN_COUNT };
        if report
            .results
            .iter()
            .filter_map(|row| row.score(run))
            .any(|count| count * REPEATS_WITHIN < HEAP_NOISE)
        {
            report.warnings.push(format!("the run is too short for its count to hold within 0.1%: the state of `malloc` is worth up to {HEAP_NOISE} instructions"));
        }
        Ok(())
    }
}
