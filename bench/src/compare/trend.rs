//! The trend of each row over a series of results. Each result is compared with the one before it, and a
//! significant change between the two is a *step*.

use std::collections::HashMap;

use serde_json::json;
use tare_report::{Kind, Metric, Report, Row};

use super::{Limit, Pairing, compare};
use crate::Error;

/// The trend over `results`, each with the name of its file, from the oldest to the newest.
///
/// It has a row for each row of each result, with that result's number as the parameter `result`. A
/// metric's `change` tells whether it is a step. The last result's verdicts compare it with the first, which
/// shows a drift that has no steps. The `limits` judge the last result against the one before it.
pub fn trend(results: &[(String, Report)], limits: &[Limit]) -> Result<Report, Error> {
    let (first, last) = (&results[0].1, &results[results.len() - 1].1);
    let overall = compare(first, last, &[], Pairing::Independent)?;
    let mut report = Report::new(Kind::Trend);
    report.machine = last.machine.clone();
    let origins = results.iter().map(|(file, it)| json!({"file": file, "origin": it.origin}));
    report.settings.insert("results".into(), origins.collect());
    report.settings.insert("compared".into(), json!(last.kind));
    report.settings.insert("judged".into(), last.judged_metric().into());
    let dates = results.iter().filter_map(|(_, it)| it.origin.as_ref()).map(|origin| &origin.date);
    if !dates.is_sorted() {
        report.warnings.push(
            "the files are shown in the order given, which is not that of their dates".into(),
        );
    }
    for (index, (file, new)) in results.iter().enumerate() {
        let limits = if index + 1 == results.len() { limits } else { &[] };
        let step = compare(&results[index.saturating_sub(1)].1, new, limits, Pairing::Independent)
            .map_err(|error| Error::Refused(format!("{file}: {error}")))?;
        let new_warnings = step
            .warnings
            .iter()
            .filter(|it| !report.warnings.iter().any(|known| known.ends_with(*it)));
        report
            .warnings
            .extend(Vec::from_iter(new_warnings.map(|warning| format!("{file}: {warning}"))));
        let verdicts: HashMap<_, _> =
            (overall.results.iter().filter(|_| index + 1 == results.len()))
                .map(|row| ((&row.name, &row.params), &row.verdict))
                .collect();
        for row in &step.results {
            let verdict = verdicts.get(&(&row.name, &row.params)).and_then(|&it| it.clone());
            report.results.extend(point(row, index, verdict));
        }
        report.gate = step.gate;
    }
    Ok(report)
}

/// The new side of a compared row, unless the row was removed.
fn point(compared: &Row, index: usize, verdict: Option<String>) -> Option<Row> {
    let figure = |(name, ratio): (&String, &Metric)| {
        let figure = Metric::estimate(ratio.compared_unit.clone()?, ratio.new?, None, vec![]);
        let change = ratio.old.and(ratio.change).filter(|_| index > 0);
        Some((name.clone(), Metric { exact: ratio.exact, change, ..figure }))
    };
    let metrics = compared.metrics.iter().filter_map(figure).collect();
    let mut row = Row { metrics, verdict, ..compared.clone() };
    row.params.insert("result".into(), (index + 1).to_string());
    (!row.metrics.is_empty()).then_some(row)
}
