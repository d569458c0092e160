//! Brings a result that an earlier release stored up to date as it is read. No other code needs to
//! know what those releases wrote.

use serde_json::{Map, Value};
use tare_ir::text::{migrate_label, migrate_selector};

use super::{Change, Kind, Metric, Report, Row, comparison, verdict};

pub(super) fn from_format_1(report: &mut Report) {
    structure_options(&mut report.settings);
    rename_rows(report);
    if report.kind != Kind::Compare {
        return migrate_settings(report.kind.name(), &mut report.settings);
    }
    let compared = measured_kind(report).to_string();
    for side in ["old", "new"] {
        let side = report.settings.get_mut(side).and_then(|side| side.get_mut("settings"));
        if let Some(Value::Object(settings)) = side {
            migrate_settings(&compared, settings);
        }
    }
    if !report.settings.contains_key("judged") {
        add_changes(report);
    }
}

/// The benchmark that produced the rows, even if the report compares two of its results.
fn measured_kind(report: &Report) -> &str {
    report.settings.get("compared").and_then(Value::as_str).unwrap_or(report.kind.name())
}

fn migrate_settings(kind: &str, settings: &mut Map<String, Value>) {
    settings.get_mut("pipeline").into_iter().for_each(rename_steps);

    // In `bench run` and `bench calls`, the first release's `alloc` profiler counted the compiler's
    // heap. Later results of format 1 are marked as counting the program's, which is now implied.
    let profilers = settings.get("profilers").and_then(Value::as_array);
    let counts_bytes = profilers.is_some_and(|names| names.contains(&"alloc".into()));
    let is_marked = settings.shift_remove("alloc_of").is_some();
    if matches!(kind, "run" | "calls") && counts_bytes && !is_marked {
        settings.insert("alloc_of".into(), "the compiler".into());
    }
}

/// Renames the steps of one pipeline, or of each variant's pipeline.
fn rename_steps(pipeline: &mut Value) {
    match pipeline {
        Value::Object(variants) => variants.values_mut().for_each(rename_steps),
        Value::String(text) if has_old_labels(text) => {
            let rename = |step: &str| {
                let (label, options) = step.split_at(step.find('(').unwrap_or(step.len()));
                format!("{}{options}", migrate_label(label))
            };
            *text = Vec::from_iter(text.split(',').map(rename)).join(",");
        }
        _ => {}
    }
}

/// Only the default `-O2` pipeline had labels that have changed; `--passes` always numbered its steps
/// in order. Format 1 does not say which was used, but the default one is recognizable: its labels
/// are out of order, except in the first release, where it starts with a known sequence.
fn has_old_labels(pipeline: &str) -> bool {
    let mut seen = Vec::new();
    let is_in_order = pipeline.split([',', '(']).filter(|part| !part.contains('=')).all(|label| {
        let (pass, place) = label.split_once('#').unwrap_or((label, "1"));
        seen.push(pass);
        place.parse() == Ok(seen.iter().filter(|&&other| other == pass).count())
    });
    !is_in_order || pipeline.starts_with("simplify-cfg,canonicalize,speculate,")
}

/// A row of `bench passes` is named by a step's label, and one of `bench payoff` as `--pass` named it.
fn rename_rows(report: &mut Report) {
    let rename: fn(&str) -> String = match measured_kind(report) {
        "passes" => |name| migrate_label(name).into(),
        "payoff" => migrate_selector,
        _ => return,
    };
    let compared = report.settings.get("new").map(|new| &new["settings"]["pipeline"]);
    let Some(pipelines) = compared.or(report.settings.get("pipeline")) else { return };
    for row in &mut report.results {
        if pipeline_of(row, pipelines).is_some_and(has_old_labels) {
            row.name = rename(&row.name);
        }
    }
}

/// With `--vary`, there is a pipeline for each variant, under a key such as `inline=never jobs=1`.
fn pipeline_of<'a>(row: &Row, pipelines: &'a Value) -> Option<&'a str> {
    let Value::Object(variants) = pipelines else { return pipelines.as_str() };
    let is_own = |key: &str| {
        let varied = row.params.iter().filter(|(name, _)| key.contains(&format!("{name}=")));
        Vec::from_iter(varied.map(|(name, value)| format!("{name}={value}"))).join(" ") == key
    };
    variants.iter().find(|(key, _)| is_own(key))?.1.as_str()
}

/// The first release stored two groups of options as Rust's debug text, such as
/// `Limits { depth: 24, graph: 3000 }`. They are objects now.
fn structure_options(settings: &mut Map<String, Value>) {
    // Cranelift was the only back end.
    if settings.contains_key("backend_opt") {
        settings.entry("backend").or_insert("cranelift".into());
    }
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
