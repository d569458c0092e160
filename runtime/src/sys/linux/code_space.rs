//! The allocator for machine code. It keeps the W^X rule: a page is writable or executable, but
//! never both.
//!
//! Code is bump-allocated in one reservation, which is small enough that every call within it can
//! use a 32-bit displacement.

use super::{Allowance, Mapping, Size};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Small enough that every call within it reaches with 32 bits.
const MAX_BYTES: usize = 1 << 30;
/// Pages are opened this many bytes at a time, to spare system calls.
const STEP: usize = 64 << 10;

/// The address for the next code space that has a perf map. It is far from where the kernel places
/// mappings by default.
static NEXT_NAMED: AtomicUsize = AtomicUsize::new(1 << 44);

/// Code packed end to end, however small the batches that it comes in. Between a write and the next
/// [`seal`](CodeSpace::seal), none of it may run.
///
/// The pages after the code stay writable. So code that starts on a fresh page costs one system call, and
/// code that shares a page with earlier code costs two.
#[derive(Debug)]
pub struct CodeSpace {
    mapping: Mapping,
    used: usize,
    /// The pages after the code that was last sealed, as far as they are writable.
    fresh: Range<usize>,
    /// The earlier pages that are writable now.
    reopened: Vec<usize>,
}

impl CodeSpace {
    /// Reserves the space, which under a limit is an eighth of what is left. A perf map names an
    /// address for the whole process, so `is_named` code lies where no earlier such code did.
    pub fn new(is_named: bool) -> io::Result<CodeSpace> {
        let share = Allowance::of_addresses().map_or(MAX_BYTES, |allowance| allowance.share(8));
        let size = share.clamp(2 * STEP, MAX_BYTES);
        let unused = is_named.then(|| NEXT_NAMED.fetch_add(MAX_BYTES, Relaxed));
        Ok(CodeSpace {
            mapping: Mapping::reserve(size, unused)?,
            used: 0,
            fresh: 0..0,
            reopened: Vec::new(),
        })
    }

    /// The bytes that have been given out.
    pub fn used(&self) -> usize {
        self.used
    }

    /// Skips to the first fresh page, if that wastes no more than `most` bytes.
    pub fn skip_to_fresh_page(&mut self, most: usize) {
        if (self.used..=self.used + most).contains(&self.fresh.start) {
            self.used = self.fresh.start;
        }
    }

    /// Gives the address of room for `len` bytes.
    pub fn allocate(&mut self, len: usize, alignment: usize) -> io::Result<usize> {
        let start = self.used.next_multiple_of(alignment);
        let size = self.mapping.addresses().len();
        if start + len + STEP > size {
            let limit = Allowance::of_addresses().filter(|_| size < MAX_BYTES);
            let cause = limit.map_or(String::new(), |limit| format!(" under {limit}"));
            return Err(io::Error::other(format!(
                "an instance has {} for code{cause}",
                Size(size)
            )));
        }
        if start + len > self.fresh.end {
            let more = self.fresh.end..(start + len).next_multiple_of(STEP);
            self.mapping.allow(more.clone())?;
            // A small program would not use the rest of its first step.
            if more.start > 0 {
                self.mapping.populate(more.clone());
            }
            self.fresh.end = more.end;
        }
        self.used = start + len;
        Ok(self.mapping.start() + start)
    }

    /// Writes code into room that has been allocated, or over earlier code.
    pub fn write(&mut self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let (start, page) = (address - self.mapping.start(), Mapping::page());
        assert!(start + bytes.len() <= self.used);
        for first in (start / page * page..self.fresh.start.min(start + bytes.len())).step_by(page)
        {
            if self.reopened.last() != Some(&first) {
                self.mapping.allow(first..first + page)?;
                self.reopened.push(first);
            }
        }
        // SAFETY: the bytes are in this mapping, and writable.
        unsafe { (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
        crate::sys::arch::flush_code(address..address + bytes.len());
        Ok(())
    }

    /// Makes all that was written executable.
    pub fn seal(&mut self) -> io::Result<()> {
        let start = self.reopened.drain(..).min().unwrap_or(self.fresh.start);
        self.fresh.start = self.used.next_multiple_of(Mapping::page());
        // The pages between are executable already, and cost nothing.
        self.mapping.protect(start..self.fresh.start, libc::PROT_READ | libc::PROT_EXEC)
    }
}

impl Drop for CodeSpace {
    /// If this is the most recent space with a perf map, the next one may use the addresses that
    /// this one did not.
    fn drop(&mut self) {
        let start = self.mapping.start();
        let unused = start + self.used.next_multiple_of(STEP);
        _ = NEXT_NAMED.compare_exchange(start + MAX_BYTES, unused, Relaxed, Relaxed);
    }
}
