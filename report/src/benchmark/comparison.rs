//! The grids and notes of a comparison.

use super::layout::{COSTLIEST, Column, Grid, margin, named};
use super::units::{change, number, quantity};
use super::{Metric, Report, Row};

/// Which two were compared.
pub(super) fn sides(report: &Report) -> Option<String> {
    let names = report.settings.get("names")?;
    Some(format!("Old is {}, and new is {}.", names[0].as_str()?, names[1].as_str()?))
}

pub(super) fn is_of_profiles(report: &Report) -> bool {
    report.settings.get("compared").is_some_and(|compared| compared == "profile")
}

/// How to read its ratios.
pub(super) fn caveats(report: &Report) -> Option<String> {
    let note = if report.settings.get("interleaved").is_some_and(|interleaved| interleaved == true)
    {
        "A change is between neighbouring iterations, so it is steadier than new ÷ old."
    } else if is_of_profiles(report)
        && report.results.iter().any(|row| row.metrics.contains_key("samples"))
    {
        "Samples are a function's own. Their verdicts allow for the luck of sampling, but not for a noisy machine."
    } else {
        return None;
    };
    Some(note.into())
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
            0 => format!("{name}: no function changed"),
            1..=COSTLIEST => format!("{name}: the functions that changed"),
            all => format!("{name}: the {COSTLIEST} greatest changes of {all}; CSV has all"),
        };
        lines.truncate(COSTLIEST);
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
                line.0.verdict.clone().filter(|_| name == "samples").unwrap_or_default()
            }),
        ];
        Grid { title, columns }
    };
    total.metrics.keys().map(grid).collect()
}

/// A line for each row's time, and one for every other metric that surely changed.
pub(super) fn of_results(rows: &[&Row]) -> Grid {
    let (mut owners, mut lines) = (vec![], vec![]);
    for &row in rows {
        let moved = row.metrics.iter().filter(|(name, metric)| {
            let moved = metric.low > Some(1.0) || metric.high.is_some_and(|high| high < 1.0);
            !matches!(name.as_str(), "time" | "time.per_node")
                && (moved || metric.score.is_infinite() || metric.new.is_none())
        });
        lines.push((row.metrics.get_key_value("time"), row.verdict.as_deref()));
        lines.extend(moved.map(|metric| (Some(metric), None)));
        owners.resize(lines.len(), row);
    }
    let column = |heading, numeric, cell: &dyn Fn(&str, &Metric) -> Option<String>| {
        Column::new(heading, numeric, &lines, |(metric, _)| {
            metric.and_then(|(name, metric)| cell(name, metric)).unwrap_or_default()
        })
    };
    // Counts go in full, or one more byte would not show.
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
