//! Decides when optimized code whose speculation keeps failing is compiled again.
//!
//! A *miss* is a call whose target the optimized code did not expect. The code reports a random
//! sample of its misses. The rule is the same as for [heat](super::heat): a recompile is due once
//! the misses have lost about as much time as it would take. The number of versions of a function
//! is bounded, so recompiling ends.

use super::heat::Request;
use crate::codegen::compiler::Unit;
use rustc_hash::FxHashMap;
use tare_ir::FuncId;

/// On average, one miss in this many is reported.
const SAMPLING: u32 = 64;
/// The estimated cost of one miss, in steps of baseline code.
const STEPS_PER_MISS: u32 = 16;

pub(super) struct Staleness {
    /// See [`Config::compile_threshold`](crate::Config::compile_threshold).
    threshold: u32,
    functions: FxHashMap<FuncId, Record>,
    /// Randomizes the interval between reports. With a fixed one, they could keep falling on the
    /// same one of several calls.
    rng: fastrand::Rng,
}

#[derive(Default)]
struct Record {
    version: u8,
    nodes: usize,
    reports: u64,
}

impl Staleness {
    pub fn new(threshold: u32) -> Staleness {
        Staleness { threshold, functions: FxHashMap::default(), rng: fastrand::Rng::with_seed(0) }
    }

    pub fn installed(&mut self, unit: Unit, nodes: usize) {
        self.functions.insert(unit.function, Record { version: unit.version, nodes, reports: 0 });
    }

    /// Draws the number of misses until the next report.
    pub fn draw_interval(&mut self) -> u32 {
        let mean = SAMPLING.min(self.threshold);
        self.rng.u32(mean / 2..=mean + mean / 2)
    }

    /// Counts a report from the code of `root`. Returns the request for its next version, unless
    /// this is the last.
    pub fn add(&mut self, root: FuncId) -> Option<Request> {
        let record =
            self.functions.get_mut(&root).filter(|record| record.version < Unit::LAST_VERSION)?;
        record.reports += 1;
        let lost = record.reports as f32 * (SAMPLING * STEPS_PER_MISS) as f32;
        let unit = Unit { function: root, osr: None, version: record.version + 1 };
        Some(Request { unit, urgency: lost / (record.nodes as f32 * self.threshold as f32) })
    }
}
