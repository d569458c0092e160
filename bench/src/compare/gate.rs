//! Failing a build on a comparison.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use tare_report::{Gate, Metric, Row};

use super::{Compared, TOTAL};
use crate::statistics::significant;

/// How far a metric may rise: `time=5` or `alloc.bytes=0`, in percent.
#[derive(Clone, Debug)]
pub struct Limit {
    metric: String,
    percent: f64,
}

/// Finds the rows that surely rose beyond a limit, with one chance of error for all rows and limits
/// together. A limit that could never fail does fail; what else cannot be checked gets a warning.
pub(super) fn check(limits: &[Limit], rows: &[Compared], warnings: &mut Vec<String>) -> Gate {
    let (mut reasons, mut tests) = (vec![], vec![]);
    for limit in limits {
        let ratios = rows.iter().filter_map(|row| Some((row, row.ratio(&limit.metric)?)));
        let has_interval = |row: &Compared| {
            row.estimates.get(&limit.metric).is_some_and(|it| it.interval().is_some())
        };
        let (known, unknown): (Vec<_>, Vec<_>) =
            ratios.partition(|(row, ratio)| has_interval(row) || is_certain(ratio));
        if known.is_empty() {
            reasons.push(limit.why_idle(rows, unknown.is_empty()));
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
    let excess = |&(limit, row, _): &(&Limit, &Compared, _)| {
        Some(row.estimates.get(&limit.metric)?.relative_to(limit.ratio().ln()))
    };
    for (&(limit, row, ratio), is_sure) in tests.iter().zip(significant(tests.iter().map(excess))) {
        if ratio.score > limit.ratio() && (is_sure || is_certain(ratio)) {
            reasons.push(limit.describe_excess(&row.row, ratio));
        }
    }
    Gate::new(limits.iter().map(Limit::to_string).collect(), reasons)
}

/// Any rise from zero is beyond every percentage, and any fall to it is within.
fn is_certain(ratio: &Metric) -> bool {
    // Whether a function gets one sample or none is luck.
    let is_sampled = ratio.compared_unit.as_deref() == Some(super::SAMPLES);
    ratio.exact || !is_sampled && (ratio.score.is_infinite() || ratio.score == 0.0)
}

impl Limit {
    fn ratio(&self) -> f64 {
        (100.0 + self.percent) / 100.0
    }

    fn why_idle(&self, rows: &[Compared], is_missing: bool) -> String {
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

    fn describe_excess(&self, row: &Row, ratio: &Metric) -> String {
        let rise = match (ratio.low.filter(|_| !ratio.exact), ratio.old.zip(ratio.new)) {
            (Some(low), _) => format!(" by at least {:.1}%", (low - 1.0) * 100.0),
            (_, sides) => sides.map_or(String::new(), |(old, new)| format!(" from {old} to {new}")),
        };
        let Limit { metric, percent } = self;
        format!("{}: {metric} rose{rise}, beyond the limit of {percent}%", row.label())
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
