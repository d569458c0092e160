//! Renders a report in JMH's JSON format, for the visualizers and CI actions that read it.
//!
//! Its figures are worked out as JMH does: from all iterations together, whatever their fork.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::{Metric, Report, Row};

/// The release whose layout this follows.
const JMH_VERSION: &str = "1.37";
const PERCENTILES: [&str; 10] =
    ["0.0", "50.0", "90.0", "95.0", "99.0", "99.9", "99.99", "99.999", "99.9999", "100.0"];
const CONFIDENCE: f64 = 0.999;

pub(super) fn render(report: &Report) -> String {
    let setting = |key| report.settings.get(key).and_then(Value::as_u64).unwrap_or(0);
    let iteration_time = format!("{} ms", setting("time_ms"));
    let mut methods = HashMap::new();
    let entries = report.results.iter().filter_map(|row| {
        let time = row.metrics.get("time")?;
        let mut entry = json!({
            "jmhVersion": JMH_VERSION,
            "benchmark": format!("tare.{}.{}", report.kind.name(), method(&row.name, &mut methods)),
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
            "secondaryMetrics": secondary_metrics(row, time),
        });
        report.gate.iter().for_each(|gate| entry["gate"] = json!(gate));
        Some(entry)
    });
    format!("{:#}\n", Value::Array(entries.collect()))
}

/// A Java identifier that no other name has. `taken` gives each identifier's owner.
fn method<'a>(name: &'a str, taken: &mut HashMap<String, &'a str>) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let numbered = (2..).map(|twin| format!("{plain}_{twin}"));
    let mut choices = [plain.clone()].into_iter().chain(numbered);
    choices.find(|choice| *taken.entry(choice.clone()).or_insert(name) == name).expect("no end")
}

/// The metrics other than `time`. Each is listed a second time with the leading `·` of older JMH
/// releases, without which JMH Visualizer hides it.
fn secondary_metrics(row: &Row, time: &Metric) -> Map<String, Value> {
    let others = row.metrics.iter().filter(|(name, _)| *name != "time");
    let mut all = Map::from_iter(others.map(|(name, value)| match name.as_str() {
        "alloc.bytes" => ("gc.alloc.rate.norm".into(), metric(value)),
        _ => (name.clone(), metric(value)),
    }));
    if let Some(bytes) = row.metrics.get("alloc.bytes").filter(|bytes| bytes.unit == "B/op") {
        let rate = |nanoseconds: &f64| bytes.score / f64::from(1 << 20) / (nanoseconds / 1e9);
        let samples = time.samples.iter().map(|fork| fork.iter().map(rate).collect()).collect();
        let rate = Metric::estimate("MB/sec", rate(&time.score), None, samples);
        all.insert("gc.alloc.rate".into(), metric(&rate));
    }
    let dotted = all.clone().into_iter().map(|(name, value)| (format!("·{name}"), value));
    all.extend(dotted);
    all
}

fn metric(metric: &Metric) -> Value {
    let mut sorted = metric.samples.concat();
    let has_samples = !sorted.is_empty();
    sorted.extend((!has_samples).then_some(metric.score));
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len() as f64;
    let (score, error) = match StudentsT::new(0.0, 1.0, count - 1.0) {
        _ if metric.exact => (metric.score, 0.0),
        // JMH gives no error for fewer than three iterations.
        _ if sorted.len() <= 2 && has_samples => (sorted.iter().mean(), f64::NAN),
        Ok(student) => {
            let t = student.inverse_cdf(0.5 + CONFIDENCE / 2.0);
            (sorted.iter().mean(), t * sorted.iter().std_dev() / count.sqrt())
        }
        // A comparison of two files has no samples, only an interval.
        Err(_) => (sorted[0], metric.margin().unwrap_or(f64::NAN)),
    };
    // Unlike JMH's, the interval stops at zero if no sample is negative.
    let low = if sorted[0] >= 0.0 && error > score { 0.0 } else { score - error };
    let percentile = |&name: &&str| {
        let share = name.parse::<f64>().expect("the names are numbers") / 100.0;
        let place = (share * (count + 1.0)).clamp(1.0, count) - 1.0;
        let [below, above] = [place.floor(), place.ceil()].map(|place| sorted[place as usize]);
        (name.into(), number(below + place.fract() * (above - below)))
    };
    json!({
        "score": number(score),
        "scoreError": number(error),
        "scoreConfidence": [number(low), number(score + error)],
        "scorePercentiles": Map::from_iter(PERCENTILES.iter().map(percentile)),
        "scoreUnit": metric.unit,
        "rawData": metric.samples,
    })
}

/// JMH writes infinity and NaN as strings, since JSON has no such numbers.
fn number(value: f64) -> Value {
    match value {
        f64::INFINITY => "+INF".into(),
        _ if !value.is_finite() => "NaN".into(),
        _ => value.into(),
    }
}
