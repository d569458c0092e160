//! Lays a report out as grids of text followed by notes, which the terminal and Markdown both show.

use super::grid::{Column, Grid, MAX_FUNCTIONS, grouped, margin, named, shared};
use super::notes::notes;
use super::units::{number, quantity, share};
use super::warmup::PARTS;
use super::{Kind, Metric, Report, Row, comparison, payoff, summary, trend, warmup};

/// The metrics that have a column, in order, with their headings.
const COLUMNS: &[(&str, &str)] = &[
    ("time.whole", "whole"),
    ("instructions.whole", "instructions"),
    ("time", "time"),
    ("instructions", "instructions"),
    ("growth", "growth"),
    ("time.per_node", "ns/node"),
    ("overhead", "over raw"),
    ("calls.left", "calls left"),
    ("time.to_warm", "warm after"),
    ("stall.time", "stalled"),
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

/// The built-in metrics that have no column here, by their names or by how those begin.
const UNSHOWN: &[&str] = &["nodes.created", "compiles", "share", "compile.with"];
const UNSHOWN_PREFIXES: &[&str] =
    &["vary.", "run.", "whole.", "time.", "instructions.", "stall.", "unpaid."];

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
        match report.kind {
            Kind::Compare if comparison::is_of_profiles(report) => {
                grids = comparison::of_profiles(report)
            }
            Kind::Compare => {
                let (changed, unlisted) = comparison::changes_first(report);
                let sections = comparison::with_total(report, sections(report.kind, &changed));
                let grid = |rows: &Vec<Row>| {
                    comparison::of_results(report.judged_metric(), &Vec::from_iter(rows))
                };
                grids.extend(sections.iter().map(grid));
                texts.splice(..0, unlisted);
            }
            Kind::Trend => grids = trend::grids(report),
            _ => grids.extend(
                sections(report.kind, &rows).iter().flat_map(|rows| of_section(report, rows)),
            ),
        }
        texts.extend(notes(report, &rows).into_iter().map(|note| note.text));
        Self { grids: grids.into_iter().map(Grid::without_empty_columns).collect(), notes: texts }
    }
}

/// The grids of the rows of one input or kernel.
fn of_section(report: &Report, rows: &[&Row]) -> Vec<Grid> {
    let with_scope = |rows: &[&Row], mut grid: Grid| {
        if let Some(scope) = summary::scope(report, rows).filter(|_| report.kind == Kind::Passes) {
            let title = &grid.title;
            grid.title = if title.is_empty() { scope } else { format!("{title} ({scope})") };
        }
        grid
    };
    let mut grids = if summary::is_summary(rows) {
        let variants = grouped(rows, |row| &row.params);
        variants.iter().map(|rows| with_scope(rows, summary::grid(rows))).collect()
    } else {
        let grid = payoff::of_whole_runs(rows).unwrap_or_else(|| figures(report.kind, rows));
        vec![with_scope(rows, grid)]
    };
    grids.extend(FINDINGS.iter().filter_map(|(_, grid)| grid(report.kind, rows)));
    grids.extend(rows.iter().flat_map(|row| warmup::grids(row)));
    grids.extend(other_metrics(rows));
    grids
}

type Finding = fn(Kind, &[&Row]) -> Option<Grid>;

/// The grids that only some options add, each with its heading on a page.
const FINDINGS: [(&str, Finding); 5] = [
    ("What each pass adds to each part of the run", payoff::differences),
    ("Payoff in instructions", payoff::counted),
    ("Where the whole run goes", split),
    ("Each varied value against the first", varied),
    (
        "The functions that each pass helped and hurt most, in instructions",
        payoff::changed_functions,
    ),
];

/// The grids of [`FINDINGS`] under their headings. The HTML page shows only these, since it has
/// charts for the main figures.
pub(super) fn findings(report: &Report) -> Vec<(&'static str, Vec<Grid>)> {
    let rows = Vec::from_iter(
        report.results.iter().filter(|_| !matches!(report.kind, Kind::Compare | Kind::Trend)),
    );
    let sections = sections(report.kind, &rows);
    let grids = |grid: Finding| sections.iter().filter_map(move |rows| grid(report.kind, rows));
    FINDINGS
        .map(|(heading, grid)| (heading, grids(grid).map(Grid::without_empty_columns).collect()))
        .into()
}

