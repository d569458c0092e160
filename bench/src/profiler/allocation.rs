//! The `alloc` profiler. It counts the compiler's allocations on Rust's heap or, if the measured
//! region runs a program, that program's allocations on the managed heap.

use tare_runtime::profile::Census;

use super::{Observation, Profiler, Reading};
use crate::allocator::Counts;

pub(crate) const ALLOC: &str = "alloc";

/// Measures `alloc.bytes`, `alloc.count` and `alloc.peak`, through the
/// [`CountingAllocator`](crate::CountingAllocator).
#[derive(Debug, Default)]
pub struct Allocation {
    bytes: u64,
    allocations: u64,
    peak: i64,
}

impl Profiler for Allocation {
    fn name(&self) -> &'static str {
        ALLOC
    }

    fn description(&self) -> &'static str {
        "bytes, allocations and peak: the program's in `bench run` and `calls`, else the compiler's"
    }

    fn disturbs_timing(&self) -> bool {
        false
    }

    fn before_iteration(&mut self) -> Result<(), String> {
        *self = Self::default();
        if Counts::are_kept() {
            return Ok(());
        }
        Err("this binary does not count its allocations; add to it: #[global_allocator] \
             static ALLOCATOR: tare::CountingAllocator = tare::CountingAllocator::system();"
            .into())
    }

    fn enter(&mut self) {
        Counts::take();
    }

    // The counters are reset after each function, so that the peak is that of one function,
    // whatever the size of the batch.
    fn next_function(&mut self) {
        let counts = Counts::take();
        self.bytes += counts.bytes;
        self.allocations += counts.allocations;
        self.peak = self.peak.max(counts.peak);
    }

    fn leave(&mut self) {
        self.next_function();
    }

    fn after_iteration(&mut self, ops: u64) -> Observation {
        observation(self.bytes, self.allocations, self.peak as f64, ops)
    }
}

/// Takes the place of [`Allocation`] where the region runs a program.
#[derive(Debug, Default)]
pub struct ProgramAllocation(Census);

impl Profiler for ProgramAllocation {
    fn name(&self) -> &'static str {
        ALLOC
    }

    fn description(&self) -> &'static str {
        Allocation::default().description()
    }

    fn enter(&mut self) {
        self.0.resume();
    }

    fn leave(&mut self) {
        self.0 = Census::pause();
    }

    fn after_iteration(&mut self, ops: u64) -> Observation {
        let Census { bytes, allocations, peak, .. } = std::mem::take(&mut self.0);
        observation(bytes, allocations, peak as f64, ops)
    }
}

fn observation(bytes: u64, allocations: u64, peak: f64, ops: u64) -> Observation {
    Observation::new([
        Reading::count("alloc.bytes", "B/op", bytes as f64 / ops as f64),
        Reading::count("alloc.count", "allocs/op", allocations as f64 / ops as f64),
        Reading::count("alloc.peak", "B", peak),
    ])
}
