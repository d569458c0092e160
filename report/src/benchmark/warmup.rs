//! The timeline of one run, as a result of `bench warmup` stores it and as the tables show it. Times are in
//! nanoseconds since the run began.

use serde::{Deserialize, Serialize};

use super::Row;
use super::grid::{Column, Grid};
use super::units::{bar, number, quantity, share};

/// The key of the timeline among a row's details.
pub const KEY: &str = "warmup";
/// How many times as long baseline code is taken to need as optimized code, to tell what a compile saved.
pub const SPEEDUP: f64 = 3.0;
/// What a run can be doing, in the order of a slice's counts.
pub(super) const PARTS: [&str; 5] = ["compiling", "baseline", "optimized", "collector", "runtime"];

/// The lines of the timeline in a table, and the most stalls and compiles that one lists.
const LINES: usize = 10;
const LISTED: usize = 5;

/// One run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warmup {
    /// Its length on the wall clock.
    pub wall: f64,
    /// The time to load and validate the file.
    pub loading: f64,
    /// For each of some equal slices of the run, its samples while compiling, in baseline code, in optimized
    /// code, in the collector and in the runtime.
    pub slices: Vec<[u32; 5]>,
    /// When 90% of the time in its own code came to be in optimized code, if that ever did.
    pub warm_at: Option<f64>,
    /// Each time that the program waited for a compile, in order.
    pub stalls: Vec<Stall>,
    /// The compiles that never paid for themselves, from the costliest down.
    pub unpaid: Vec<Compile>,
}

/// A time for which the program waited for a compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stall {
    /// When it began.
    pub at: f64,
    /// Its length.
    pub time: f64,
    /// The function, and which of its codes.
    pub code: String,
}

/// An optimizing compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compile {
    /// The function, and which of its codes.
    pub code: String,
    /// Its CPU time.
    pub time: f64,
    /// The time that its code ran, from the samples. It is `None` if the code was never installed.
    pub ran: Option<f64>,
}

/// The timeline of a row, its longest stalls and its costliest unpaid compiles.
pub(super) fn grids(row: &Row) -> Vec<Grid> {
    let Some(Ok(run)) = row.details.get(KEY).map(Warmup::deserialize) else { return vec![] };
    let mut stalls = Vec::from_iter(&run.stalls);
    stalls.sort_by(|a, b| b.time.total_cmp(&a.time));
    let stalled = time(stalls.iter().map(|stall| stall.time).sum());
    let title = match stalls.len() {
        1 => "1 stall for a compile".into(),
        count => {
            format!("{} stalls for a compile, {stalled} in all; the longest", number(count as f64))
        }
    };
    stalls.truncate(LISTED);
    let columns = vec![
        Column::new("at", true, &stalls, |stall| time(stall.at)),
        Column::new("stall", true, &stalls, |stall| time(stall.time)),
        Column::new("for", false, &stalls, |stall| stall.code.clone()),
    ];
    let (count, unpaid) =
        (number(run.unpaid.len() as f64), &run.unpaid[..run.unpaid.len().min(LISTED)]);
    let lost = time(run.unpaid.iter().map(|compile| compile.time).sum());
    let unpaid = (!unpaid.is_empty()).then(|| Grid {
        title: match unpaid.len() {
            1 => "1 compile never paid for itself".into(),
            _ => {
                format!("{count} compiles never paid for themselves, {lost} in all; the costliest")
            }
        },
        columns: vec![
            Column::new("compile", true, unpaid, |compile| time(compile.time)),
            Column::new("ran for", true, unpaid, |it| it.ran.map_or("not installed".into(), time)),
            Column::new("function", false, unpaid, |compile| compile.code.clone()),
        ],
    });
    let stalls = (!stalls.is_empty()).then_some(Grid { title, columns });
    [timeline(row, &run)].into_iter().chain(stalls).chain(unpaid).collect()
}

fn timeline(row: &Row, run: &Warmup) -> Grid {
    let each = run.slices.len().div_ceil(LINES).max(1);
    let line = |(index, slices): (usize, &[[u32; 5]])| {
        let samples: [f64; 5] =
            std::array::from_fn(|part| slices.iter().map(|it| f64::from(it[part])).sum());
        let all: f64 = samples.iter().sum();
        let start = run.wall * (index * each) as f64 / run.slices.len() as f64;
        (all > 0.0).then(|| (start, samples.map(|samples| samples / all)))
    };
    let lines: Vec<_> = run.slices.chunks(each).enumerate().filter_map(line).collect();
    let mut columns = vec![Column::new("from", true, &lines, |line| time(line.0))];
    for (part, name) in PARTS.into_iter().enumerate() {
        let cell = |(_, shares): &(f64, [f64; 5])| {
            if shares[part] > 0.0 { share(shares[part]) } else { String::new() }
        };
        columns.push(Column::new(name, true, &lines, cell));
    }
    columns.push(Column::new("in optimized code", false, &lines, |line| bar(line.1[2], 20)));
    let warm = run.warm_at.map_or("never warm".into(), |at| format!("warm after {}", time(at)));
    Grid {
        title: format!("{}: the median run, of {}, {warm}", row.label(), time(run.wall)),
        columns,
    }
}

fn time(nanos: f64) -> String {
    if nanos == 0.0 { "0".into() } else { quantity(nanos, "ns") }
}
