//! Measures a run from start to exit, and splits that cost by what was running.
//!
//! Loading the file and each stall for a compile are measured directly. The rest of the time is divided
//! in proportion to samples of the program counter. Instructions are counted at each address, so their
//! split is exact.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::time::{Duration, Instant};

use tare_ir::Module;
use tare_jit::{CompiledFunction, Counts, Form, Session, Stall};
use tare_report::{Metric, Row};
use tare_runtime::sys::PcSample;

use crate::harness::{INSTRUCTIONS, Meter, clock};
use crate::statistics::{figures, summarize};

/// The metrics of a whole run, in time and in instructions.
pub(crate) const WHOLE: [&str; 2] = ["time.whole", "instructions.whole"];

/// What a run can be doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    /// Loading and validating the file, or waiting for a compile.
    Compiling,
    Baseline,
    Optimized,
    Collector,
    /// All the rest: instantiating, host calls and C functions.
    Runtime,
}

impl Part {
    pub const ALL: [Part; 5] =
        [Part::Compiling, Part::Baseline, Part::Optimized, Part::Collector, Part::Runtime];

    pub fn name(self) -> &'static str {
        ["compiling", "baseline", "optimized", "collector", "runtime"][self as usize]
    }
}

/// The cost of one run, in nanoseconds or in instructions.
#[derive(Clone, Debug)]
pub(crate) struct Whole {
    pub total: f64,
    pub compiling: f64,
    /// The CPU time of the compiles that other threads did meanwhile.
    pub compiling_aside: f64,
    /// The cost of each [`Part`]. A very short run may have had no sample to tell.
    pub parts: Option<[f64; 5]>,
    /// A hash of all the optimized code, unless some was compiled before the run.
    pub code_hash: Option<u64>,
    pub code_bytes: usize,
    pub has_optimized: bool,
}

/// What was seen of a run by the clock.
pub(crate) struct Trace<'a> {
    pub start: Instant,
    /// The times until the file was loaded and until the program ended.
    pub loading: Duration,
    pub wall: Duration,
    pub samples: Vec<PcSample>,
    pub code: CodeTable<'a>,
    /// In order, each with its module.
    pub stalls: Vec<(&'a Module, &'a Stall)>,
}

/// The installed code of all a session's modules, by address.
pub(crate) struct CodeTable<'a>(pub Vec<(&'a Module, &'a CompiledFunction)>);

impl<'a> CodeTable<'a> {
    pub fn new(session: &'a Session) -> Self {
        let all = session.engine.compilations();
        let mut code: Vec<_> = all
            .flat_map(|(module, it)| it.functions.iter().map(move |done| (module, done)))
            .collect();
        code.sort_by_key(|(_, done)| done.addresses.start);
        Self(code)
    }

    /// The index of the code at this address.
    pub fn find(&self, address: usize) -> Option<usize> {
        let index = self.0.partition_point(|(_, done)| done.addresses.end <= address);
        self.0.get(index)?.1.addresses.contains(&address).then_some(index)
    }

    fn part_at(&self, address: usize) -> Part {
        match self.find(address).map(|index| self.0[index].1.form) {
            Some(Form::Baseline) => Part::Baseline,
            Some(_) => Part::Optimized,
            None => Part::Runtime,
        }
    }
}

impl<'a> Trace<'a> {
    pub fn new(
        session: &'a Session,
        start: Instant,
        [loading, wall]: [Duration; 2],
        samples: Vec<PcSample>,
    ) -> Self {
        let all = session.engine.compilations();
        let mut stalls: Vec<_> = all
            .flat_map(|(module, it)| it.stalls.iter().map(move |stall| (module, stall)))
            .collect();
        stalls.sort_by_key(|(_, stall)| stall.start);
        Self { start, loading, wall, samples, code: CodeTable::new(session), stalls }
    }

    pub fn part_of(&self, sample: &PcSample) -> Part {
        let begun = self.stalls.partition_point(|(_, stall)| stall.start <= sample.time);
        let last = self.stalls[..begun].last();
        let is_stalled = last.is_some_and(|(_, stall)| sample.time < stall.start + stall.time);
        match () {
            _ if is_stalled || sample.time < self.start + self.loading => Part::Compiling,
            _ if sample.is_collecting => Part::Collector,
            _ => self.code.part_at(sample.address),
        }
    }

    pub fn stalled(&self) -> Duration {
        self.stalls.iter().map(|(_, stall)| stall.time).sum()
    }
}

impl Whole {
    /// `total` leaves out the time that other processes had the core, which the trace includes.
    pub fn timed(total: Duration, trace: &Trace) -> Whole {
        let total = total.as_nanos() as f64;
        let compiling =
            total * (trace.loading + trace.stalled()).div_duration_f64(trace.wall).min(1.0);
        let mut samples = [0.0; 5];
        trace.samples.iter().for_each(|sample| samples[trace.part_of(sample) as usize] += 1.0);
        let running: f64 = samples[1..].iter().sum();
        let mut parts = samples.map(|samples| (total - compiling) * samples / running);
        parts[Part::Compiling as usize] = compiling;
        Whole::new(total, compiling, (running > 0.0).then_some(parts), &trace.code)
    }

