//! A virtual clock, which replaces the real ones in a run that must repeat.
//!
//! Programs seed their hash tables and pace their collectors by the time. With the real clocks,
//! instruction counts would vary between runs by far more than the effect of a pass.

use rustix::time::ClockId;

/// The start of 2025, in nanoseconds.
const DATE: u64 = 1_735_689_600_000_000_000;
/// Each reading takes this long, so that a loop which waits for the clock ends.
const TICK: u64 = 1_000_000;

#[derive(Debug, Default)]
pub struct VirtualClock {
    elapsed: u64,
}

impl VirtualClock {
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
