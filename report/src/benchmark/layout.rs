//! Lays a report out as grids of text followed by notes, which the terminal and Markdown both show.

use super::grid::{Column, Grid, MAX_FUNCTIONS, margin, named, shared};
use super::notes::notes;
use super::units::{number, quantity, three_digits};
use super::{Kind, Metric, Report, Row, comparison};

/// How many functions to show that a pass helped, and as many that it hurt.
const CHANGED_MOST: usize = 5;

/// The metrics that have a column, in order, with their headings.
const COLUMNS: &[(&str, &str)] = &[
    ("time", "time"),
    ("instructions", "instructions"),
    ("growth", "growth"),
    ("time.per_node", "ns/node"),
    ("overhead", "over raw"),
    ("calls.left", "calls left"),
    ("compile.time", "compile"),
    ("code.bytes", "code"),
    ("compile.delta", "compile Δ"),
    ("run.ratio", "run ratio"),
    ("code.ratio", "code ratio"),
    ("alloc.bytes", "bytes"),
    ("alloc.count", "allocs"),
    ("alloc.peak", "peak"),
    ("nodes.before", "nodes in"),
    ("nodes.after", "out"),
];

/// The built-in metrics that have no column.
const UNSHOWN: &[&str] = &[
    "nodes.created",
    "vary.ratio",
    "vary.instructions",
    "run.with",
    "run.without",
    "compile.with",
    "instructions.with",
    "instructions.without",
    "instructions.compile",
    "instructions.ratio",
    "instructions.delta",
    "instructions.break_even",
];

pub(super) struct Layout {
    pub grids: Vec<Grid>,
    pub notes: Vec<String>,
}

impl Layout {
    pub fn of(report: &Report) -> Self {
        let (mut grids, mut texts) = (vec![], Vec::from_iter(comparison::sides(report)));
        let mut rows = Vec::from_iter(&report.results);
        let by_function = report.kind == Kind::Passes && report.param_names().contains("function");
        if by_function && rows.len() > MAX_FUNCTIONS && shared(&rows, "function").is_none() {
            let time = |row: &Row| row.score("time").unwrap_or(0.0);
            rows.sort_by(|a, b| time(b).total_cmp(&time(a)));
            let all = number(rows.len() as f64);
            texts.push(format!("The {MAX_FUNCTIONS} costliest of {all} rows; CSV has all."));
            rows.truncate(MAX_FUNCTIONS);
        }
        for section in sections(report.kind, &rows) {
            if comparison::is_of_profiles(report) {
                grids = comparison::of_profiles(report);
            } else if report.kind == Kind::Compare {
                grids.push(comparison::of_results(comparison::judged_metric(report), &section));
            } else {
                grids.push(figures(report.kind, &section));
                grids.extend(FINDINGS.iter().filter_map(|(_, grid)| grid(report.kind, &section)));
                grids.extend(other_metrics(&section));
            }
        }
        texts.extend(notes(report, &rows).into_iter().map(|note| note.text));
        Self { grids: grids.into_iter().map(Grid::without_empty_columns).collect(), notes: texts }
    }
}

type Finding = fn(Kind, &[&Row]) -> Option<Grid>;

/// The grids that only some options add, each with its heading on a page.
const FINDINGS: [(&str, Finding); 3] = [
    ("Payoff in instructions", counted_payoff),
    ("Each varied value against the first", varied),
    ("The functions that each pass helped and hurt most, in instructions", changed_functions),
];

/// The grids of [`FINDINGS`] under their headings. The HTML page shows only these, since it has
/// charts for the main figures.
pub(super) fn findings(report: &Report) -> Vec<(&'static str, Vec<Grid>)> {
    let rows = Vec::from_iter(report.results.iter().filter(|_| report.kind != Kind::Compare));
    let sections = sections(report.kind, &rows);
    let grids = |grid: Finding| sections.iter().filter_map(move |rows| grid(report.kind, rows));
    FINDINGS
        .map(|(heading, grid)| (heading, grids(grid).map(Grid::without_empty_columns).collect()))
        .into()
}

/// One grid for each input or kernel, where each has several rows.
fn sections<'a>(kind: Kind, rows: &[&'a Row]) -> Vec<Vec<&'a Row>> {
    let key = if kind == Kind::Calls { "kernel" } else { "input" };
    let mut sections: Vec<Vec<&Row>> = vec![];
    for &row in rows {
        match sections.iter_mut().find(|rows| rows[0].params.get(key) == row.params.get(key)) {
            Some(section) => section.push(row),
            None => sections.push(vec![row]),
        }
    }
    if sections.len() > 1 && sections.len() == rows.len() { vec![rows.to_vec()] } else { sections }
}

