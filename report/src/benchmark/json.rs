//! Reads and writes a result as JSON, the only format that keeps everything.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Kind, Report};
use crate::printable;

/// Rises when a field changes its meaning or goes away. A new field needs no new version.
const FORMAT: u64 = 2;

/// Why a file is not a result that this version can use.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Not JSON, cut short, or not of the right shape.
    #[error("not a benchmark result, or a damaged one: {}; `--format json` saves one", printable(.0))]
    Damaged(String),
    /// Of a later format.
    #[error("the result has format {0}, and this tare reads format {FORMAT}; use a newer tare")]
    Newer(u64),
}

impl Report {
    /// Reads what [`Format::Json`](super::Format::Json) wrote. Unknown fields do no harm.
    pub fn from_json(bytes: &[u8]) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a `format`")]
        struct Version {
            format: u64,
        }
        let damaged = |error: serde_json::Error| ReadError::Damaged(error.to_string());
        let format = match serde_json::from_slice::<Version>(bytes).map_err(damaged)?.format {
            0 => return Err(ReadError::Damaged("there is no format 0".into())),
            known @ 1..=FORMAT => known,
            newer => return Err(ReadError::Newer(newer)),
        };
        let mut report = serde_json::from_slice(bytes).map_err(damaged)?;
        if format == 1 {
            super::migrate::from_format_1(&mut report);
        }
        check(&report).map_err(ReadError::Damaged)?;
        Ok(report)
    }
}

/// Checks the invariants that deserializing does not.
fn check(report: &Report) -> Result<(), String> {
    let mut seen = HashSet::new();
    for row in &report.results {
        if !seen.insert((&row.name, &row.params)) {
            return Err(format!("{} is there twice", row.label()));
        }
        for (name, metric) in &row.metrics {
            let fault = if metric.score.is_infinite() && report.kind != Kind::Compare {
                "has no score"
            } else if metric.low.zip(metric.high).is_some_and(|(low, high)| low > high) {
                "has `low` above `high`"
            } else if metric.samples.iter().any(Vec::is_empty) {
                "has a fork with no samples"
            } else {
                continue;
            };
            return Err(format!("`{name}` of {} {fault}", row.label()));
        }
    }
    Ok(())
}

/// One row a line, so that a large file stays small and two files can be diffed.
pub(super) fn render(report: &Report) -> String {
    let Report { kind, origin, machine, settings, warnings, gate, results } = report;
    let (kind, machine, settings) = (compact(kind), compact(machine), compact(settings));
    let warnings = compact(warnings);
    let gate =
        gate.as_ref().map_or(String::new(), |gate| format!("\n \"gate\": {},", compact(gate)));
    let origin =
        origin.as_ref().map_or(String::new(), |it| format!("\n \"origin\": {},", compact(it)));
    let rows: Vec<_> = results.iter().map(|row| format!("\n  {}", compact(row))).collect();
    format!(
        "{{\"format\": {FORMAT}, \"kind\": {kind},{origin}\n \"machine\": {machine},\n \
         \"settings\": {settings},\n \"warnings\": {warnings},{gate}\n \"results\": [{}\n ]}}\n",
        rows.join(",")
    )
}

fn compact(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key in a report is a string")
}
