//! Renders a report as plain-text tables, for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use super::Report;
use super::grid::{Column, Grid};
use super::layout::Layout;
use crate::printable;

const WIDTH: usize = 100;
const LONG_NAME: usize = 40;

pub(super) fn render(report: &Report) -> String {
    let Layout { grids, notes } = Layout::of(report);
    let mut parts: Vec<_> = grids.iter().map(grid).collect();
    if !notes.is_empty() {
        parts.push(notes.iter().map(|note| wrapped(note)).collect());
    }
    parts.join("\n")
}

/// Names are never broken. A column of long ones comes last, where it pushes no figure off the screen.
fn grid(grid: &Grid) -> String {
    let is_long =
        |column: &&Column| column.cells.iter().any(|cell| cell.chars().count() > LONG_NAME);
    let mut columns = Vec::from_iter(&grid.columns);
    columns.sort_by_key(is_long);
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(columns.iter().map(|column| printable(&column.heading)));
    let lines = 0..columns.first().map_or(0, |column| column.cells.len());
    table.add_rows(
        lines.map(|line| columns.iter().map(move |column| printable(&column.cells[line]))),
    );
    for (place, (shown, column)) in table.column_iter_mut().zip(&columns).enumerate() {
        let gap = if ["±", ""].contains(&&*column.heading) { 1 } else { 2 };
        shown.set_padding((if place == 0 { 0 } else { gap }, 0));
        if column.numeric {
            shown.set_cell_alignment(CellAlignment::Right);
        }
    }
    let title = if grid.title.is_empty() { String::new() } else { wrapped(&grid.title) };
    title + &table.trim_fmt() + "\n"
}

/// Breaks lines only at spaces, so a long name stays whole.
fn wrapped(text: &str) -> String {
    let options = textwrap::Options::new(WIDTH).break_words(false);
    textwrap::fill(&printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
        + "\n"
}
