//! Lays a comparison out as grids. The benchmark has already decided which metrics changed, and
//! this module only shows that.

use super::grid::{Column, Grid, MAX_FUNCTIONS, margin, named};
use super::units::{change, number, quantity};
use super::{Metric, Report, Row};

/// A sentence that names the two files or builds.
pub(super) fn sides(report: &Report) -> Option<String> {
    let names = report.settings.get("names")?;
    Some(format!("Old is {}, and new is {}.", names[0].as_str()?, names[1].as_str()?))
}

pub(super) fn is_of_profiles(report: &Report) -> bool {
    report.settings.get("compared").is_some_and(|compared| compared == "profile")
}

/// The metric that the rows' verdicts are about.
pub(super) fn judged_metric(report: &Report) -> &str {
    report.settings.get("judged").and_then(|name| name.as_str()).unwrap_or_default()
}

/// For each metric of two profiles, the functions that gained and lost most, and the total.
pub(super) fn of_profiles<'a>(report: &'a Report) -> Vec<Grid> {
    let Some((total, functions)) = report.results.split_last() else { return Vec::new() };
    let grid = |name: &String| {
        let line = |row: &'a Row| {
            let metric = row.metrics.get(name)?;
            Some((row, metric.old?, metric.new?, metric.score))
        };
        let mut lines: Vec<_> =
            functions.iter().filter_map(line).filter(|line| line.1 != line.2).collect();
        lines.sort_by(|a, b| (b.2 - b.1).abs().total_cmp(&(a.2 - a.1).abs()));
        let title = match lines.len() {
            0 => format!("{name}: no function's count differs"),
            1..=MAX_FUNCTIONS => format!("{name}: the functions whose counts differ"),
            all => {
                format!("{name}: the {MAX_FUNCTIONS} greatest differences of {all}; CSV has all")
            }
        };
        lines.truncate(MAX_FUNCTIONS);
        lines.extend(line(total));
        let columns = vec![
            Column::new("function", false, &lines, |line| line.0.name.clone()),
            Column::new("old", true, &lines, |line| number(line.1)),
            Column::new("new", true, &lines, |line| number(line.2)),
            Column::new("Δ", true, &lines, |line| {
                format!("{}{}", if line.2 > line.1 { "+" } else { "" }, number(line.2 - line.1))
            }),
            Column::new("change", true, &lines, |line| change(line.3)),
            Column::new("verdict", false, &lines, |line| {
                line.0.verdict.clone().filter(|_| name == judged_metric(report)).unwrap_or_default()
            }),
        ];
        Grid { title, columns }
    };
    total.metrics.keys().map(grid).collect()
}

/// A line for each row's `judged` metric, and one for every other metric that changed.
pub(super) fn of_results(judged: &str, rows: &[&Row]) -> Grid {
    let (mut owners, mut lines) = (vec![], vec![]);
    for &row in rows {
        let changed = row.metrics.iter().filter(|(name, metric)| {
            ![judged, "time.per_node"].contains(&name.as_str()) && metric.has_changed()
        });
        lines.push((row.metrics.get_key_value(judged), row.verdict.as_deref()));
        lines.extend(changed.map(|metric| (Some(metric), None)));
        owners.resize(lines.len(), row);
    }
    let column = |heading, numeric, cell: &dyn Fn(&str, &Metric) -> Option<String>| {
        Column::new(heading, numeric, &lines, |(metric, _)| {
            metric.and_then(|(name, metric)| cell(name, metric)).unwrap_or_default()
        })
    };
    // Exact counts are not rounded, or a change of one byte would not show.
    let side = |metric: &Metric, value: f64| match &metric.compared_unit {
        Some(unit) if !metric.exact => quantity(value, unit),
        _ => number(value),
    };
    let mut grid = named("name", &owners);
    grid.columns.extend([
        column("metric", false, &|name, _| Some(name.into())),
        column("old", true, &|_, metric| Some(side(metric, metric.old?))),
        column("new", true, &|_, metric| Some(side(metric, metric.new?))),
        column("change", true, &|_, metric| {
            metric.old.and(metric.new).map(|_| change(metric.score))
        }),
        column("±", true, &|name, metric| Some(margin(name, metric))),
        Column::new("verdict", false, &lines, |line| line.1.unwrap_or_default().into()),
    ]);
    grid
}