fn figures(kind: Kind, rows: &[&Row]) -> Grid {
    let heading = match kind {
        Kind::Calls => "call",
        Kind::Run => "program",
        _ => "pass",
    };
    let mut grid = named(heading, rows);
    // Some columns are dropped when function names or additional metrics need the width.
    let crowded = grid.columns.iter().any(|column| column.heading == "function")
        || rows.iter().any(|row| {
            ["growth", "instructions"].iter().any(|name| row.metrics.contains_key(*name))
        });
    for &(name, heading) in COLUMNS {
        if crowded && kind == Kind::Passes && matches!(name, "alloc.peak" | "nodes.after")
            || kind == Kind::Payoff && name == "instructions"
        {
            continue;
        }
        let column = |heading, cell: &dyn Fn(&Metric) -> String| {
            Column::new(heading, true, rows, |row| {
                row.metrics.get(name).map_or(String::new(), cell)
            })
        };
        grid.columns.push(column(heading, &|metric| match name {
            "time.per_node" => three_digits(metric.score),
            _ => quantity(metric.score, &metric.unit),
        }));
        if name != "time.per_node" {
            grid.columns.push(column("±", &|metric| margin(name, metric)));
        }
    }
    let verdict = |row: &&Row| row.verdict.clone().unwrap_or_default();
    grid.columns.push(Column::new("verdict", false, rows, verdict));
    grid
}

/// The grid for a payoff in instructions, which is separate from the one for time.
fn counted_payoff(_: Kind, rows: &[&Row]) -> Option<Grid> {
    rows.first()?.metrics.get("instructions.ratio")?;
    let mut grid = named("in instructions", rows);
    let column = |heading, metric, show: fn(f64) -> String| {
        Column::new(heading, true, rows, |row| row.score(metric).map_or(String::new(), show))
    };
    let runs = |runs| if runs <= 1.0 { "at once".into() } else { format!("{} runs", number(runs)) };
    grid.columns.extend([
        column("own", "instructions", number),
        column("compile Δ", "instructions.delta", number),
        column("run ratio", "instructions.ratio", |ratio| format!("{ratio:.4}")),
        column("break-even", "instructions.break_even", runs),
    ]);
    Some(grid)
}

/// The grid that compares each value of `--vary` with the first.
fn varied(kind: Kind, rows: &[&Row]) -> Option<Grid> {
    let is_compared = |row: &&Row| {
        ["vary.ratio", "vary.instructions"].iter().any(|name| row.metrics.contains_key(*name))
    };
    let compared: Vec<_> = rows.iter().copied().filter(is_compared).collect();
    // The parameters that tell the rows apart are those of all rows, the first values' included.
    let mut grid =
        named(if kind == Kind::Payoff { "run ÷ the first" } else { "÷ the first" }, rows);
    for column in &mut grid.columns {
        let mut keep = rows.iter().map(is_compared);
        column.cells.retain(|_| keep.next() == Some(true));
    }
    let column = |heading, name, show: &dyn Fn(&Metric) -> String| {
        Column::new(heading, true, &compared, |row| {
            row.metrics.get(name).map_or(String::new(), show)
        })
    };
    let interval = |ratio: &Metric| {
        ratio
            .low
            .zip(ratio.high)
            .map_or(String::new(), |(low, high)| format!("{low:.3} to {high:.3}"))
    };
    let verdict = |row: &&Row| row.vary_verdict().unwrap_or_default().into();
    grid.columns.extend([
        column("time", "vary.ratio", &|ratio| format!("{:.3}", ratio.score)),
        column("interval", "vary.ratio", &interval),
        column("instructions", "vary.instructions", &|ratio| format!("{:.4}", ratio.score)),
        Column::new("verdict", false, &compared, verdict),
    ]);
    (!compared.is_empty()).then_some(grid)
}

/// The functions that each pass helped and hurt most.
fn changed_functions(_: Kind, rows: &[&Row]) -> Option<Grid> {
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

/// What other profilers measured, a line for each.
fn other_metrics(rows: &[&Row]) -> Option<Grid> {
    let known = |name: &str| UNSHOWN.contains(&name) || COLUMNS.iter().any(|own| own.0 == name);
    let (rows, metrics): (Vec<&Row>, Vec<_>) = rows
        .iter()
        .flat_map(|&row| row.metrics.iter().map(move |metric| (row, metric)))
        .filter(|(_, (name, _))| !known(name))
        .unzip();
    let mut grid = named("name", &rows);
    grid.columns.extend([
        Column::new("metric", false, &metrics, |(name, _)| name.to_string()),
        Column::new("score", true, &metrics, |(_, metric)| number(metric.score)),
        Column::new("±", true, &metrics, |(name, metric)| margin(name, metric)),
        Column::new("unit", false, &metrics, |(_, metric)| metric.unit.clone()),
    ]);
    (!rows.is_empty()).then_some(grid)
}
