//! A grid is a titled table of text, stored by column. The terminal, Markdown and HTML all draw it.

use std::collections::HashMap;
use std::hash::Hash;

use serde::Serialize;

use super::units::{quantity, three_digits};
use super::{Metric, Row};

/// A time is marked as noisy if its margin of error is more than this share of it.
pub(super) const NOISY: f64 = 0.10;
/// A row's main time is the first of these that it has.
pub(super) const TIMES: [&str; 3] = ["whole.ratio", "time.whole", "time"];
/// How many rows to show when there is one for every function.
pub(super) const MAX_FUNCTIONS: usize = 40;

#[derive(Serialize)]
pub(super) struct Grid {
    pub title: String,
    pub columns: Vec<Column>,
}

#[derive(Serialize)]
pub(super) struct Column {
    pub heading: String,
    pub numeric: bool,
    pub cells: Vec<String>,
}

impl Grid {
    pub fn without_empty_columns(mut self) -> Self {
        self.columns.retain(|column| column.cells.iter().any(|cell| !cell.is_empty()));
        self
    }

    pub fn lines(&self) -> impl Iterator<Item = impl Iterator<Item = &str>> {
        let count = self.columns.first().map_or(0, |column| column.cells.len());
        (0..count).map(|line| self.columns.iter().map(move |column| column.cells[line].as_str()))
    }
}

impl Column {
    pub fn new<T>(heading: &str, numeric: bool, lines: &[T], cell: impl Fn(&T) -> String) -> Self {
        Self { heading: heading.into(), numeric, cells: lines.iter().map(cell).collect() }
    }

    /// What `cell` makes of one metric of each row.
    pub fn of_metric(
        heading: &str,
        rows: &[&Row],
        name: &str,
        cell: impl Fn(&Metric) -> String,
    ) -> Self {
        Self::new(heading, true, rows, |row| row.metrics.get(name).map_or(String::new(), &cell))
    }

    /// The scores of one metric.
    pub fn of_scores(heading: &str, rows: &[&Row], name: &str) -> Self {
        Self::of_metric(heading, rows, name, |metric| match name {
            "time.per_node" => three_digits(metric.score),
            _ => quantity(metric.score, &metric.unit),
        })
    }

    /// Their margins of error.
    pub fn of_margins(rows: &[&Row], name: &str) -> Self {
        Self::of_metric("±", rows, name, |metric| margin(name, metric))
    }
}

/// The value of a parameter that all of `rows` have alike.
pub(super) fn shared<'a>(rows: &[&'a Row], key: &str) -> Option<&'a String> {
    let first = rows.first()?.params.get(key)?;
    rows.iter().all(|row| row.params.get(key) == Some(first)).then_some(first)
}

/// Starts a grid with a line for each of `rows`. A parameter that they all share goes into the title,
/// and any other gets a column.
pub(super) fn named(heading: &str, rows: &[&Row]) -> Grid {
    let mut keys: Vec<_> = rows.iter().flat_map(|row| row.params.keys()).collect();
    keys.sort();
    keys.dedup();
    let mut title = vec![];
    let mut columns = vec![Column::new(heading, false, rows, |row| row.name.clone())];
    for key in keys {
        match shared(rows, key) {
            Some(value) => title.push(format!("{key}: {value}")),
            None => columns.push(Column::new(key, false, rows, |row| {
                row.params.get(key).cloned().unwrap_or_default()
            })),
        }
    }
    Grid { title: title.join(", "), columns }
}

/// The rows with equal keys, in the order of each group's first.
pub(super) fn grouped<'a, K: Eq + Hash>(
    rows: &[&'a Row],
    key: impl Fn(&'a Row) -> K,
) -> Vec<Vec<&'a Row>> {
    let (mut groups, mut places) = (Vec::<Vec<&Row>>::new(), HashMap::new());
    for &row in rows {
        let place = *places.entry(key(row)).or_insert(groups.len());
        groups.resize(groups.len().max(place + 1), vec![]);
        groups[place].push(row);
    }
    groups
}

/// The cell of a `±` column.
pub(super) fn margin(name: &str, metric: &Metric) -> String {
    let Some(margin) = metric.margin().filter(|_| !metric.exact) else { return String::new() };
    // These metrics may be near zero, so their margin is shown as an amount and not as a
    // percentage.
    if matches!(name, "overhead" | "growth") || name.ends_with(".delta") || metric.score == 0.0 {
        return quantity(margin, &metric.unit);
    }
    let mark = if TIMES.contains(&name) && is_noisy(metric) { "!" } else { "" };
    match 100.0 * margin / metric.score.abs() {
        percent if percent < 9.95 => format!("{mark}{percent:.1}%"),
        percent if percent < 999.0 => format!("{mark}{percent:.0}%"),
        _ => format!("{mark}>999%"),
    }
}

pub(super) fn is_noisy(time: &Metric) -> bool {
    time.margin().is_some_and(|margin| margin > NOISY * time.score.abs())
}
