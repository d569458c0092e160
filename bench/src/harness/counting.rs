//! The fork that counts instructions: it runs each row once, under Valgrind.

use tare_report::{Kind, Metric, Report};

use super::fork::Fork;
use super::{ForkCommand, INSTRUCTIONS, Plan, Progress, Tally, schedule};
use crate::Error;

/// In a payoff row, the metric for the instructions of the program's run. There, `instructions` are
/// those of the pass.
pub(crate) const RUN_COUNT: &str = "instructions.with";
/// The metric that is 1 if a payoff's two whole runs optimized the same functions to the same code, and otherwise 0.
pub(crate) const SAME_CODE: &str = "code.same";
/// Counts of the same work agree within this share.
pub(crate) const REPEATS_WITHIN: f64 = 0.001;
/// The number of instructions by which the state of `malloc` can change a run's count, however
/// short the run is.
pub(crate) const HEAP_NOISE: f64 = 500.0;

/// Runs the counting fork into an empty `tally`.
pub(super) fn count(
    command: &ForkCommand,
    tally: &mut Tally,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let (workers, tallies) = (&mut [Fork::start_counting(command)?], std::slice::from_mut(tally));
    schedule::run_fork(&Plan::once(), 0, &[], workers, tallies, &mut |step| {
        progress(Progress { fork: 0, ..step })
    })
}

/// Adds the counts to the report of the timing forks. Fails if the two did not measure the same code.
pub(super) fn add_counts(
    report: &mut Report,
    counted: Report,
    valgrind: &str,
) -> Result<(), Error> {
    let [theirs, ours] = [&counted, &*report].map(|side| &side.machine["features"]);
    if theirs != ours {
        return Err(Error::Refused(format!(
            "the code that is counted would not be the code that is timed: Valgrind offers the features {theirs}, and the processor {ours}"
        )));
    }
    let is_same_row = |(a, b): (&tare_report::Row, &tare_report::Row)| {
        (&a.name, &a.params) == (&b.name, &b.params)
    };
    if counted.results.len() != report.results.len()
        || !counted.results.iter().zip(&report.results).all(is_same_row)
    {
        return Err(Error::Refused("an input changed while it was being measured".into()));
    }
    report.machine.insert("valgrind".into(), valgrind.into());
    report.settings["profilers"].as_array_mut().expect("it is a list").push(INSTRUCTIONS.into());
    let is_new = |warning: &String| !report.warnings.contains(warning);
    report.warnings.extend(Vec::from_iter(counted.warnings.into_iter().filter(is_new)));
    for (row, mut counted) in report.results.iter_mut().zip(counted.results) {
        // Code holds its instance's addresses, and under Valgrind those differ from one run to the next.
        counted.metrics.remove(SAME_CODE);

        for (name, metric) in counted.metrics {
            if name.contains(INSTRUCTIONS) {
                row.metrics.insert(name, Metric::exact(metric.unit, metric.score, 1));
            } else if row.metrics.get(&name).is_some_and(|it| it.exact && it.score != metric.score)
            {
                let row = row.label();
                report.warnings.push(format!("`{name}` of {row} was another under Valgrind, so what was counted is not quite what was timed"));
            }
        }
        row.details.extend(counted.details);
    }
    let run = if report.kind == Kind::Run { INSTRUCTIONS } else { RUN_COUNT };
    let mut counts = report.results.iter().filter_map(|row| row.score(run));
    if counts.any(|count| count * REPEATS_WITHIN < HEAP_NOISE) {
        report.warnings.push(format!("the run is too short for its count to hold within 0.1%: the state of `malloc` is worth up to {HEAP_NOISE} instructions"));
    }
    Ok(())
}
