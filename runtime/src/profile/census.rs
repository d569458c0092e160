//! What the programs on one thread allocate, for a benchmark to read.

use std::cell::Cell;

/// Objects in the collected heap, and pages added to linear memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    /// Their size, with headers and padding.
    pub bytes: u64,
    /// The objects, and the times that a memory grew.
    pub allocations: u64,
    /// The most that a heap or a memory held at once, garbage included.
    pub peak: u64,
}

thread_local! {
    static CURRENT: Cell<Option<Census>> = const { Cell::new(None) };
}

impl Census {
    /// Adds to this census from now on. Collections then take longer.
    pub fn resume(self) {
        CURRENT.set(Some(self));
    }

    /// Stops, and gives what the calls that have ended added up to.
    pub fn pause() -> Census {
        CURRENT.take().unwrap_or_default()
    }

    /// Notes `bytes` more, of `held` in all. `count` is asked only while a census is being taken.
    pub(crate) fn add(bytes: usize, held: usize, count: impl FnOnce() -> usize) {
        CURRENT.set(CURRENT.get().map(|so_far| Census {
            bytes: so_far.bytes + bytes as u64,
            allocations: so_far.allocations + count() as u64,
            peak: so_far.peak.max(held as u64),
        }));
    }
}
