//! The regression gate, `--fail-above`: fails a comparison in which a metric rose beyond a limit.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use tare_report::{Gate, Metric};

use super::{Compared, TOTAL};
use crate::statistics::significant;

/// How far a metric may rise: `time=5` or `alloc.bytes=0`, in percent.
#[derive(Clone, Debug)]
pub struct Limit {
    metric: String,
    percent: f64,
}

/// Finds the rows that rose beyond a limit. Each noisy row gets a one-sided test against its limit,
/// and the tests of all rows and limits form one family.
///
/// A limit that no row can be checked against fails the gate, since it would otherwise pass for
/// ever. If only some rows cannot be checked, they get a warning.
pub(super) fn check(limits: &[Limit], rows: &[Compared], warnings: &mut Vec<String>) -> Gate {
    let (mut reasons, mut tests) = (vec![], vec![]);
    for limit in limits {
        let ratios = rows.iter().filter_map(|row| Some((row, row.ratio(&limit.metric)?)));
        let has_interval = |row: &Compared| {
            row.estimates.get(&limit.metric).is_some_and(|it| it.interval().is_some())
        };
        let (known, unknown): (Vec<_>, Vec<_>) =
            ratios.partition(|(row, ratio)| has_interval(row) || limit.is_certain(row, ratio));
        if known.is_empty() {
            reasons.push(limit.why_unchecked(rows, unknown.is_empty()));
            continue;
        }
        warnings.extend(unknown.iter().map(|(row, _)| limit.no_interval(&row.row.label())));
        let mut unsummed =
            rows.iter().filter(|row| row.is_total && row.ratio(&limit.metric).is_none());
        warnings.extend(unsummed.next().map(|_| {
            format!("`{}` has no {TOTAL}, so rows that were added are not checked", limit.metric)
        }));
        tests.extend(known.into_iter().map(|(row, ratio)| (limit, row, ratio)));
    }
    let p_values = tests
        .iter()
        .map(|(limit, row, _)| row.estimates.get(&limit.metric)?.p_above(limit.ratio().ln()));
    for (&(limit, row, ratio), is_sure) in tests.iter().zip(significant(p_values)) {
        if is_sure || limit.is_certain(row, ratio) && ratio.score > limit.ratio() {
            reasons.push(limit.describe_excess(row, ratio));
        }
    }
    Gate::new(limits.iter().map(Limit::to_string).collect(), reasons)
}

impl Limit {
    /// Whether the ratio needs no statistical test: it is exact, or a change from or to zero.
    fn is_certain(&self, row: &Compared, ratio: &Metric) -> bool {
        ratio.exact || ratio.has_changed() && !row.estimates.contains_key(&self.metric)
    }

    fn ratio(&self) -> f64 {
        (100.0 + self.percent) / 100.0
    }

    fn why_unchecked(&self, rows: &[Compared], is_missing: bool) -> String {
        let names = rows
            .iter()
            .flat_map(|row| row.row.metrics.keys().filter(|name| row.ratio(name).is_some()));
        let (metric, known) = (&self.metric, Vec::from_iter(BTreeSet::from_iter(names.cloned())));
        match (is_missing, known.is_empty()) {
            (false, _) => self.no_interval("any row"),
            (_, true) => format!("cannot check `{metric}`: the two results have no row in common"),
            _ => format!("cannot check `{metric}`: the metrics compared are {}", known.join(", ")),
        }
    }

    fn no_interval(&self, row: &str) -> String {
        let cause = "it varies and has no interval, which takes --forks 2 or more";
        format!("cannot check `{}` of {row}: {cause}", self.metric)
    }

    fn describe_excess(&self, row: &Compared, ratio: &Metric) -> String {
        let Limit { metric, percent } = self;
        let estimate = row.estimates.get(metric).filter(|_| ratio.score.is_finite());
        let rise = match (estimate.and_then(|it| it.lower_bound()), ratio.old.zip(ratio.new)) {
            (Some(low), _) => format!(" by at least {:.1}%", low.exp_m1() * 100.0),
            (_, sides) => sides.map_or(String::new(), |(old, new)| format!(" from {old} to {new}")),
        };
        format!("{}: {metric} rose{rise}, beyond the limit of {percent}%", row.row.label())
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = text.split_once('=').and_then(|(metric, percent)| {
            let percent: f64 = percent.strip_suffix('%').unwrap_or(percent).parse().ok()?;
            let sound = !metric.is_empty() && percent.is_finite() && percent >= 0.0;
            sound.then(|| Self { metric: metric.into(), percent })
        });
        limit.ok_or_else(|| "expected METRIC=PERCENT, such as time=5 or alloc.bytes=0".into())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.metric, self.percent)
    }
}