/// One grid for each input or kernel, where each has several rows.
fn sections<'a>(kind: Kind, rows: &[&'a Row]) -> Vec<Vec<&'a Row>> {
    let key = if kind == Kind::Calls { "kernel" } else { "input" };
    let sections = grouped(rows, |row| row.params.get(key));
    if sections.len() > 1 && sections.len() == rows.len() { vec![rows.to_vec()] } else { sections }
}

fn figures(kind: Kind, rows: &[&Row]) -> Grid {
    let heading = match kind {
        Kind::Calls => "call",
        Kind::Run | Kind::Warmup => "program",
        _ => "pass",
    };
    let mut grid = named(heading, rows);
    // Some columns are dropped when function names or additional metrics need the width.
    let crowded = grid.columns.iter().any(|column| column.heading == "function")
        || rows.iter().any(|row| {
            ["growth", "instructions"].iter().any(|name| row.metrics.contains_key(*name))
        });
    let is_whole = rows.iter().any(|row| row.metrics.contains_key("time.whole"));
    for &(name, heading) in COLUMNS {
        if crowded && kind == Kind::Passes && matches!(name, "alloc.peak" | "nodes.after")
            || kind == Kind::Payoff && name == "instructions"
            || kind == Kind::Warmup && name == "code.bytes"
            || is_whole && matches!(name, "time" | "instructions")
        {
            continue;
        }
        grid.columns.push(Column::of_scores(heading, rows, name));
        grid.columns.extend((name != "time.per_node").then(|| Column::of_margins(rows, name)));
    }
    let verdict = |row: &&Row| row.verdict.clone().unwrap_or_default();
    grid.columns.push(Column::new("verdict", false, rows, verdict));
    grid
}

/// The share of each part in a whole run, in time and in instructions.
fn split(kind: Kind, rows: &[&Row]) -> Option<Grid> {
    // In a payoff, every row has a run with all the passes.
    let rows =
        Vec::from_iter(rows.iter().filter(|row| kind != Kind::Payoff || row.name == "control"));
    let of_unit = |unit| {
        let whole = format!("{unit}.whole");
        rows.iter().filter_map(move |&&row| Some((row, (unit, row, row.metrics.get(&whole)?))))
    };
    let (owners, lines): (Vec<&Row>, Vec<_>) =
        of_unit("time").chain(of_unit("instructions")).unzip();
    let mut grid = named("a whole run", &owners);
    grid.columns[0].cells = lines.iter().map(|&(unit, ..)| unit.into()).collect();
    grid.columns
        .push(Column::new("whole", true, &lines, |line| quantity(line.2.score, &line.2.unit)));
    for part in PARTS {
        grid.columns.push(Column::new(part, true, &lines, |(unit, row, whole)| {
            row.score(&format!("{unit}.{part}"))
                .map_or(String::new(), |cost| share(cost / whole.score))
        }));
    }
    (!lines.is_empty()).then_some(grid)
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
        Column::of_metric(heading, &compared, name, show)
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

/// What other profilers measured, a line for each.
fn other_metrics(rows: &[&Row]) -> Option<Grid> {
    let known = |name: &str| {
        UNSHOWN.contains(&name)
            || UNSHOWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || name.strip_suffix(".delta").is_some_and(|part| PARTS.contains(&part))
            || COLUMNS.iter().any(|own| own.0 == name)
    };
    let (rows, metrics): (Vec<&Row>, Vec<_>) = rows
        .iter()
        .flat_map(|&row| row.metrics.iter().map(move |metric| (row, metric)))
        .filter(|(_, (name, _))| !known(name))
        // A whole run has this in its split.
        .filter(|(row, (name, _))| {
            *name != "compile.wall" || !row.metrics.contains_key("time.whole")
        })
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
