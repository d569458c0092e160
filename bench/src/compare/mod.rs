//! Compares two benchmark results or two profiles.
//!
//! Each metric becomes the ratio `new ÷ old`. Whether that ratio shows a change is decided here and
//! stored in the result, together with each row's verdict, so that all output formats agree.

mod conditions;
mod gate;
mod profiles;
#[cfg(test)]
mod tests;
mod total;
mod trend;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, json};
use tare_report::{Change, Kind, Metric, Report, Row, verdict};

pub use gate::Limit;
pub use profiles::compare_profiles;
pub use trend::trend;

use crate::harness::{INTERRUPTED, REPEATS_WITHIN};
use crate::statistics::{Estimate, is_positive, paired_ratio, significant};
use crate::{Error, INSTRUCTIONS};
use conditions::differences;
use total::TOTAL;

/// A smaller change in a noisy metric is not reported, however significant it is.
pub(crate) const MIN_EFFECT: f64 = 0.03;

/// How two results were measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Pairing {
    /// They were measured separately.
    Independent,
    /// Each iteration ran next to its counterpart.
    Interleaved,
}

/// A row of a comparison.
struct Compared {
    row: Row,
    /// For each metric that is not exact, the estimate of the logarithm of its ratio.
    estimates: BTreeMap<String, Estimate>,
    is_total: bool,
}

