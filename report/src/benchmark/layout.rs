//! A report as titled grids of text and notes: what the table and Markdown both show.

use super::units::{number, quantity, three_digits};
use super::{Gate, Kind, Metric, Report, Row, comparison};

/// A time whose interval reaches further than this share of it is too noisy to trust.
const NOISY: f64 = 0.10;
/// How many rows to show when there is one for every function.
pub(super) const COSTLIEST: usize = 40;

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

pub(super) struct Grid {
    pub title: String,
    pub columns: Vec<Column>,
}

pub(super) struct Column {
    pub heading: String,
    pub numeric: bool,
    pub cells: Vec<String>,
}

impl Grid {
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

impl Layout {
    pub fn of(report: &Report) -> Self {
        let mut layout = Self { grids: vec![], notes: vec![] };
        let rows = layout.choose_rows(report);
        for section in sections(report.kind, &rows) {
            if comparison::is_of_profiles(report) {
                layout.grids = comparison::of_profiles(report);
            } else if report.kind == Kind::Compare {
                layout.grids.push(comparison::of_results(&section));
            } else {
                layout.grids.push(figures(report.kind, &section));
                layout.grids.extend(counted_payoff(&section));
                layout.grids.extend(varied(report.kind, &section));
                layout.grids.extend(changed_functions(&section));
                layout.grids.extend(other_metrics(&section));
            }
        }
        layout
            .notes
            .extend(comparison::sides(report).into_iter().chain(comparison::caveats(report)));
        if report.kind == Kind::Payoff {
            let note = "Ratios are without the pass ÷ with it; compile Δ is with it minus without.";
            layout.notes.push(note.into());
        }
        layout.notes.extend(trust(&rows));
        layout.notes.extend(report.warnings.iter().map(|warning| format!("Warning: {warning}.")));
        layout.notes.extend(report.gate.iter().flat_map(Gate::sentences));
        for grid in &mut layout.grids {
            grid.columns.retain(|column| column.cells.iter().any(|cell| !cell.is_empty()));
        }
        layout
    }

    fn choose_rows<'a>(&mut self, report: &'a Report) -> Vec<&'a Row> {
        let mut rows: Vec<_> = report.results.iter().collect();
        if rows.is_empty() {
            self.notes.push("There are no results.".into());
        }
        let by_function = report.kind == Kind::Passes && report.param_names().contains("function");
        if by_function && rows.len() > COSTLIEST && shared(&rows, "function").is_none() {
            let time = |row: &Row| row.score("time").unwrap_or(0.0);
            rows.sort_by(|a, b| time(b).total_cmp(&time(a)));
            let all = number(rows.len() as f64);
            self.notes.push(format!("The {COSTLIEST} costliest of {all} rows; CSV has all."));
            rows.truncate(COSTLIEST);
        }
        rows
    }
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

/// The value of a parameter that all of `rows` have alike.
fn shared<'a>(rows: &[&'a Row], key: &str) -> Option<&'a String> {
    let first = rows.first()?.params.get(key)?;
    rows.iter().all(|row| row.params.get(key) == Some(first)).then_some(first)
}

/// A grid that says which row each line is about: in the title, as far as they agree.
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

fn figures(kind: Kind, rows: &[&Row]) -> Grid {
    let heading = match kind {
        Kind::Calls => "call",
        Kind::Run => "program",
        _ => "pass",
    };
    let mut grid = named(heading, rows);
    // Long names and further columns need the room.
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

/// A payoff in instructions, apart from that in time.
fn counted_payoff(rows: &[&Row]) -> Option<Grid> {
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

/// Each varied value against the first.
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
    let verdict = |row: &&Row| {
        row.details.get("vary_verdict").and_then(|it| it.as_str()).unwrap_or_default().into()
    };
    grid.columns.extend([
        column("time", "vary.ratio", &|ratio| format!("{:.3}", ratio.score)),
        column("interval", "vary.ratio", &interval),
        column("instructions", "vary.instructions", &|ratio| format!("{:.4}", ratio.score)),
        Column::new("verdict", false, &compared, verdict),
    ]);
    (!compared.is_empty()).then_some(grid)
}

/// The functions that each pass helped and hurt most.
fn changed_functions(rows: &[&Row]) -> Option<Grid> {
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

pub(super) fn margin(name: &str, metric: &Metric) -> String {
    let Some(margin) = metric.margin().filter(|_| !metric.exact) else { return String::new() };
    // These may be near zero, where a percentage says nothing.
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

fn is_noisy(time: &Metric) -> bool {
    time.margin().is_some_and(|margin| margin > NOISY * time.score.abs())
}

/// How far the times can be trusted.
pub(super) fn trust(rows: &[&Row]) -> Vec<String> {
    let times: Vec<_> = rows.iter().filter_map(|row| row.metrics.get("time")).collect();
    let noisy = times.iter().filter(|time| is_noisy(time)).count();
    let mut notes = vec![];
    if times.iter().any(|time| time.margin().is_some()) {
        notes.push("± is the 99% confidence interval, over forks.".into());
    } else if !times.is_empty() {
        notes.push("One fork gives no confidence interval: take the times as rough.".into());
    }
    if noisy > 0 {
        notes.push(format!(
            "! Too noisy to trust: {noisy} of {} times are beyond ±{:.0}%. \
             Quiet the machine, or raise --forks.",
            times.len(),
            NOISY * 100.0
        ));
    }
    notes
}
