//! Renders a report as CSV, with a line for each metric of each row.

use super::{Gate, Kind, Report, Row};
use crate::printable;
use serde_json::json;

pub(super) fn render(report: &Report) -> String {
    let params = report.param_names();
    let compared = report.kind == Kind::Compare;
    let judged =
        report.results.iter().any(|row| row.verdict.is_some() || row.vary_verdict().is_some());

    let mut heading = vec!["name"];
    heading.extend(&params);
    heading.extend(["metric", "unit", "score", "low", "high", "exact"]);
    heading.extend(["old", "new"].into_iter().filter(|_| compared));
    heading.extend(judged.then_some("verdict"));
    let figures = heading.len() - usize::from(judged);
    heading.extend(report.gate.as_ref().map(|_| "gate"));
    let has_changes = compared || report.kind == Kind::Trend;
    heading.extend(has_changes.then_some("change"));

    let mut writer = csv::Writer::from_writer(vec![]);
    let mut write = |line: Vec<String>| writer.write_record(line).expect("lines are equally long");
    write(heading.iter().map(|name| text(name)).collect());
    for row in &report.results {
        // A row without metrics still gets a line, for its verdict.
        let bare = row.metrics.is_empty().then_some(None);
        for metric in row.metrics.iter().map(Some).chain(bare) {
            let mut line = vec![text(&row.name)];
            line.extend(params.iter().map(|&key| text(row.params.get(key).map_or("", |v| v))));
            if let Some((name, metric)) = metric {
                line.extend([text(name), text(&metric.unit)]);
                line.extend([Some(metric.score), metric.low, metric.high].map(number));
                line.push(metric.exact.to_string());
                line.extend([metric.old, metric.new].map(number).into_iter().filter(|_| compared));
            }
            line.resize(figures, String::new());
            let verdict = match metric {
                Some((name, _)) if name == "vary.ratio" => row.vary_verdict(),
                _ => row.verdict.as_deref(),
            };
            line.extend(judged.then(|| text(verdict.unwrap_or_default())));
            line.extend(report.gate.as_ref().map(|gate| text(&gate_of(gate, row))));
            let change = json!(metric.and_then(|(_, metric)| metric.change));
            line.extend(has_changes.then(|| change.as_str().unwrap_or_default().into()));
            write(line);
        }
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("every field was text")
}

/// `passed`, or `failed` with the reasons about this row. If there are none, the first reason is given.
fn gate_of(gate: &Gate, row: &Row) -> String {
    let Some(first) = gate.reasons.first() else { return "passed".into() };
    let label = row.label() + ": ";
    let own: Vec<_> = gate.reasons.iter().filter(|why| why.starts_with(&label)).cloned().collect();
    format!("failed: {}", if own.is_empty() { first.clone() } else { own.join("; ") })
}

/// A leading apostrophe keeps a spreadsheet from running a name as a formula.
fn text(field: &str) -> String {
    let field = printable(field);
    let formula = field.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{field}") } else { field.into_owned() }
}

fn number(value: Option<f64>) -> String {
    value.filter(|value| value.is_finite()).map_or(String::new(), |value| value.to_string())
}
