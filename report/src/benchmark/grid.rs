//! A grid is a titled table of text, stored by column. The terminal, Markdown and HTML all draw it.

use serde::Serialize;

use super::units::quantity;
use super::{Metric, Row};

/// A time is marked as noisy if its margin of error is more than this share of it.
pub(super) const NOISY: f64 = 0.10;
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

/// The cell of a `±` column.
pub(super) fn margin(name: &str, metric: &Metric) -> String {
    let Some(margin) = metric.margin().filter(|_| !metric.exact) else { return String::new() };
    // These metrics may be near zero, so their margin is shown as an amount and not as a
    // percentage.
    if matches!(name, "overhead" | "growth" | "compile.delta") || metric.score == 0.0 {
        return quantity(margin, &metric.unit);
    }
    let mark = if name == "time" && is_noisy(metric) { "!" } else { "" };
    match 100.0 * margin / metric.score.abs() {
        percent if percent < 9.95 => format!("{mark}{percent:.1}%"),
        percent if percent < 999.0 => format!("{mark}{percent:.0}%"),
        _ => format!("{mark}>999%"),
    }
}

pub(super) fn is_noisy(time: &Metric) -> bool {
    time.margin().is_some_and(|margin| margin > NOISY * time.score.abs())
}
