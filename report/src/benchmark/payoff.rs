//! The grids that only a payoff has.

use super::grid::{Column, Grid, named};
use super::units::number;
use super::{Kind, Row};

/// How many functions to show that a pass helped, and as many that it hurt.
const CHANGED_MOST: usize = 5;

/// The parts of a whole run that have a column of differences, beside compiling.
const PARTS: [&str; 3] = ["baseline", "optimized", "collector"];

/// The main grid, if the rows are of whole runs.
pub(super) fn of_whole_runs(rows: &[&Row]) -> Option<Grid> {
    rows.first()?.metrics.get("whole.ratio")?;
    let mut grid = named("pass", rows);
    grid.columns.extend([
        Column::of_scores("time", rows, "time"),
        Column::of_scores("whole ratio", rows, "whole.ratio"),
        Column::of_margins(rows, "whole.ratio"),
        Column::new("verdict", false, rows, |row| row.verdict.clone().unwrap_or_default()),
        Column::of_scores("code ratio", rows, "code.ratio"),
    ]);
    Some(grid)
}

/// What each pass adds to each part of a whole run.
pub(super) fn differences(_: Kind, rows: &[&Row]) -> Option<Grid> {
    rows.first()?.metrics.get("whole.ratio")?;
    let mut grid = named("with − without", rows);
    grid.columns.push(Column::of_scores("compile Δ", rows, "compile.delta"));
    grid.columns.push(Column::of_margins(rows, "compile.delta"));
    for part in PARTS {
        let name = format!("{part}.delta");
        if rows.iter().any(|row| row.score(&name).is_some_and(|delta| delta != 0.0)) {
            grid.columns.push(Column::of_scores(&format!("{part} Δ"), rows, &name));
            grid.columns.push(Column::of_margins(rows, &name));
        }
    }
    Some(grid)
}

/// The grid for a payoff in instructions, which is separate from the one for time.
pub(super) fn counted(_: Kind, rows: &[&Row]) -> Option<Grid> {
    let is_whole = rows.first()?.metrics.contains_key("instructions.whole.ratio");
    rows[0].metrics.get("instructions.ratio")?;
    let mut grid = named("in instructions", rows);
    let column = |heading, metric, show: fn(f64) -> String| {
        Column::of_metric(heading, rows, metric, |metric| show(metric.score))
    };
    let runs = |runs| if runs <= 1.0 { "at once".into() } else { format!("{} runs", number(runs)) };
    let verdict = |row: &&Row| Some(row.details.get("count_verdict")?.as_str()?.to_string());
    grid.columns.extend([
        column("own", "instructions", number),
        column("compile Δ", "instructions.delta", number),
        column("run ratio", "instructions.ratio", |ratio| format!("{ratio:.4}")),
        match is_whole {
            true => {
                column("whole ratio", "instructions.whole.ratio", |ratio| format!("{ratio:.4}"))
            }
            false => column("break-even", "instructions.break_even", runs),
        },
        Column::new("verdict", false, rows, |row| verdict(row).unwrap_or_default()),
    ]);
    Some(grid)
}

/// The functions that each pass helped and hurt most.
pub(super) fn changed_functions(_: Kind, rows: &[&Row]) -> Option<Grid> {
    let (mut owners, mut lines) = (vec![], vec![]);
    for &row in rows {
        let all = row.details.get("functions").and_then(|all| all.as_array()).into_iter().flatten();
        let all: Vec<_> = all
            .filter_map(|it| {
                Some((it["name"].as_str()?, it["with"].as_f64()?, it["without"].as_f64()?))
            })
            .collect();
        lines.extend(all.iter().take(CHANGED_MOST).filter(|(_, with, without)| with < without));
        lines.extend(
            all.iter().rev().take(CHANGED_MOST).filter(|(_, with, without)| with > without),
        );
        owners.resize(lines.len(), row);
    }
    let mut grid = named("pass", &owners);
    grid.columns.extend([
        Column::new("function", false, &lines, |&(name, ..): &(&str, f64, f64)| name.into()),
        Column::new("with it", true, &lines, |line| number(line.1)),
        Column::new("without", true, &lines, |line| number(line.2)),
        Column::new("saved", true, &lines, |line| number(line.2 - line.1)),
    ]);
    (!lines.is_empty()).then_some(grid)
}
