//! Lays out a result of `bench passes` that has been summed up by pass, and says what it covers.

use serde_json::Value;

use super::grid::{Column, Grid, grouped, named};
use super::units::{bar, number};
use super::{Report, Row};

const BAR_WIDTH: usize = 10;

/// Whether the rows are a summary's, which have their depth in an outline.
pub(super) fn is_summary(rows: &[&Row]) -> bool {
    rows.iter().any(|row| row.details.contains_key("depth"))
}

/// The grid of one variant.
pub(super) fn grid(rows: &[&Row]) -> Grid {
    let mut grid = named("pass", rows);
    for (name, row) in grid.columns[0].cells.iter_mut().zip(rows) {
        let depth = row.details.get("depth").and_then(Value::as_u64).unwrap_or(0);
        name.insert_str(0, &"  ".repeat(depth.min(2) as usize));
    }
    let share = |row: &&Row| row.score("share").filter(|_| row.name != Row::TOTAL);
    let is_counted = rows.iter().any(|row| row.metrics.contains_key("instructions"));
    grid.columns.extend([
        Column::of_scores("time", rows, "time"),
        Column::of_margins(rows, "time"),
        Column::of_scores("share", rows, "share"),
        Column::new("", false, rows, |row| {
            share(row).map_or(String::new(), |it| bar(it, BAR_WIDTH))
        }),
        match is_counted {
            true => Column::of_scores("instructions", rows, "instructions"),
            false => Column::of_scores("ns/node", rows, "time.per_node"),
        },
        Column::of_scores("bytes", rows, "alloc.bytes"),
        Column::of_scores("allocs", rows, "alloc.count"),
        Column::of_scores("nodes in", rows, "nodes.before"),
    ]);
    grid.columns.extend((!is_counted).then(|| Column::of_scores("out", rows, "nodes.after")));
    grid
}

/// Which compile the rows of one input are of. Generated graphs are of none.
pub(super) fn scope(report: &Report, rows: &[&Row]) -> Option<String> {
    let setting = |key| report.settings.get(key).unwrap_or(&Value::Null);
    if !setting("sizes").is_null() {
        return None;
    }
    let is_chosen = setting("functions").as_array().is_some_and(|patterns| !patterns.is_empty());
    if setting("run").is_null() {
        let options = setting("options");
        let variants = options.as_object().into_iter().flat_map(|variants| variants.values());
        let has_profile = variants.chain([options]).any(|options| options["profile"].is_string());
        return Some(format!(
            "{}, without feedback{}",
            if is_chosen { "the chosen functions" } else { "the whole module" },
            if has_profile { " other than --profile-use" } else { "" }
        ));
    }
    // Rows of several variants are of several runs, which have no counts in common.
    let is_one_run = grouped(rows, |row| &row.params).len() == 1;
    let compiles = |name: &str| match Vec::from_iter(rows.iter().filter(|row| row.name == name))[..]
    {
        [row] if is_one_run => row.score("compiles").map(number),
        _ => None,
    };
    let counts = [("frontend", "optimizing"), ("baseline", "baseline")]
        .map(|(row, kind)| Some(format!("{} {kind}", compiles(row)?)));
    let counts = Vec::from_iter(counts.into_iter().flatten()).join(" and ");
    Some(format!(
        "the {counts}{}compiles of its run{}",
        if counts.is_empty() { "" } else { " " },
        if is_chosen { ", of the chosen functions" } else { "" }
    ))
}
