//! Decides whether each pass pays: from the paired run times to a ratio, and from there to a verdict.

use tare_report::verdict::{HURTS, IDENTICAL_CODE, NO_EFFECT, PAYS, TOO_LITTLE_DATA};
use tare_report::{Change, Metric, Report, Row};

use super::CONTROL;
use super::case::{COMPILE_WITH, DELTA, RUN_WITH, RUN_WITHOUT, WHOLE_WITHOUT};
use crate::harness::SAME_CODE;
use crate::program::WHOLE;
use crate::statistics::{
    Estimate, figures, paired_ratio, significant, summarize, summarize_difference,
};

/// A smaller change in the time of a run or a compile gets no verdict, however significant it is.
const MIN_EFFECT: f64 = 0.02;

pub(crate) fn conclude(report: &mut Report) {
    let rows = &mut report.results;
    let runs: Vec<_> = rows.iter_mut().map(add_ratios).collect();
    let deltas: Vec<_> = rows.iter_mut().map(compile_delta).collect();
    let compiles: Vec<_> = runs.iter().zip(deltas).map(|(run, delta)| run.and(delta)).collect();
    if runs.iter().flatten().any(|run| run.interval().is_none()) {
        report
            .warnings
            .push("no effect on the time can be told from noise in one fork; raise --forks".into());
    }

    // Either test can give a verdict, so the tests of runs and of compiles form one family.
    let sure = significant(runs.iter().chain(&compiles).map(|&estimate| estimate?.p_nonzero()));
    let sure = sure.iter().zip(&sure[runs.len()..]);
    for ((row, run), (&run_is_sure, &compile_is_sure)) in rows.iter_mut().zip(runs).zip(sure) {
        let verdict = match run {
            None => IDENTICAL_CODE.into(),
            Some(whole) if is_whole(row) => judge_whole(whole.change(run_is_sure, MIN_EFFECT)),
            Some(run) => judge(row, run, run_is_sure, compile_is_sure),
        };
        if row.name == CONTROL && ![NO_EFFECT, TOO_LITTLE_DATA].contains(&&*verdict) {
            let warning = "the control shows an effect, so the machine is too noisy for verdicts";
            report.warnings.push(warning.into());
        }
        row.verdict = Some(verdict);
        report.warnings.extend(super::counts::conclude(row));
    }
}

fn is_whole(row: &Row) -> bool {
    row.metrics.contains_key(WHOLE_WITHOUT)
}

/// A whole run includes its compiles, so a pass that shortens it has paid for itself.
fn judge_whole(change: Change) -> String {
    match change {
        Change::Rose => format!("{PAYS} at once"),
        Change::Same => NO_EFFECT.into(),
        Change::Fell => HURTS.into(),
        Change::Unknown => TOO_LITTLE_DATA.into(),
    }
}

fn judge(row: &Row, run: Estimate, run_is_sure: bool, compile_is_sure: bool) -> String {
    let score = |metric| row.score(metric).expect("a timed row has it");
    let (ratio, cost) = (score("run.ratio"), score(DELTA));
    let saved_by_a_run = score(RUN_WITH) * (ratio - 1.0);
    let speeds_up_compile = compile_is_sure && -cost >= MIN_EFFECT * score(COMPILE_WITH);
    let runs = (cost / saved_by_a_run).ceil();
    // The ratio is without the pass ÷ with it, so it rises if the pass helps.
    match run.change(run_is_sure, MIN_EFFECT) {
        Change::Rose if runs > 1.0 => format!("{PAYS} after {runs:.0} runs"),
        Change::Rose => format!("{PAYS} at once"),
        Change::Same if speeds_up_compile && saved_by_a_run > cost => format!("{PAYS} at once"),
        Change::Same => NO_EFFECT.into(),
        Change::Fell => HURTS.into(),
        Change::Unknown => TOO_LITTLE_DATA.into(),
    }
}

/// Gives the logarithm of the ratio that is judged, or nothing for a row whose code is identical.
fn add_ratios(row: &mut Row) -> Option<Estimate> {
    let is_identical =
        row.metrics.remove(SAME_CODE).is_some_and(|same| same.exact && same.score == 1.0);
    let mut add = |name: &str, with: &str, without: &str| {
        let (ratio, estimate) = paired_ratio(row.metrics.get(without)?, row.metrics.get(with)?);
        row.metrics.insert(name.into(), ratio);
        Some(estimate)
    };
    let run = add("run.ratio", RUN_WITH, RUN_WITHOUT);
    let judged = add("whole.ratio", WHOLE[0], WHOLE_WITHOUT).or(run);
    let forks = row.metrics["time"].samples.len();
    row.metrics.entry("run.ratio".into()).or_insert(Metric::exact("ratio", 1.0, forks));
    judged.filter(|_| !is_identical || row.name == CONTROL)
}

