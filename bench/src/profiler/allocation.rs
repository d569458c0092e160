//! What the measured region asks of the allocator.

use super::{Observation, Profiler, Reading};
use crate::allocator::Counts;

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
        "alloc"
    }

    fn description(&self) -> &'static str {
        "bytes, allocations and peak of the compiler's own heap; always on in `bench passes`"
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

    // Counting afresh makes the peak that of one function, however they are batched.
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
        Observation::new([
            Reading::count("alloc.bytes", "B/op", self.bytes as f64 / ops as f64),
            Reading::count("alloc.count", "allocs/op", self.allocations as f64 / ops as f64),
            Reading::count("alloc.peak", "B", self.peak as f64),
        ])
    }
}
