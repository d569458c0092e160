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
#[derive(Debug)]
pub struct CodeSpace {
    mapping: Mapping,
    used: usize,
    /// The pages that are writable now.
    open: Vec<Range<usize>>,
}

impl CodeSpace {
    /// Reserves the space, which under a limit is an eighth of what is left. A perf map names an
    /// address for the whole process, so `is_named` code lies where no earlier such code did.
    pub fn new(is_named: bool) -> io::Result<CodeSpace> {
        let share = Allowance::of_addresses().map_or(MAX_BYTES, |allowance| allowance.share(8));
        let size = share.clamp(2 * STEP, MAX_BYTES);
        let unused = is_named.then(|| NEXT_NAMED.fetch_add(MAX_BYTES, Relaxed));
        Ok(CodeSpace { mapping: Mapping::reserve(size, unused)?, used: 0, open: Vec::new() })
    }

    /// Gives the address of `len` writable bytes.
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
        self.make_writable(start..start + len)?;
        self.used = start + len;
        Ok(self.mapping.start() + start)
    }

    /// Overwrites four bytes of earlier code.
    pub fn patch(&mut self, address: usize, value: u32) -> io::Result<()> {
        let start = address - self.mapping.start();
        assert!(start + 4 <= self.used);
        self.make_writable(start..start + 4)?;
        // SAFETY: the bytes are in this mapping, and were just made writable.
        unsafe { (address as *mut u32).write_unaligned(value) };
        Ok(())
    }

    /// Makes all that was written executable.
    pub fn seal(&mut self) -> io::Result<()> {
        let (start, end) = (
            self.open.iter().map(|pages| pages.start).min(),
            self.open.iter().map(|pages| pages.end).max(),
        );
        self.open.clear();
        // The pages between are executable already, and cost nothing.
        start.zip(end).map_or(Ok(()), |(start, end)| {
            self.mapping.protect(start..end, libc::PROT_READ | libc::PROT_EXEC)
        })
    }

    fn make_writable(&mut self, bytes: Range<usize>) -> io::Result<()> {
        if !self.open.iter().rev().any(|pages| pages.start <= bytes.start && bytes.end <= pages.end)
        {
            let pages = bytes.start / STEP * STEP..bytes.end.next_multiple_of(STEP);
            self.mapping.allow(pages.clone())?;
            self.open.push(pages);
        }
        Ok(())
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
