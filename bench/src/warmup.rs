//! `bench warmup`: where a run's time goes as it proceeds.
//!
//! Each run is sampled and gives its figures, which are averaged like any others. A timeline cannot be
//! averaged, so the result keeps that of the run whose length is the median.

use std::time::Duration;

use tare_ir::{FuncId, Module};
use tare_jit::{Cause, CompiledFunction, Form, Session};
use tare_report::warmup::{self, Compile, Stall, Warmup};
use tare_report::{Kind, Report};

use crate::harness::Meter;
use crate::program::{Extent, Part, Trace};
use crate::{Error, Reading, RunBench, Suite, Variant};

/// The slices of a timeline.
const SLICES: usize = 100;
/// A run is warm once this share of the time in its own code is in optimized code.
const WARM: f64 = 0.9;

impl RunBench {
    /// A row for each variant, with its timeline.
    pub fn warmup_suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        self.measuring(Extent::Timeline).rows(Kind::Warmup, variants)
    }
}

/// Records one run's figures and its timeline.
pub(crate) fn record(trace: &Trace, session: &Session, meter: &mut Meter<'_>) {
    let since_start = |time| nanos(time - trace.start);
    let (wall, mut slices, mut own_code) = (nanos(trace.wall), vec![[0; 5]; SLICES], vec![]);
    for sample in &trace.samples {
        let (time, part) = (since_start(sample.time), trace.part_of(sample));
        slices[((time / wall * SLICES as f64) as usize).min(SLICES - 1)][part as usize] += 1;
        if matches!(part, Part::Baseline | Part::Optimized) {
            own_code.push((time, part == Part::Optimized));
        }
    }
    let stall = |(module, stall): &(&Module, &tare_jit::Stall)| Stall {
        at: since_start(stall.start),
        time: nanos(stall.time),
        code: stall.code.map_or("the whole program".into(), |code| describe(module, code)),
    };
    let run = Warmup {
        wall,
        loading: nanos(trace.loading),
        slices,
        warm_at: warm_at(&own_code),
        stalls: trace.stalls.iter().map(stall).collect(),
        unpaid: unpaid(trace, session),
    };
    let all =
        session.engine.compilations().flat_map(|(_, it)| it.functions.iter().chain(&it.unused));
    let compiles = all.filter(|done| done.form != Form::Baseline).count();
    let times = [
        ("time.to_warm", run.warm_at.unwrap_or(wall)),
        ("stall.time", nanos(trace.stalled())),
        ("stall.longest", run.stalls.iter().map(|stall| stall.time).fold(0.0, f64::max)),
        ("unpaid.time", run.unpaid.iter().fold(0.0, |sum, compile| sum + compile.time)),
    ];
    times.into_iter().for_each(|(name, time)| meter.record(Reading::estimate(name, "ns", time)));
    for (name, count) in [("compiles", compiles), ("unpaid.compiles", run.unpaid.len())] {
        meter.record(Reading::count(name, "compiles", count as f64));
    }
    meter.details.push((warmup::KEY.into(), serde_json::json!(run)));
}

/// The earliest time from which both the next stretch and the whole rest of the run are warm. Each sample
/// is a time in the program's own code, and whether that code was optimized.
fn warm_at(samples: &[(f64, bool)]) -> Option<f64> {
    let stretch = (samples.len() / 50).max(20).min(samples.len()).max(1);
    let mut before = vec![0];
    before.extend(samples.iter().scan(0, |count, &(_, is_optimized)| {
        *count += usize::from(is_optimized);
        Some(*count)
    }));
    let is_warm =
        |start, end: usize| (before[end] - before[start]) as f64 >= WARM * (end - start) as f64;
    let mut starts = 0..(samples.len() + 1).saturating_sub(stretch);
    let first =
        starts.find(|&at| samples[at].1 && is_warm(at, at + stretch) && is_warm(at, samples.len()));
    first.map(|at| samples[at].0)
}

/// The optimizing compiles that were a choice, and that cost more than their code can have saved. The
/// costliest comes first.
fn unpaid(trace: &Trace, session: &Session) -> Vec<Compile> {
    let mut ran = vec![0.0; trace.code.0.len()];
    let each = nanos(trace.wall) / trace.samples.len() as f64;
    trace
        .samples
        .iter()
        .filter_map(|it| trace.code.find(it.address))
        .for_each(|at| ran[at] += each);
    let compile = |(module, done): (&Module, &CompiledFunction), ran| Compile {
        code: describe(module, (done.function, done.form)),
        time: nanos(done.total),
        ran,
    };
    let installed = trace.code.0.iter().zip(ran).filter(|((_, done), ran)| {
        matches!(done.cause, Cause::Hot | Cause::Stale)
            && ran * (warmup::SPEEDUP - 1.0) < nanos(done.total)
    });
    let mut all: Vec<_> = installed.map(|(&code, ran)| compile(code, Some(ran))).collect();
    for (module, compilation) in session.engine.compilations() {
        all.extend(compilation.unused.iter().map(|done| compile((module, done), None)));
    }
    all.sort_by(|a, b| b.time.total_cmp(&a.time));
    all
}

fn describe(module: &Module, (function, form): (FuncId, Form)) -> String {
    let name = &module.functions[function].name;
    match form {
        Form::Baseline => format!("{name} (baseline)"),
        Form::Osr => format!("{name} (OSR)"),
        _ => name.to_string(),
    }
}

fn nanos(time: Duration) -> f64 {
    time.as_nanos() as f64
}

/// Keeps the median run of each row.
pub(crate) fn conclude(report: &mut Report) {
    for detail in report.results.iter_mut().filter_map(|row| row.details.get_mut(warmup::KEY)) {
        if let serde_json::Value::Array(mut runs) = detail.take() {
            runs.sort_by_key(|run| run["wall"].as_f64().unwrap_or(0.0) as u64);
            *detail = runs.swap_remove(runs.len() / 2);
        }
    }
}

#[test]
fn a_run_is_warm_only_once_it_stays_so() {
    let warm = |stretches: &[(usize, bool)]| {
        let kinds = stretches.iter().flat_map(|&(count, kind)| vec![kind; count]);
        warm_at(&(0..).map(f64::from).zip(kinds).collect::<Vec<_>>())
    };
    assert_eq!(warm(&[(100, false), (900, true)]), Some(100.0));
    assert_eq!(warm(&[(100, false), (100, true), (300, false), (500, true)]), Some(500.0));
    assert_eq!([warm(&[(990, false), (10, true)]), warm(&[])], [None, None]);
}
