//! Lays a comparison out as grids. The benchmark has already decided which metrics changed, and
//! this module only shows that.

use super::grid::{Column, Grid, MAX_FUNCTIONS, grouped, margin, named, shared};
use super::units::{change, number, quantity};
use super::{Metric, Report, Row, verdict};

/// A comparison of no more rows than this shows them all, changed or not.
const FEW: usize = 8;
/// The most rows that a sentence names.
const MAX_NAMED: usize = 60;

/// A sentence that names the two files or builds.
pub(super) fn sides(report: &Report) -> Option<String> {
    let names = report.settings.get("names")?;
    Some(format!("Old is {}, and new is {}.", names[0].as_str()?, names[1].as_str()?))
}

pub(super) fn is_of_profiles(report: &Report) -> bool {
    report.settings.get("compared").is_some_and(|compared| compared == "profile")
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
                line.0
                    .verdict
                    .clone()
                    .filter(|_| name == report.judged_metric())
                    .unwrap_or_default()
            }),
        ];
        Grid { title, columns }
    };
    total.metrics.keys().map(grid).collect()
}

/// The rows to list, apart from the total, from the greatest change down. The others are only named,
/// in a sentence for each verdict.
pub(super) fn changes_first(report: &Report) -> (Vec<&Row>, Vec<String>) {
    let has_changed = |row: &Row| {
        row.metrics.values().any(Metric::has_changed)
            || matches!(row.verdict.as_deref(), Some(verdict::ADDED | verdict::REMOVED))
    };
    let rows = report.results.iter().filter(|row| !row.is_total());
    let (mut listed, others): (Vec<_>, Vec<_>) =
        rows.partition(|row| has_changed(row) || report.results.len() <= FEW);
    let change = |row: &Row| {
        let time = row.metrics.get(report.judged_metric()).filter(|time| time.has_changed());
        (
            has_changed(row),
            time.map_or(0.0, |it| (it.new.unwrap_or(0.0) - it.old.unwrap_or(0.0)).abs()),
        )
    };
    listed.sort_by(|a, b| change(b).partial_cmp(&change(a)).unwrap_or(std::cmp::Ordering::Equal));
    let all = Vec::from_iter(report.results.iter().filter(|row| !row.is_total()));
    let keys =
        Vec::from_iter(report.param_names().into_iter().filter(|key| shared(&all, key).is_none()));
    let label = |row: &&Row| {
        let values =
            Vec::from_iter(keys.iter().filter_map(|&key| Some(row.params.get(key)?.as_str())));
        if values.is_empty() {
            row.name.clone()
        } else {
            format!("{} ({})", row.name, values.join(", "))
        }
    };
    let sentence = |rows: Vec<&Row>| {
        let mut names = Vec::from_iter(rows.iter().take(MAX_NAMED).map(label));
        names.extend(
            (rows.len() > MAX_NAMED)
                .then(|| format!("and {} more", number((rows.len() - MAX_NAMED) as f64))),
        );
        format!(
            "With the verdict \"{}\": {}.",
            rows[0].verdict.as_deref().unwrap_or_default(),
            names.join(", ")
        )
    };
    (listed, grouped(&others, |row| &row.verdict).into_iter().map(sentence).collect())
}

/// The sections, led by the total. It joins the only section, or else has one of its own.
pub(super) fn with_total(report: &Report, sections: Vec<Vec<&Row>>) -> Vec<Vec<Row>> {
    let mut all: Vec<Vec<Row>> =
        sections.iter().map(|rows| rows.iter().copied().cloned().collect()).collect();
    let Some(mut total) = report.results.iter().find(|row| row.is_total()).cloned() else {
        return all;
    };
    let everything = Vec::from_iter(report.results.iter().filter(|row| !row.is_total()));
    total.params = everything.first().map(|row| row.params.clone()).unwrap_or_default();
    total.params.retain(|key, _| shared(&everything, key).is_some());
    if all.len() == 1 && total.params.contains_key("input") {
        all[0].insert(0, total);
    } else {
        all.insert(0, vec![total]);
    }
    all
}

/// A line for each row's `judged` metric, and one for every other metric that changed.
pub(super) fn of_results(judged: &str, rows: &[&Row]) -> Grid {
    let (mut owners, mut lines) = (vec![], vec![]);
    for &row in rows {
        let changed = row.metrics.iter().filter(|(name, metric)| {
            ![judged, "time.per_node"].contains(&name.as_str())
                && metric.has_changed()
                && (rows.len() <= FEW || !is_secondary(row, name))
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
    // A row is named on its first line only.
    for line in (1..owners.len()).filter(|&line| std::ptr::eq(owners[line], owners[line - 1])) {
        grid.columns.iter_mut().for_each(|column| column.cells[line].clear());
    }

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

/// Whether a long table can leave a metric out, because a related one of the row shows a change.
pub(super) fn is_secondary(row: &Row, metric: &str) -> bool {
    let primary = match metric {
        "alloc.count" | "alloc.peak" => "alloc.bytes",
        "nodes.before" | "nodes.created" => "nodes.after",
        _ => return false,
    };
    !row.is_total() && row.metrics.get(primary).is_some_and(Metric::has_changed)
}
