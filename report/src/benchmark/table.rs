//! Renders a report as plain-text tables, for a terminal.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};

use super::Report;
use super::grid::Grid;
use super::layout::Layout;
use crate::printable;

const WIDTH: u16 = 100;

pub(super) fn render(report: &Report) -> String {
    let Layout { grids, notes } = Layout::of(report);
    let mut parts: Vec<_> = grids.iter().map(grid).collect();
    if !notes.is_empty() {
        parts.push(notes.iter().map(|note| wrapped(note)).collect());
    }
    parts.join("\n")
}

fn grid(grid: &Grid) -> String {
    let mut table = bare_table();
    table.set_header(grid.columns.iter().map(|column| printable(&column.heading)));
    table.add_rows(grid.lines().map(|line| line.map(printable)));
    for (place, (shown, column)) in table.column_iter_mut().zip(&grid.columns).enumerate() {
        let gap = if column.heading == "±" { 1 } else { 2 };
        shown.set_padding((if place == 0 { 0 } else { gap }, 0));
        // Only names wrap.
        if column.numeric {
            shown.set_cell_alignment(CellAlignment::Right);
            shown.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    let title = if grid.title.is_empty() { String::new() } else { wrapped(&grid.title) };
    title + &table.trim_fmt() + "\n"
}

fn wrapped(text: &str) -> String {
    let mut table = bare_table();
    table.add_row([printable(text)]);
    for column in table.column_iter_mut() {
        column.set_padding((0, 0));
    }
    table.trim_fmt() + "\n"
}

fn bare_table() -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH);
    table
}
