//! Computes a pass's payoff in instructions. Instruction counts do not always predict time, so their
//! verdict stands beside the clock's, and replaces it only where the clock has too little data.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tare_report::verdict::{BY_COUNT, HURTS, IDENTICAL_CODE, PAYS, TOO_LITTLE_DATA};
use tare_report::{Metric, Row};

use crate::harness::{HEAP_NOISE, REPEATS_WITHIN, RUN_COUNT};
use crate::program::WHOLE;

pub(super) const WITH: &str = RUN_COUNT;
pub(super) const WITHOUT: &str = "instructions.without";
pub(super) const WHOLE_WITHOUT: &str = "instructions.whole.without";
pub(super) const COMPILE_WITH: &str = "instructions.compile";
pub(super) const DELTA: &str = "instructions.delta";
const RATIO: &str = "instructions.ratio";
/// The row's detail under `--by function`.
pub(super) const FUNCTIONS: &str = "functions";

/// The least change in a run of `count` instructions that is not noise.
fn noise(count: f64) -> f64 {
    HEAP_NOISE.max(count * REPEATS_WITHIN)
}

/// The functions whose counts differ, from the one that the pass helped most to the one it hurt most.
pub(super) fn changes(with: &BTreeMap<String, u64>, without: &BTreeMap<String, u64>) -> Value {
    let names: BTreeSet<_> = with.keys().chain(without.keys()).collect();
    let both = names
        .into_iter()
        .map(|name| (name, [with, without].map(|side| side.get(name).copied().unwrap_or(0))));
    // The counts of generated code are exact. Only the runtime's, whose names are in brackets, have
    // noise.
    let differs = |&(name, [with, without]): &(&String, [u64; 2])| {
        let noise = if name.starts_with('[') { noise(with as f64) } else { 0.0 };
        with.abs_diff(without) as f64 > noise
    };
    let mut changed: Vec<_> = both.filter(differs).collect();
    changed.sort_by_key(|&(_, [with, without])| i128::from(with) - i128::from(without));
    changed
        .into_iter()
        .map(|(name, [with, without])| json!({"name": name, "with": with, "without": without}))
        .collect()
}

/// Adds the instruction ratios, the break-even number of runs and the verdict by count to a row that has
/// counts. Gives a warning if the counts contradict the verdict on time.
pub(super) fn conclude(row: &mut Row) -> Option<String> {
    // The one op that was counted gave a list of one.
    row.details.entry(FUNCTIONS).and_modify(|all| *all = all[0].take());
    let delta = row.score(DELTA)?;
    // In the eager tier, identical code is not run.
    let run = row.score(WITH).zip(row.score(WITHOUT)).unwrap_or((1.0, 1.0));
    row.metrics.insert(RATIO.into(), Metric::exact("ratio", run.1 / run.0, 1));
    let whole = row.score(WHOLE[1]).zip(row.score(WHOLE_WITHOUT));
    let (with, without) = whole.unwrap_or(run);
    let ratio = without / with;
    let [fewer, more] = [without - with, with - without].map(|change| change > noise(with));
    let runs = whole.map_or((delta / (without - with)).ceil().max(0.0), |_| 0.0);
    if whole.is_some() {
        row.metrics.insert("instructions.whole.ratio".into(), Metric::exact("ratio", ratio, 1));
    } else if fewer {
        row.metrics.insert("instructions.break_even".into(), Metric::exact("runs", runs, 1));
    }
    let verdict = row.verdict.clone()?;
    let by_count = match (fewer, more) {
        _ if verdict == IDENTICAL_CODE => IDENTICAL_CODE.into(),
        (true, _) if runs > 1.0 => format!("{PAYS} after {runs:.0} runs"),
        (true, _) => format!("{PAYS} at once"),
        (_, true) => HURTS.into(),
        _ => "no effect".into(),
    };
    if verdict == TOO_LITTLE_DATA {
        row.verdict = Some(format!("{by_count}{BY_COUNT}"));
    }
    row.details.insert("count_verdict".into(), by_count.into());

    let time = row.metrics.get(if whole.is_some() { "whole.ratio" } else { "run.ratio" })?;
    let (low, high) = time.low.zip(time.high)?;
    let clock = match &*verdict {
        HURTS if !more => "it is slower",
        _ if verdict.starts_with(PAYS) && low > 1.0 && !fewer => "it is faster",
        _ if fewer && high < ratio.sqrt() && ratio > 1.02 => "it gains less than half of that",
        _ if more && low > ratio.sqrt() && ratio < 0.98 => "it loses less than half of that",
        _ => return None,
    };
    let change = (1.0 / ratio - 1.0) * 100.0;
    Some(format!(
        "instructions and time disagree on {}: the run takes {change:+.1}% instructions, and by the clock {clock}",
        row.label()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(
        without: f64,
        delta: f64,
        (low, high): (f64, f64),
        verdict: &str,
    ) -> (Row, Option<String>) {
        let mut row = Row::new("pass", Default::default());
        for (name, count) in [(WITH, 1000.0), (WITHOUT, without), (DELTA, delta)] {
            row.metrics.insert(name.into(), Metric::exact("instr", count * 1000.0, 1));
        }
        let time = Metric::estimate("ratio", low.midpoint(high), Some((low, high)), vec![]);
        row.metrics.insert("run.ratio".into(), time);
        row.verdict = Some(verdict.into());
        let warning = conclude(&mut row);
        (row, warning)
    }

    #[test]
    fn the_break_even_is_the_compiles_cost_over_a_runs_saving() {
        let runs = |without, delta| {
            row(without, delta, (0.9, 1.1), "too little data").0.score("instructions.break_even")
        };
        assert_eq!(
            [runs(1010.0, 65.0), runs(1010.0, -65.0), runs(990.0, 65.0), runs(1000.5, 65.0)],
            [Some(7.0), Some(0.0), None, None]
        );
    }

    #[test]
    fn counts_give_the_verdict_that_the_clock_cannot() {
        let verdict = |without| row(without, 65.0, (0.5, 2.0), TOO_LITTLE_DATA).0.verdict.unwrap();
        assert_eq!(
            [1100.0, 1010.0, 1000.5, 990.0].map(verdict),
            ["pays at once", "pays after 7 runs", "no effect", "hurts"]
                .map(|it| it.to_owned() + BY_COUNT)
        );
    }

    #[test]
    fn a_disagreement_is_said_and_leaves_the_verdict_alone() {
        for (without, interval, verdict, said) in [
            (
                1050.0,
                (0.9, 0.95),
                "hurts",
                Some("-4.8% instructions, and by the clock it is slower"),
            ),
            (990.0, (1.05, 1.1), "pays at once", Some("it is faster")),
            (1200.0, (0.99, 1.01), "no measurable effect", Some("less than half")),
            (1050.0, (1.03, 1.1), "pays at once", None),
            (1010.0, (0.97, 1.03), "no measurable effect", None),
        ] {
            let (row, warning) = row(without, 0.0, interval, verdict);
            assert_eq!(row.verdict.as_deref(), Some(verdict));
            assert_eq!(warning.is_some(), said.is_some());
            assert_eq!(
                warning.zip(said).map(|(warning, said)| warning.contains(said)),
                said.map(|_| true)
            );
        }
    }
}
