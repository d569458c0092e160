//! When optimized code is compiled again, given the calls that it did not expect.
//!
//! The code reports a sample of its misses. As with [heat](super::heat), a compile is due once they
//! have lost about the time that it would take.

use super::heat::Request;
use crate::codegen::compiler::Unit;
use rustc_hash::FxHashMap;
use tare_ir::FuncId;

/// The misses for each that is reported.
const SAMPLING: u32 = 64;
/// The steps of baseline code that a miss loses about as much as.
const STEPS_PER_MISS: u32 = 16;

pub(super) struct Staleness {
    /// See [`Config::compile_threshold`](crate::Config::compile_threshold).
    threshold: u32,
    functions: FxHashMap<FuncId, Record>,
    /// With a fixed interval, reports could keep falling on one of several calls.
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

    /// The misses until the next report.
    pub fn draw_interval(&mut self) -> u32 {
        let mean = SAMPLING.min(self.threshold);
        self.rng.u32(mean / 2..=mean + mean / 2)
    }

    /// Counts a report from the code of `root`. Gives what would replace that, and how urgently.
    pub fn add(&mut self, root: FuncId) -> Option<Request> {
        let record =
            self.functions.get_mut(&root).filter(|record| record.version < Unit::LAST_VERSION)?;
        record.reports += 1;
        let lost = record.reports as f32 * (SAMPLING * STEPS_PER_MISS) as f32;
        let unit = Unit { function: root, osr: None, version: record.version + 1 };
        Some(Request { unit, urgency: lost / (record.nodes as f32 * self.threshold as f32) })
    }
}
