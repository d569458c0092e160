//! Lays out a trend: the results that it is made of, and a line for each row over all of them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::comparison::is_secondary;
use super::grid::{Column, Grid, grouped, named};
use super::units::{change, number, quantity};
use super::{Change, Metric, Report, Row};

/// The parameter that gives the number of a row's result, from 1.
const RESULT: &str = "result";

/// One metric of one row, over the results that have it.
struct Series<'a> {
    metric: &'a str,
    points: Vec<(usize, &'a Metric)>,
    verdict: Option<&'a str>,
}

/// The trends, with the total first and then the rows that have a step, and the list of results. A
/// metric other than the judged one gets a line only if it has a step.
pub(super) fn grids(report: &Report) -> Vec<Grid> {
    let results =
        report.settings.get("results").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let others = |row: &'_ Row| {
        Vec::from_iter(row.params.clone().into_iter().filter(|(key, _)| key != RESULT))
    };
    let mut rows = grouped(&Vec::from_iter(&report.results), |row| (&row.name, others(row)));
    let has_step =
        |rows: &[&Row]| rows.iter().flat_map(|row| row.metrics.values()).any(Metric::has_changed);
    rows.sort_by_key(|rows| (!rows[0].is_total(), !has_step(rows)));

    let (mut owners, mut lines, judged) = (vec![], vec![], report.judged_metric());
    let inputs =
        BTreeSet::from_iter(report.results.iter().filter_map(|row| row.params.get("input")));
    for rows in &rows {
        let stepped = rows.iter().flat_map(|&row| {
            row.metrics.iter().filter(|(name, it)| it.has_changed() && !is_secondary(row, name))
        });

        let mut stepped = BTreeSet::from_iter(stepped.map(|(name, _)| name.as_str()));
        stepped.retain(|&name| name != judged && name != "time.per_node");
        for metric in [judged].into_iter().chain(stepped) {
            let point = |row: &&'_ Row| row.params.get(RESULT)?.parse().ok();
            let points =
                rows.iter().filter_map(|row| Some((point(row)?, row.metrics.get(metric)?)));
            let verdict = rows[rows.len() - 1].verdict.as_deref().filter(|_| metric == judged);
            let series = Series { metric, points: points.collect(), verdict };
            lines.extend((!series.points.is_empty()).then_some(series));
        }
        let mut params = others(rows[0]);
        params.retain(|(key, _)| key != "input" || inputs.len() > 1);
        owners.resize(lines.len(), Row::new(&rows[0].name, params.into_iter().collect()));
    }
    let mut trends = named("name", &Vec::from_iter(&owners));
    for line in (1..owners.len()).filter(|&line| owners[line] == owners[line - 1]) {
        trends.columns.iter_mut().for_each(|column| column.cells[line].clear());
    }
    let figure =
        |it: &Metric| if it.exact { number(it.score) } else { quantity(it.score, &it.unit) };
    trends.columns.extend([
        Column::new("metric", false, &lines, |line| line.metric.into()),
        Column::new("first", true, &lines, |line| figure(line.points[0].1)),
        Column::new("trend", false, &lines, |line| line.sparkline(results.len())),
        Column::new("last", true, &lines, |line| figure(line.points[line.points.len() - 1].1)),
        Column::new("verdict", false, &lines, |line| line.verdict.unwrap_or_default().into()),
        Column::new("steps", false, &lines, Series::steps),
    ]);
    vec![trends, of_results(results)]
}

/// Each result's number, and where it came from.
fn of_results(results: &[Value]) -> Grid {
    let lines = Vec::from_iter((1..).zip(results));
    let origin = |field: &str, length: usize| {
        Column::new(field, false, &lines, |(_, result): &(u32, &Value)| {
            let text = result["origin"][field].as_str().unwrap_or_default();
            let is_dirty = field == "commit" && text.ends_with("-dirty");
            text.chars().take(length).collect::<String>() + if is_dirty { "-dirty" } else { "" }
        })
    };
    let columns = vec![
        Column::new(RESULT, true, &lines, |(number, _)| number.to_string()),
        origin("label", usize::MAX),
        origin("date", usize::MAX),
        origin("commit", 10),
        Column::new("file", false, &lines, |(_, it)| {
            it["file"].as_str().unwrap_or_default().into()
        }),
    ];
    Grid { title: String::new(), columns }
}

impl Series<'_> {
    /// A character for each result, whose height is its share of the greatest.
    fn sparkline(&self, results: usize) -> String {
        let most = self.points.iter().map(|(_, it)| it.score).fold(f64::MIN_POSITIVE, f64::max);
        let glyph = |result| match self.points.iter().find(|(number, _)| *number == result) {
            Some((_, it)) => ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
                [((it.score / most * 7.0).round() as usize).min(7)],
            None => '·',
        };
        (1..=results).map(glyph).collect()
    }

    fn steps(&self) -> String {
        let steps = self.points.windows(2).filter(|pair| pair[1].1.has_changed()).map(|pair| {
            let ((_, old), (number, new)) = (pair[0], pair[1]);
            let mark = if new.change == Some(Change::Rose) { '▲' } else { '▼' };
            format!("{mark} {} at {number}", change(new.score / old.score))
        });
        Vec::from_iter(steps).join(", ")
    }
}
