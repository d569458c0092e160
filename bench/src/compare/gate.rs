//! Failing a build on a comparison.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use tare_report::{Metric, Report, Row};

use crate::Error;

/// How far a metric may rise: `time=5` or `alloc.bytes=0`, in percent.
#[derive(Clone, Debug)]
pub struct Limit {
    metric: String,
    percent: f64,
}

/// What a [`Limit`] found in a comparison.
#[derive(Debug)]
#[non_exhaustive]
pub struct Findings<'a> {
    /// The rows that fail.
    pub excesses: Vec<Excess<'a>>,
    /// A warning for each row about which nothing can be said.
    pub unchecked: Vec<String>,
}

/// A row that surely rose beyond a [`Limit`].
#[derive(Debug)]
pub struct Excess<'a> {
    limit: &'a Limit,
    row: &'a Row,
    ratio: &'a Metric,
}

impl Limit {
    /// Finds the rows of `comparison` whose whole interval is above this limit.
    ///
    /// A limit that could never fail is an error: no row has its metric with an interval.
    pub fn check<'a>(&'a self, comparison: &'a Report) -> Result<Findings<'a>, Error> {
        let metric = &self.metric;
        let rows = comparison.results.iter();
        let ratios: Vec<_> = rows.filter_map(|row| Some((row, row.metrics.get(metric)?))).collect();
        if ratios.is_empty() {
            let rows = comparison.results.iter();
            let known: BTreeSet<_> = rows.flat_map(|row| row.metrics.keys().cloned()).collect();
            return Err(Error::Refused(if known.is_empty() {
                format!("cannot check `{metric}`: the two results have no row in common")
            } else {
                let known = Vec::from_iter(known).join(", ");
                format!("cannot check `{metric}`: the metrics compared are {known}")
            }));
        }
        let mut findings = Findings { excesses: vec![], unchecked: vec![] };
        for &(row, ratio) in &ratios {
            // Any rise from zero is beyond every percentage, and any fall to it is within.
            let certain = (ratio.score.is_infinite() || ratio.score == 0.0).then_some(ratio.score);
            match ratio.low.or(certain) {
                Some(low) if low > (100.0 + self.percent) / 100.0 => {
                    findings.excesses.push(Excess { limit: self, row, ratio });
                }
                Some(_) => {}
                None => {
                    findings.unchecked.push(no_interval(&format!("`{metric}` of {}", row.label())))
                }
            }
        }
        if findings.unchecked.len() == ratios.len() {
            return Err(Error::Refused(no_interval(&format!("`{metric}`"))));
        }
        Ok(findings)
    }
}

fn no_interval(what: &str) -> String {
    format!("cannot check {what}: it varies and has no interval, which takes --forks 2 or more")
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

impl fmt::Display for Excess<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Limit { metric, percent } = self.limit;
        write!(out, "{}: {metric} rose", self.row.label())?;
        if let (true, Some(old), Some(new)) = (self.ratio.exact, self.ratio.old, self.ratio.new) {
            write!(out, " from {old} to {new}")?;
        } else if let Some(low) = self.ratio.low {
            write!(out, " by at least {:.1}%", (low - 1.0) * 100.0)?;
        }
        write!(out, ", beyond the limit of {percent}%")
    }
}
