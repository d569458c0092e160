//! One result divided by another, with a verdict for each row.

mod gate;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};
use tare_report::{Kind, Metric, Report, Row};

pub use gate::{Excess, Findings, Limit};

use crate::Error;
use crate::statistics::{Estimate, figures, holm, paired};

/// A smaller change in time gets no verdict, however certain it is.
const LEAST_EFFECT: f64 = 0.03;

/// Sets two results of one benchmark side by side: each metric as `new ÷ old`.
pub fn compare(old: &Report, new: &Report) -> Result<Report, Error> {
    compare_as(old, new, Pairing::Independent)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pairing {
    Independent,
    /// Each iteration ran next to its counterpart.
    Interleaved,
}

pub(crate) fn compare_as(old: &Report, new: &Report, pairing: Pairing) -> Result<Report, Error> {
    if old.kind != new.kind || old.kind == Kind::Compare {
        let (old, new) = (old.kind.name(), new.kind.name());
        return Err(Error::Refused(format!(
            "a result of `bench {old}` cannot be compared with one of `bench {new}`"
        )));
    }
    let mut report = Report::new(Kind::Compare);
    report.machine = new.machine.clone();
    report.settings = Map::from_iter([
        ("compared".into(), json!(new.kind)),
        ("interleaved".into(), json!(pairing == Pairing::Interleaved)),
        ("old".into(), json!({"machine": old.machine, "settings": old.settings})),
        ("new".into(), json!({"machine": new.machine, "settings": new.settings})),
    ]);
    let inherited: BTreeSet<_> = old.warnings.iter().chain(&new.warnings).cloned().collect();
    report.warnings.extend(inherited);
    report.warnings.extend(differences("machine", &old.machine, &new.machine));
    report.warnings.extend(differences("setting", &old.settings, &new.settings));

    let mut unmatched: HashMap<_, _> =
        old.results.iter().map(|row| ((&row.name, &row.params), row)).collect();
    let mut p_values = vec![];
    for row in &new.results {
        let (row, p_value) = match unmatched.remove(&(&row.name, &row.params)) {
            Some(old) => divide_rows(old, row, pairing),
            None => (without_counterpart(row, "added"), None),
        };
        report.results.push(row);
        p_values.push(p_value);
    }
    judge(&mut report.results, &p_values);
    let removed =
        old.results.iter().filter(|row| unmatched.contains_key(&(&row.name, &row.params)));
    report.results.extend(removed.map(|row| without_counterpart(row, "removed")));
    Ok(report)
}

fn without_counterpart(row: &Row, verdict: &str) -> Row {
    let mut row = Row::new(&row.name, row.params.clone());
    row.verdict = Some(verdict.into());
    row
}

/// The ratios, and the p-value of the time's.
fn divide_rows(old: &Row, new: &Row, pairing: Pairing) -> (Row, Option<f64>) {
    let (mut row, mut p_value) = (Row::new(&new.name, new.params.clone()), None);
    for (name, new) in &new.metrics {
        // A difference has no meaningful ratio.
        let is_difference = matches!(name.as_str(), "overhead" | "compile.delta");
        let comparable = |old: &&Metric| old.unit == new.unit && !is_difference;
        let Some(old) = old.metrics.get(name).filter(comparable) else { continue };
        let (mut ratio, estimate) = divide(old, new, pairing);
        (ratio.old, ratio.new) = (Some(old.score), Some(new.score));
        ratio.compared_unit = Some(new.unit.clone());
        row.metrics.insert(name.clone(), ratio);
        if name == "time" {
            p_value = estimate.and_then(Estimate::p_value);
        }
    }
    (row, p_value)
}

fn divide(old: &Metric, new: &Metric, pairing: Pairing) -> (Metric, Option<Estimate>) {
    let positive = |metric: &Metric| {
        metric.score > 0.0 && metric.samples.iter().flatten().all(|&value| value > 0.0)
    };
    let exact = old.exact && new.exact;
    if exact || !positive(old) || !positive(new) {
        let ratio = if old.score == new.score { 1.0 } else { new.score / old.score };
        let mut ratio = Metric::estimate("ratio", ratio, exact.then_some((ratio, ratio)), vec![]);
        ratio.exact = exact;
        return (ratio, None);
    }
    let (estimate, samples) = if pairing == Pairing::Interleaved && !old.exact && !new.exact {
        let ratios = paired(new, old, |new, old| new / old);
        let logarithms: Vec<_> = figures(&ratios).into_iter().map(f64::ln).collect();
        (Estimate::of_mean(&logarithms), ratios)
    } else {
        (Estimate::of_log_ratio(old, new), vec![])
    };
    let interval = estimate.interval().map(|(low, high)| (low.exp(), high.exp()));
    (Metric::estimate("ratio", estimate.value.exp(), interval, samples), Some(estimate))
}

fn judge(rows: &mut [Row], p_values: &[Option<f64>]) {
    let tested: Vec<_> = p_values.iter().flatten().copied().collect();
    let mut significant = holm(&tested).into_iter();
    for (row, p_value) in rows.iter_mut().zip(p_values) {
        let time = row.score("time").unwrap_or(1.0);
        let counts_differ = row.metrics.values().any(|ratio| ratio.exact && ratio.old != ratio.new);
        let verdict = match p_value.and_then(|_| significant.next()) {
            Some(true) if time >= 1.0 + LEAST_EFFECT => "slower",
            Some(true) if time <= 1.0 / (1.0 + LEAST_EFFECT) => "faster",
            _ if counts_differ => "counts differ",
            Some(_) => "no change",
            None => "too few forks",
        };
        row.verdict.get_or_insert_with(|| verdict.into());
    }
}

/// A warning for each entry that should be the same on both sides, and is not.
fn differences(what: &str, old: &Map<String, Value>, new: &Map<String, Value>) -> Vec<String> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    let mut warnings = vec![];
    for key in keys {
        match (old.get(key).unwrap_or(&Value::Null), new.get(key).unwrap_or(&Value::Null)) {
            (old, new) if old == new || matches!(key, "seed" | "version") => {}
            (Value::Object(old), Value::Object(new)) => warnings.extend(differences(key, old, new)),
            (old, new) => warnings.push(format!("{what} `{key}` differs: {old}, then {new}")),
        }
    }
    warnings
}
