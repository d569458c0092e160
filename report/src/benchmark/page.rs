//! Shows a result as an HTML page: the notes, charts for its kind, and then every figure.
//!
//! The scripts in `page/` only draw. Verdicts, their colours and the notes all come from Rust.

use super::{Kind, Report, layout, notes, summary, verdict};
use crate::html::Page;
use serde_json::json;
use std::collections::BTreeMap;

const PAGE: Page = Page {
    body: include_str!("../html/report/body.html"),
    style: concat!(include_str!("../html/report/style.css"), include_str!("page/style.css")),
    scripts: &[
        include_str!("../html/report/parts.js"),
        include_str!("../html/report/flame.js"),
        include_str!("page/charts.js"),
        include_str!("page/table.js"),
        include_str!("page/kinds.js"),
        include_str!("page/compare.js"),
        include_str!("page/warmup.js"),
        include_str!("page/trend.js"),
        include_str!("page/main.js"),
    ],
};

pub(super) fn render(report: &Report) -> String {
    let rows = Vec::from_iter(&report.results);
    let verdicts = rows.iter().flat_map(|row| {
        let by_count = row.details.get("count_verdict").and_then(|verdict| verdict.as_str());
        [row.verdict.as_deref(), row.vary_verdict(), by_count]
    });
    let tone = |text| Some((text, if verdict::is_good(text)? { "good" } else { "bad" }));
    let tones = BTreeMap::from_iter(verdicts.flatten().filter_map(tone));
    // The samples are most of a result's size, and no chart shows them.
    let mut brief = report.clone();
    for metric in brief.results.iter_mut().flat_map(|row| row.metrics.values_mut()) {
        metric.samples.clear();
    }
    PAGE.render(&json!({
        "report": brief,
        "notes": notes::notes(report, &rows),
        "findings": layout::findings(report),
                "tones": tones,
        "scope": summary::scope(report, &rows).filter(|_| report.kind == Kind::Passes),
    }))
}