/// Compares two results of one benchmark. With `limits`, the comparison has a
/// [`gate`](Report::gate).
pub fn compare(
    old: &Report,
    new: &Report,
    limits: &[Limit],
    pairing: Pairing,
) -> Result<Report, Error> {
    if [old, new].iter().any(|side| matches!(side.kind, Kind::Compare | Kind::Trend)) {
        return Err(Error::refused(
            "a result of `bench compare` cannot be compared; give the results that it was made from",
        ));
    }
    if old.kind != new.kind {
        let (old, new) = (old.kind.name(), new.kind.name());
        return Err(Error::Refused(format!(
            "a result of `bench {old}` cannot be compared with one of `bench {new}`"
        )));
    }
    let (mut report, judged) = (Report::new(Kind::Compare), new.judged_metric());
    report.machine = new.machine.clone();
    report.settings = Map::from_iter([
        ("compared".into(), json!(new.kind)),
        ("judged".into(), json!(judged)),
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
    // Where both sides have the same rows, the gate checks each of them and needs no total.
    let matched = old.results.len() - unmatched.len();
    let gates_total = (1..rows.len()).contains(&matched);
    let is_compile =
        |side: &Report| side.kind == Kind::Passes && !side.settings.contains_key("sizes");
    if gates_total || matched > 1 && is_compile(new) {
        let [old, mut new] = total::totals([old, new], gates_total && !limits.is_empty());
        while rows.iter().any(|other| other.row.name == new.name && other.row.params.is_empty()) {
            new.name.push('\'');
        }
        rows.push(Compared { is_total: true, ..Compared::of(&old, &new, pairing) });
    }
    test_changes(&mut rows);
    for compared in rows.iter_mut().filter(|compared| compared.row.verdict.is_none()) {
        compared.row.verdict = Some(compared.verdict(judged).into());
    }
    let mut report = finish(report, rows, limits, gates_total);
    let is_whole = [old, new].iter().all(|side| !side.settings.contains_key(INTERRUPTED));
    if let Some(gate) = report.gate.as_mut().filter(|_| !is_whole) {
        gate.reasons.push("cannot check a benchmark that was interrupted".into());
        gate.failed = true;
    }
    Ok(report)
}

/// Checks the limits, and moves the rows into the report.
fn finish(mut report: Report, rows: Vec<Compared>, limits: &[Limit], gates_total: bool) -> Report {
    let has_idle_total = !gates_total && rows.last().is_some_and(|row| row.is_total);
    let gated = &rows[..rows.len() - usize::from(has_idle_total)];
    report.gate = (!limits.is_empty()).then(|| gate::check(limits, gated, &mut report.warnings));
    report.results = rows.into_iter().map(|compared| compared.row).collect();
    report
}

/// Decides which noisy metrics changed. The tests of one metric in all rows form one family.
fn test_changes(rows: &mut [Compared]) {
    let names = BTreeSet::from_iter(rows.iter().flat_map(|row| row.estimates.keys().cloned()));
    for name in &names {
        let sure = significant(rows.iter().map(|row| row.estimates.get(name)?.p_nonzero()));
        for (Compared { row, estimates, .. }, is_sure) in rows.iter_mut().zip(sure) {
            if let Some((ratio, estimate)) = row.metrics.get_mut(name).zip(estimates.get(name)) {
                ratio.change = Some(estimate.change(is_sure, MIN_EFFECT));
            }
        }
    }
}

/// The verdict on a time that changed in this way.
pub(crate) fn time_verdict(change: Change, estimate: Option<Estimate>) -> &'static str {
    match change {
        Change::Rose => verdict::SLOWER,
        Change::Fell => verdict::FASTER,
        Change::Same => verdict::NO_CHANGE,
        Change::Unknown if estimate.and_then(Estimate::interval).is_none() => {
            verdict::TOO_FEW_FORKS
        }
        Change::Unknown => verdict::TOO_LITTLE_DATA,
    }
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
            let (ratio, estimate) = if old.exact && new.exact {
                let noise = if name.starts_with(INSTRUCTIONS) { REPEATS_WITHIN } else { 0.0 };
                (exact_ratio(old.score, new.score, noise), None)
            } else if !is_positive(old) || !is_positive(new) {
                (untested_ratio(old.score, new.score), None)
            } else if pairing == Pairing::Interleaved && !old.exact && !new.exact {
                let (ratio, estimate) = paired_ratio(new, old);
                (ratio, Some(estimate))
            } else {
                let estimate = Estimate::of_log_ratio(old, new);
                (estimate.to_ratio(), Some(estimate))
            };
            compared.add(name, ratio, estimate, [old.score, new.score], &new.unit);
        }
        compared
    }

    fn add(
        &mut self,
        name: &str,
        ratio: Metric,
        estimate: Option<Estimate>,
        [old, new]: [f64; 2],
        unit: &str,
    ) {
        let (old, new, compared_unit) = (Some(old), Some(new), Some(unit.into()));
        self.row.metrics.insert(name.into(), Metric { old, new, compared_unit, ..ratio });
        self.estimates.extend(estimate.map(|estimate| (name.into(), estimate)));
    }

    /// A row that only one of the results has. Its figures are shown on that side.
    fn without_counterpart(row: &Row, is_added: bool) -> Self {
        let mut compared = Self::new(row);
        for (name, metric) in &row.metrics {
            let mut ratio =
                if is_added { untested_ratio(0.0, 1.0) } else { untested_ratio(1.0, 0.0) };
            *(if is_added { &mut ratio.new } else { &mut ratio.old }) = Some(metric.score);
            (ratio.exact, ratio.compared_unit) = (metric.exact, Some(metric.unit.clone()));
            compared.row.metrics.insert(name.clone(), ratio);
        }
        compared.row.verdict =
            Some(if is_added { verdict::ADDED } else { verdict::REMOVED }.into());
        compared
    }

    /// The metric, if both sides have it.
    fn ratio(&self, metric: &str) -> Option<&Metric> {
        self.row.metrics.get(metric).filter(|ratio| ratio.old.and(ratio.new).is_some())
    }

    /// The verdict on the time in the metric `judged`, or failing that on the exact metrics.
    fn verdict(&self, judged: &str) -> &'static str {
        let time = self.ratio(judged).and_then(|ratio| ratio.change);
        match time.map(|change| time_verdict(change, self.estimates.get(judged).copied())) {
            Some(changed @ (verdict::SLOWER | verdict::FASTER)) => changed,
            _ if self.row.metrics.values().any(|ratio| ratio.exact && ratio.has_changed()) => {
                verdict::COUNTS_DIFFER
            }
            unchanged => unchanged.unwrap_or(verdict::NOT_TIMED),
        }
    }
}

/// The ratio of two exact counts. They are the same if they differ by at most the share `noise`.
fn exact_ratio(old: f64, new: f64, noise: f64) -> Metric {
    let score = if old == new { 1.0 } else { new / old };
    let change = match new - old {
        difference if difference.abs() <= noise * old.abs() => Change::Same,
        difference if difference > 0.0 => Change::Rose,
        _ => Change::Fell,
    };
    let interval = score.is_finite().then_some((score, score));
    Metric {
        exact: true,
        change: Some(change),
        ..Metric::estimate("ratio", score, interval, vec![])
    }
}

/// The ratio of two noisy figures that cannot be tested, because one is not always above zero. Only
/// a change from or to zero counts as certain.
fn untested_ratio(old: f64, new: f64) -> Metric {
    let ratio = Metric { exact: false, low: None, high: None, ..exact_ratio(old, new, 0.0) };
    if old == 0.0 || new == 0.0 { ratio } else { Metric { change: Some(Change::Unknown), ..ratio } }
}