    /// `counts` are those of all `total` instructions, of which `compiling` were for that.
    pub fn counted(total: u64, compiling: u64, counts: &Counts, code: &CodeTable) -> Whole {
        let mut parts = [0; 5];
        for piece in &counts.code {
            parts[code.part_at(piece.addresses.start) as usize] += piece.total();
        }
        parts[Part::Compiling as usize] = compiling;
        parts[Part::Collector as usize] =
            counts.outside.get(Counts::COLLECTOR).copied().unwrap_or(0);
        parts[Part::Runtime as usize] = total.saturating_sub(parts[..4].iter().sum());
        Whole::new(total as f64, compiling as f64, Some(parts.map(|count| count as f64)), code)
    }

    fn new(total: f64, compiling: f64, parts: Option<[f64; 5]>, code: &CodeTable) -> Whole {
        let optimized = code.0.iter().filter(|(_, done)| done.form != Form::Baseline);
        let hashes: Option<Vec<_>> =
            optimized.clone().map(|(_, done)| Some((done.function, done.code_hash?))).collect();
        let hash = |hashes: Vec<_>| {
            let mut hasher = DefaultHasher::new();
            hashes.hash(&mut hasher);
            hasher.finish()
        };
        Whole {
            total,
            compiling,
            compiling_aside: 0.0,
            parts,
            code_hash: hashes.map(hash),
            code_bytes: optimized.clone().map(|(_, done)| done.code_bytes).sum(),
            has_optimized: optimized.count() > 0,
        }
    }

    /// The counts by function. Outside generated code they are by part, since the compiler and the
    /// runtime share the C library.
    pub fn by_function(&self, counts: &Counts) -> BTreeMap<String, u64> {
        let mut functions = counts.by_function();
        functions.retain(|name, _| !counts.outside.contains_key(name));
        for part in [Part::Compiling, Part::Collector, Part::Runtime] {
            let count = self.parts.map_or(0.0, |parts| parts[part as usize]);
            functions.insert(format!("[{}]", part.name()), count as u64);
        }
        functions
    }

    /// Records `time.whole` and a `time.PART` for each part, or the same in instructions.
    pub fn record(&self, meter: &mut Meter<'_>) {
        meter.record(clock::reading(WHOLE, true, self.total));
        let parts = self.parts.unwrap_or([self.compiling, 0.0, 0.0, 0.0, 0.0]);
        for (part, cost) in Part::ALL.into_iter().zip(parts) {
            let [time, count] =
                ["time", INSTRUCTIONS].map(|unit| format!("{unit}.{}", part.name()));
            meter.record(clock::reading([&time, &count], true, cost));
        }
    }
}

/// Divides each fork's time outside compiling by the samples of all its runs together. A short run has few
/// samples or none, so the medians of the parts would be 0, or would not add up to the whole.
pub(crate) fn pool_samples(row: &mut Row) {
    let names = Part::ALL.map(|part| format!("time.{}", part.name()));
    let (Some(whole), Some(compiling)) = (row.metrics.get(WHOLE[0]), row.metrics.get(&names[0]))
    else {
        return;
    };
    let (unit, forks) = (whole.unit.clone(), figures(&whole.samples).into_iter());
    let running = Vec::from_iter(forks.zip(figures(&compiling.samples)).map(|(all, it)| all - it));
    let parts = Vec::from_iter(names[1..].iter().filter_map(|name| row.metrics.remove(name)));
    let shares = |forks: Range<usize>| {
        let sum = |part: &Metric| -> f64 {
            part.samples.iter().take(forks.end).skip(forks.start).flatten().sum()
        };
        let all: f64 = parts.iter().map(sum).sum();
        (all > 0.0).then(|| Vec::from_iter(parts.iter().map(|part| sum(part) / all)))
    };
    // Without any sample, the parts are unknown.
    let Some(overall) = shares(0..running.len()) else { return };
    for (part, name) in names[1..].iter().enumerate().take(parts.len()) {
        let in_fork = |(fork, running): (usize, &f64)| {
            vec![running * shares(fork..fork + 1).as_ref().unwrap_or(&overall)[part]]
        };
        let samples = running.iter().enumerate().map(in_fork).collect();
        row.metrics.insert(name.clone(), summarize(&unit, samples));
    }
}

#[test]
fn the_parts_of_short_runs_add_up_to_the_whole() {
    let pooled = |baseline: [f64; 3], optimized: [f64; 3]| {
        let mut row = Row::new("program", Default::default());
        let none = [0.0; 3];
        let parts = [[40.0; 3], baseline, optimized, none, none];
        let names = ["whole"].into_iter().chain(Part::ALL.map(Part::name));
        for (name, runs) in names.zip([[100.0; 3]].into_iter().chain(parts)) {
            row.metrics.insert(format!("time.{name}"), summarize("ns", vec![runs.into()]));
        }
        pool_samples(&mut row);
        Part::ALL.map(|part| row.score(&format!("time.{}", part.name())))
    };
    assert_eq!(pooled([60.0, 0.0, 0.0], [0.0, 60.0, 0.0]), [40.0, 30.0, 30.0, 0.0, 0.0].map(Some));
    assert_eq!(pooled([0.0; 3], [0.0; 3]), [Some(40.0), None, None, None, None]);
}
