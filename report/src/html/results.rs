//! A benchmark's result as a page: charts for its kind, then every figure.

use super::Page;
use crate::Report;
use serde_json::json;

const PAGE: Page = Page {
    body: include_str!("report/body.html"),
    style: concat!(include_str!("report/style.css"), include_str!("results/style.css")),
    scripts: &[
        include_str!("report/parts.js"),
        include_str!("report/flame.js"),
        include_str!("results/charts.js"),
        include_str!("results/table.js"),
        include_str!("results/kinds.js"),
        include_str!("results/compare.js"),
        include_str!("results/main.js"),
    ],
};

/// `notes` say how far the figures can be trusted.
pub(crate) fn render(report: &Report, notes: &[String]) -> String {
    let mut report = report.clone();
    // They are most of a result's size, and no chart shows them.
    for metric in report.results.iter_mut().flat_map(|row| row.metrics.values_mut()) {
        metric.samples.clear();
    }
    PAGE.render(&json!({ "report": report, "notes": notes }))
}
