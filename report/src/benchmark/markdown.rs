//! Renders a report as Markdown tables, for a pull request.

use super::Report;
use super::grid::Grid;
use super::layout::Layout;
use crate::printable;

pub(super) fn render(report: &Report) -> String {
    let Layout { grids, notes } = Layout::of(report);
    let notes = notes.iter().map(|note| escaped(note) + "\n");
    grids.iter().map(grid).chain(notes).collect::<Vec<_>>().join("\n")
}

fn grid(grid: &Grid) -> String {
    let mut text = match grid.title.as_str() {
        "" => String::new(),
        title => format!("**{}**\n\n", escaped(title.trim_end())),
    };
    text += &line(grid.columns.iter().map(|column| column.heading.as_str()));
    text += &line(grid.columns.iter().map(|column| if column.numeric { "--:" } else { ":--" }));
    text.extend(grid.lines().map(line));
    text
}

fn line<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    // Markdown drops the spaces that indent a cell.
    let cell = |text: &str| {
        let rest = text.trim_start_matches(' ');
        "&nbsp;".repeat(text.len() - rest.len()) + &escaped(rest)
    };
    format!("| {} |\n", cells.map(cell).collect::<Vec<_>>().join(" | "))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
