//! The sentences that go with a result: how to read it, how far to trust it, and how its gate ended.

use serde::Serialize;

use super::grid::{NOISY, TIMES, is_noisy};
use super::{Kind, Report, Row, comparison, warmup};

#[derive(Serialize)]
pub(super) struct Note {
    pub text: String,
    /// Whether a page should make it stand out.
    is_warning: bool,
}

/// The notes for a report. `rows` are those of its rows that are shown.
pub(super) fn notes<'a>(report: &Report, rows: &[&'a Row]) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut add = |is_warning, text: &str| notes.push(Note { text: text.into(), is_warning });
    if rows.is_empty() {
        add(false, "There are no results.");
    }
    let is = |key, value: serde_json::Value| report.settings.get(key) == Some(&value);
    if is("compared", Kind::Payoff.name().into()) {
        let judged = report.judged_metric();
        add(
            false,
            &format!(
                "Verdicts are about {judged}. In a payoff, time is what the pass itself takes, and {judged} is the program's run."
            ),
        );
    }
    if is("interleaved", true.into()) {
        add(
            false,
            "A change is between neighbouring iterations, so it is steadier than new ÷ old.",
        );
    }
    if comparison::is_of_profiles(report) && rows.iter().any(|row| row.score("samples").is_some()) {
        add(
            false,
            "Samples are a function's own. Their verdicts allow for sampling error, but not for a noisy machine.",
        );
    }
    if report.kind == Kind::Payoff {
        add(false, "Ratios are without the pass ÷ with it; compile Δ is with it minus without.");
    }
    if is("judged", "time.whole".into()) {
        add(false, "A whole run is from loading the file to the exit, compiling included.");
    }
    if report.kind == Kind::Warmup {
        add(
            false,
            "A run is warm once 90% of the time in its own code is in optimized code; one that never is counts in full.",
        );
        let speedup = warmup::SPEEDUP;
        add(
            false,
            &format!(
                "A compile paid if it saved more than it took, taking baseline code to be {speedup} times as slow."
            ),
        );
    }
    if report.kind == Kind::Trend {
        add(
            false,
            "▲ and ▼ mark a step: a change from the result before that is more than noise. A verdict compares the last result with the first.",
        );
    }

    let time = |row: &&'a Row| TIMES.iter().find_map(|&name| row.metrics.get(name));
    let times: Vec<_> =
        rows.iter().filter_map(time).filter(|_| report.kind != Kind::Trend).collect();
    if times.iter().any(|time| time.margin().is_some()) {
        add(false, "± is the 99% confidence interval, over forks.");
    } else if !times.is_empty() {
        add(false, "One fork gives no confidence interval: take the times as rough.");
    }
    let (noisy, all) = (times.iter().filter(|time| is_noisy(time)).count(), times.len());
    if noisy > 0 {
        let beyond = format!("{noisy} of {all} times are beyond ±{:.0}%", NOISY * 100.0);
        add(true, &format!("! Too noisy to trust: {beyond}. Quiet the machine, or raise --forks."));
    }

    report.warnings.iter().for_each(|warning| add(true, &format!("Warning: {warning}.")));
    if let Some(gate) = &report.gate {
        gate.reasons.iter().for_each(|reason| add(true, &format!("Gate failed: {reason}.")));
        if gate.reasons.is_empty() {
            let outcome = if gate.failed { "failed" } else { "passed" };
            add(gate.failed, &format!("Gate {outcome}: {}.", gate.limits.join(", ")));
        }
    }
    notes
}