/// Gives the estimate of what the pass adds to the compile, if that is tested apart from the run.
fn compile_delta(row: &mut Row) -> Option<Estimate> {
    if is_whole(row) {
        let is_delta = |name: &str, metric: &Metric| name.ends_with(".delta") && !metric.exact;
        for (_, delta) in row.metrics.iter_mut().filter(|(name, metric)| is_delta(name, metric)) {
            *delta = summarize_difference("ns", std::mem::take(&mut delta.samples));
        }
        return None;
    }
    // A fork measures the compiles once and repeats that figure in each iteration, so the copies are
    // dropped here.
    let once = |name| row.metrics[name].samples.iter().map(|fork| fork[..1].to_vec()).collect();
    let (delta, with) =
        (summarize_difference("ns", once(DELTA)), summarize("ns", once(COMPILE_WITH)));
    row.metrics.extend([(DELTA.into(), delta), (COMPILE_WITH.into(), with)]);
    Some(Estimate::of_mean(&figures(&row.metrics[DELTA].samples)))
}

#[cfg(test)]
mod tests {
    use tare_report::Kind;

    use super::*;

    /// Five forks whose speeds are far apart. A run takes 1,000 ns in the first, and so does the
    /// compile in each. `noise` is the share by which the ratio and the cost stray.
    fn row(name: &str, ratio: f64, cost: f64, noise: f64) -> Row {
        let mut row = Row::new(name, Default::default());
        let mut add = |metric: &str, value: &dyn Fn(f64, f64) -> f64| {
            let forks = [(1.0, 0.0), (0.5, 1.0), (1.5, -1.0), (0.25, 0.5), (1.75, -0.5)];
            let samples = forks.map(|(speed, stray)| vec![value(speed, 1.0 + stray * noise)]);
            row.metrics.insert(metric.into(), summarize("ns", samples.into()));
        };
        add("time", &|_, _| 1.0);
        add(RUN_WITH, &|speed, _| 1000.0 * speed);
        add(RUN_WITHOUT, &|speed, stray| 1000.0 * speed * ratio * stray);
        add(COMPILE_WITH, &|_, _| 1000.0);
        add(DELTA, &|_, stray| cost * stray);
        row
    }

    fn concluded(rows: Vec<Row>) -> Report {
        let mut report = Report::new(Kind::Payoff);
        report.results = rows;
        conclude(&mut report);
        report
    }

    #[test]
    fn the_verdict_sets_the_cost_against_what_a_run_saves() {
        for (ratio, cost, noise, expected) in [
            (1.1, 50.0, 0.001, "pays at once"),
            (1.1, -50.0, 0.001, "pays at once"),
            (1.1, 650.0, 0.001, "pays after 7 runs"),
            (0.9, -50.0, 0.001, "hurts"),
            (1.0, -50.0, 0.001, "pays at once"),
            (1.0, -5.0, 0.001, NO_EFFECT),
            (1.0, 500.0, 0.001, NO_EFFECT),
            (1.01, 1.0, 0.0001, NO_EFFECT),
            (1.1, 50.0, 0.3, TOO_LITTLE_DATA),
            (1.0, -50.0, 0.3, TOO_LITTLE_DATA),
        ] {
            let report = concluded(vec![row("pass", ratio, cost, noise)]);
            assert_eq!(report.results[0].verdict.as_deref(), Some(expected), "{ratio} {cost}");
        }
    }

    #[test]
    fn what_is_sure_alone_may_be_luck_among_many() {
        let verdict = |others: usize| {
            let mut rows = vec![row("pass", 1.04, 0.0, 0.018)];
            rows.resize(1 + others, row("other", 1.0, 0.0, 0.05));
            concluded(rows).results.swap_remove(0).verdict.unwrap()
        };
        assert_eq!([verdict(0), verdict(10)], ["pays at once", NO_EFFECT]);
    }

    #[test]
    fn runs_and_compiles_are_corrected_as_one_family() {
        // The run's p-value is 0.007: sure among one test, but not among two.
        let report = concluded(vec![row("pass", 1.04, 0.0, 0.0218)]);
        assert!(report.results[0].metrics["run.ratio"].low > Some(1.0));
        assert_eq!(report.results[0].verdict.as_deref(), Some(NO_EFFECT));
    }

    #[test]
    fn one_fork_is_too_little_data_however_large_the_ratio() {
        let mut row = row("pass", 4.27, 0.0, 0.0);
        row.metrics.values_mut().for_each(|metric| metric.samples.truncate(1));
        assert_eq!(concluded(vec![row]).results[0].verdict.as_deref(), Some(TOO_LITTLE_DATA));
    }

    #[test]
    fn a_control_with_an_effect_is_a_warning() {
        assert!(concluded(vec![row(CONTROL, 1.0, 0.0, 0.01)]).warnings.is_empty());
        assert!(concluded(vec![row(CONTROL, 1.1, 0.0, 0.001)]).warnings[0].contains("too noisy"));
    }
}
