//! Brings a result that an earlier release stored up to date as it is read. No other code needs to
//! know what those releases wrote.

use serde_json::{Map, Value};

use super::{Change, Kind, Metric, Report, comparison, verdict};

pub(super) fn migrate(report: &mut Report) {
    structure_options(&mut report.settings);
    if report.kind == Kind::Compare && !report.settings.contains_key("judged") {
        add_changes(report);
    }
}

/// The first release stored two groups of options as Rust's debug text, such as
/// `Limits { depth: 24, graph: 3000 }`. They are objects now.
fn structure_options(settings: &mut Map<String, Value>) {
    for (key, value) in settings {
        match value {
            Value::Object(nested) => structure_options(nested),
            Value::String(text) if matches!(&**key, "inline_limits" | "probes") => {
                let fields = text.strip_suffix(" }").and_then(|text| text.split_once(" { "));
                let Some((_, fields)) = fields else { continue };
                let fields = fields.split(", ").filter_map(|field| field.split_once(": "));
                *value = fields
                    .filter_map(|(name, it)| Some((name, it.parse::<Value>().ok()?)))
                    .collect();
            }
            _ => {}
        }
    }
}

/// Earlier comparisons had a verdict for each row, always on `time` or `samples`, but did not say
/// which metrics changed. Their samples are gone, so the other metrics go by their own intervals.
fn add_changes(report: &mut Report) {
    let judged = if comparison::is_of_profiles(report) { "samples" } else { "time" };
    report.settings.insert("judged".into(), judged.into());
    for row in &mut report.results {
        let verdict = row.verdict.as_deref().unwrap_or_default();
        for (name, ratio) in &mut row.metrics {
            let is_decided = name != judged || ratio.old.is_none() || ratio.new.is_none();
            let is_decided = is_decided || verdict::is_good(verdict).is_some();
            let unchanged =
                if verdict == verdict::NO_CHANGE { Change::Same } else { Change::Unknown };
            ratio.change = Some(if is_decided { by_interval(ratio) } else { unchanged });
        }
    }
}

fn by_interval(ratio: &Metric) -> Change {
    match (ratio.low, ratio.high) {
        (low, _) if low > Some(1.0) || ratio.score.is_infinite() => Change::Rose,
        (_, high) if high.is_some_and(|high| high < 1.0) || ratio.score == 0.0 => Change::Fell,
        _ if ratio.exact => Change::Same,
        _ => Change::Unknown,
    }
}
