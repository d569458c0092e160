//! The trend of each row over a series of results. Each result is compared with the one before it, and a
//! significant change between the two is a *step*.

use std::collections::HashMap;

use serde_json::json;
use tare_report::{Kind, Metric, Params, Report, Row, verdict};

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
    let latest = compare(last, last, &[], Pairing::Independent)?;
    let (overall, remaining) = (by_key(&overall), by_key(&latest));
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
        let (old, is_last) = (&results[index.saturating_sub(1)].1, index + 1 == results.len());
        let against = |old, limits| {
            compare(old, new, limits, Pairing::Independent)
                .map_err(|error| Error::Refused(format!("{file}: {error}")))
        };
        let mut step = against(old, &[])?;
        if is_last {
            let gated = against(old, limits)?;
            (report.gate, step.warnings) = (gated.gate, gated.warnings);
        }
        let new_warnings = step
            .warnings
            .iter()
            .filter(|it| !report.warnings.iter().any(|known| known.ends_with(*it)));
        report
            .warnings
            .extend(Vec::from_iter(new_warnings.map(|warning| format!("{file}: {warning}"))));
        let steps = by_key(&step);
        // The figures come from the result alone, so that they do not depend on its neighbours.
        for own in &against(new, &[])?.results {
            let key = (&own.name, &own.params);
            let verdict = match overall.get(&key) {
                _ if !remaining.contains_key(&key) => Some(verdict::REMOVED.into()),
                Some(row) if is_last => row.verdict.clone(),
                _ => None,
            };
            let step = steps.get(&key).copied().filter(|_| index > 0);
            report.results.extend(point(own, step, index, verdict));
        }
    }
    Ok(report)
}

fn by_key(report: &Report) -> HashMap<(&String, &Params), &Row> {
    report.results.iter().map(|row| ((&row.name, &row.params), row)).collect()
}

/// `own` is a row compared with itself, and `step` the same row compared with the result before.
fn point(own: &Row, step: Option<&Row>, index: usize, verdict: Option<String>) -> Option<Row> {
    let figure = |(name, ratio): (&String, &Metric)| {
        let figure = Metric::estimate(ratio.compared_unit.clone()?, ratio.new?, None, vec![]);
        let change =
            step.and_then(|step| step.metrics.get(name)).and_then(|it| it.old.and(it.change));
        Some((name.clone(), Metric { exact: ratio.exact, change, ..figure }))
    };
    let metrics = own.metrics.iter().filter_map(figure).collect();
    let mut row = Row { metrics, verdict, ..own.clone() };
    row.params.insert("result".into(), (index + 1).to_string());
    (!row.metrics.is_empty()).then_some(row)
}
