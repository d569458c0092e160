//! The counters of baseline code, which compiling threads read while it runs.

use crate::sys::Mapping;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// Words that start as zero, and are given out in runs.
pub struct FeedbackCounters {
    mapping: Mapping,
    used: AtomicUsize,
}

impl FeedbackCounters {
    /// Where they ask to be, so that an instruction can hold their addresses.
    pub const PLACES: Range<usize> = 0x5000_0000..0x5800_0000;

    /// Room for so many.
    pub fn new(count: usize) -> std::io::Result<FeedbackCounters> {
        let low =
            Self::PLACES.step_by(8 << 20).filter(|start| start + 8 * count <= Self::PLACES.end);
        Ok(FeedbackCounters {
            mapping: Mapping::usable(8 * count, low)?,
            used: AtomicUsize::new(0),
        })
    }

    /// The addresses of those that have not been given out.
    pub fn free(&self) -> Range<usize> {
        self.mapping.start() + self.used.load(Relaxed)..self.mapping.addresses().end
    }

    /// Gives out all below this address.
    pub fn take_until(&self, end: usize) {
        self.used.store(end - self.mapping.start(), Relaxed);
    }

    /// The one at this address.
    pub fn read(&self, address: usize) -> u64 {
        assert!(address.is_multiple_of(8) && self.mapping.addresses().contains(&address));
        // SAFETY: it is an aligned word of the mapping, which only machine code writes, and whole.
        unsafe { AtomicU64::from_ptr(address as *mut u64) }.load(Relaxed)
    }
}
