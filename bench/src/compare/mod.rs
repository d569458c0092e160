//! One result divided by another, with a verdict for each row.

mod conditions;
mod gate;
mod profiles;
#[cfg(test)]
mod tests;
mod total;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, json};
use tare_report::{Kind, Metric, Report, Row};

pub use gate::Limit;
pub use profiles::compare_profiles;

use crate::harness::REPEATS_WITHIN;
use crate::statistics::{Estimate, TOO_LITTLE_DATA, figures, paired, significant};
use crate::{Error, INSTRUCTIONS};
use conditions::differences;
use total::TOTAL;

const SAMPLES: &str = "samples";

/// A smaller change in time gets no verdict, however certain it is.
const MIN_EFFECT: f64 = 0.03;

const TOO_FEW_FORKS: &str = "too few forks";

/// How two results were measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Pairing {
    /// Each by itself.
    Independent,
    /// Each iteration ran next to its counterpart.
    Interleaved,
}

/// A row of a comparison.
struct Compared {
    row: Row,
    /// The logarithm of each ratio that is not exact.
    estimates: BTreeMap<String, Estimate>,
    is_total: bool,
}

/// Sets two results of one benchmark side by side: each metric as `new ÷ old`. With `limits`, the
/// comparison has a [`gate`](Report::gate).
pub fn compare(
    old: &Report,
    new: &Report,
    limits: &[Limit],
    pairing: Pairing,
) -> Result<Report, Error> {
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
    let compared =
        new.results.iter().map(|row| match unmatched.remove(&(&row.name, &row.params)) {
            Some(old) => Compared::of(old, row, pairing),
            None => Compared::without_counterpart(row, true),
        });
    let mut rows: Vec<_> = compared.collect();
    let removed =
        old.results.iter().filter(|row| unmatched.contains_key(&(&row.name, &row.params)));
    rows.extend(removed.map(|row| Compared::without_counterpart(row, false)));
    if (1..rows.len()).contains(&(old.results.len() - unmatched.len())) {
        let [old, mut new] = total::totals([old, new]);
        while rows.iter().any(|other| other.row.name == new.name && other.row.params.is_empty()) {
            new.name.push('\'');
        }
        rows.push(Compared { is_total: true, ..Compared::of(&old, &new, pairing) });
    }
    judge(&mut rows);
    report.gate = (!limits.is_empty()).then(|| gate::check(limits, &rows, &mut report.warnings));
    report.results = rows.into_iter().map(|compared| compared.row).collect();
    Ok(report)
}

impl Compared {
    fn new(like: &Row) -> Self {
        let row = Row::new(&like.name, like.params.clone());
        Self { row, estimates: BTreeMap::new(), is_total: false }
    }

    fn of(old: &Row, new: &Row, pairing: Pairing) -> Self {
        let mut compared = Self::new(new);
        for (name, new) in &new.metrics {
            // A difference has no meaningful ratio.
            let is_difference = name == "overhead" || name.ends_with(".delta");
            let comparable = |old: &&Metric| old.unit == new.unit && !is_difference;
            let Some(old) = old.metrics.get(name).filter(comparable) else { continue };
            let (mut ratio, estimate) = divide(old, new, pairing);
            (ratio.old, ratio.new) = (Some(old.score), Some(new.score));
            ratio.compared_unit = Some(new.unit.clone());
            compared.row.metrics.insert(name.clone(), ratio);
            compared.estimates.extend(estimate.map(|estimate| (name.clone(), estimate)));
        }
        compared
    }

    /// Its figures stand on the one side that has it.
    fn without_counterpart(row: &Row, is_added: bool) -> Self {
        let mut compared = Self::new(row);
        for (name, metric) in &row.metrics {
            let mut ratio =
                Metric::estimate("ratio", if is_added { f64::INFINITY } else { 0.0 }, None, vec![]);
            *(if is_added { &mut ratio.new } else { &mut ratio.old }) = Some(metric.score);
            (ratio.exact, ratio.compared_unit) = (metric.exact, Some(metric.unit.clone()));
            compared.row.metrics.insert(name.clone(), ratio);
        }
        compared.row.verdict = Some(if is_added { "added" } else { "removed" }.into());
        compared
    }

    /// The metric, if both sides have it.
    fn ratio(&self, metric: &str) -> Option<&Metric> {
        self.row.metrics.get(metric).filter(|ratio| ratio.old.and(ratio.new).is_some())
    }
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

fn judge(rows: &mut [Compared]) {
    let times: Vec<_> = rows.iter().map(|row| row.estimates.get("time").copied()).collect();
    let sure = significant(times.iter().copied());
    for ((Compared { row, .. }, time), is_sure) in rows.iter_mut().zip(times).zip(sure) {
        let counts_differ =
            row.metrics.iter().any(|(name, ratio)| match name.starts_with(INSTRUCTIONS) {
                true => (ratio.score - 1.0).abs() > REPEATS_WITHIN,
                false => ratio.exact && ratio.old != ratio.new,
            });
        let verdict = match time.map_or(TOO_FEW_FORKS, |time| judge_time(time, is_sure)) {
            verdict @ ("slower" | "faster") => verdict,
            _ if counts_differ => "counts differ",
            verdict => verdict,
        };
        row.verdict.get_or_insert_with(|| verdict.into());
    }
}

/// The verdict on the logarithm of a ratio of times.
pub(crate) fn judge_time(time: Estimate, is_sure: bool) -> &'static str {
    match time.value.exp() {
        _ if time.interval().is_none() => TOO_FEW_FORKS,
        ratio if is_sure && ratio >= 1.0 + MIN_EFFECT => "slower",
        ratio if is_sure && ratio <= 1.0 / (1.0 + MIN_EFFECT) => "faster",
        _ if time.rules_out_large_change() => "no change",
        _ => TOO_LITTLE_DATA,
    }
}
