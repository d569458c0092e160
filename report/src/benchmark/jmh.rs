//! A report as the JSON that JMH writes, for the visualizers and CI actions that read it.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{Metric, Report, Row};

/// The release whose layout this follows.
const JMH_VERSION: &str = "1.37";
const PERCENTILES: [&str; 10] =
    ["0.0", "50.0", "90.0", "95.0", "99.0", "99.9", "99.99", "99.999", "99.9999", "100.0"];

pub(super) fn render(report: &Report) -> String {
    let setting = |key| report.settings.get(key).and_then(Value::as_u64).unwrap_or(0);
    let iteration_time = format!("{} ms", setting("time_ms"));
    let mut taken = HashSet::new();
    let entries = report.results.iter().filter_map(|row| {
        let time = row.metrics.get("time")?;
        let secondary: Map<_, _> = (row.metrics.iter().filter(|(name, _)| *name != "time"))
            .map(|(name, value)| match name.as_str() {
                "alloc.bytes" => ("gc.alloc.rate.norm".into(), metric(value)),
                _ => (name.clone(), metric(value)),
            })
            .collect();
        Some(json!({
            "jmhVersion": JMH_VERSION,
            "benchmark": unique_name(report, row, &mut taken),
            "mode": "avgt",
            "threads": 1,
            "forks": time.samples.len(),
            "warmupIterations": setting("warmup"),
            "warmupTime": iteration_time,
            "warmupBatchSize": 1,
            "measurementIterations": time.samples.iter().map(Vec::len).max().unwrap_or(0),
            "measurementTime": iteration_time,
            "measurementBatchSize": 1,
            "params": row.params,
            "primaryMetric": metric(time),
            "secondaryMetrics": secondary,
        }))
    });
    format!("{:#}\n", Value::Array(entries.collect()))
}

/// Readers take the last part as a method and group by the rest, so the row's name comes last.
fn unique_name(report: &Report, row: &Row, taken: &mut HashSet<String>) -> String {
    let parts = ["tare", report.kind.name()].into_iter();
    let parts = parts.chain(row.params.values().chain([&row.name]).map(String::as_str));
    let parts = parts.map(|part| part.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let plain = parts.collect::<Vec<_>>().join(".");
    let mut name = plain.clone();
    for twin in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{plain}_{twin}");
    }
    name
}

fn metric(metric: &Metric) -> Value {
    let mut sorted = metric.samples.concat();
    sorted.sort_by(f64::total_cmp);
    let percentiles: Map<_, _> = (PERCENTILES.iter())
        .map(|&name| {
            let share = name.parse::<f64>().expect("the names are numbers") / 100.0;
            let rank = (share * sorted.len() as f64).ceil() as usize;
            let value = sorted.get(rank.saturating_sub(1)).unwrap_or(&metric.score);
            (name.into(), number(Some(*value)))
        })
        .collect();
    json!({
        "score": number(Some(metric.score)),
        "scoreError": number(metric.margin()),
        "scoreConfidence": [number(metric.low), number(metric.high)],
        "scorePercentiles": percentiles,
        "scoreUnit": metric.unit,
        "rawData": metric.samples,
    })
}

/// JMH spells a missing number as a string.
fn number(value: Option<f64>) -> Value {
    value.filter(|value| value.is_finite()).map_or(json!("NaN"), Value::from)
}
