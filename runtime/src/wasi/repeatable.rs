//! A virtual clock and a seeded random source, which replace the real ones while instructions are
//! counted.
//!
//! Programs seed their hash tables from time and randomness. With the real ones, counts would vary
//! between runs by far more than the effect of a pass.

use rustix::time::ClockId;

/// The start of 2025, in nanoseconds.
const DATE: u64 = 1_735_689_600_000_000_000;
/// Each reading takes this long, so that a loop which waits for the clock ends.
const TICK: u64 = 1_000_000;

#[derive(Debug)]
pub struct Repeatable {
    elapsed: u64,
    pub random: fastrand::Rng,
}

impl Repeatable {
    pub fn new() -> Self {
        Self { elapsed: 0, random: fastrand::Rng::with_seed(0) }
    }

    pub fn now(&self, clock: ClockId) -> u64 {
        self.elapsed + if clock == ClockId::Realtime { DATE } else { 0 }
    }

    pub fn read(&mut self, clock: ClockId) -> u64 {
        self.advance(TICK);
        self.now(clock)
    }

    pub fn advance(&mut self, nanos: u64) {
        self.elapsed += nanos;
    }
}
