//! Anonymous memory mappings. A range of addresses is reserved at once, and parts of it are made
//! accessible as they are needed.

use super::{Allowance, Size};
use std::io;
use std::ops::Range;

/// A private anonymous mapping. Pages cost memory only once they are touched.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    /// A multiple of the page size on every system with this processor.
    pub const PAGE: usize = crate::sys::arch::PAGE;

    /// The size of this system's pages.
    pub fn page() -> usize {
        rustix::param::page_size()
    }

    /// Reserves inaccessible space at the first of the `preferred` addresses that is free, or anywhere.
    pub fn reserve(len: usize, preferred: impl IntoIterator<Item = usize>) -> io::Result<Mapping> {
        let len = len
            .checked_next_multiple_of(Mapping::PAGE)
            .ok_or(io::ErrorKind::OutOfMemory)?
            .max(Mapping::PAGE);
        let attempt = |address: usize, placing| {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placing;
            // SAFETY: neither kind of placing replaces a mapping that exists.
            let start = unsafe { libc::mmap(address as _, len, libc::PROT_NONE, flags, -1, 0) };
            (start != libc::MAP_FAILED).then(|| Mapping { start: start as usize, len })
        };
        let placed = preferred.into_iter().find_map(|address| {
            // Valgrind, like an old kernel, takes the address as a mere hint.
            attempt(address, libc::MAP_FIXED_NOREPLACE).filter(|mapping| mapping.start == address)
        });
        placed.or_else(|| attempt(0, 0)).ok_or_else(|| refusal(len, Allowance::of_addresses))
    }

    /// Like [`reserve`](Mapping::reserve), with all of it usable.
    pub fn usable(len: usize, preferred: impl IntoIterator<Item = usize>) -> io::Result<Mapping> {
        let mapping = Mapping::reserve(len, preferred)?;
        mapping.allow(0..mapping.len)?;
        Ok(mapping)
    }

    /// Zeros that can be read. Parts of them can be made writable with [`allow`](Mapping::allow).
    pub fn read_only(len: usize) -> io::Result<Mapping> {
        let mapping = Mapping::reserve(len, None)?;
        mapping.protect(0..mapping.len, libc::PROT_READ)?;
        Ok(mapping)
    }

    /// A copy of `code` that can run.
    pub(super) fn executable(code: &[u8]) -> io::Result<Mapping> {
        let pages = Mapping::usable(code.len(), None)?;
        // SAFETY: the pages are new and writable.
        unsafe { (pages.start as *mut u8).copy_from(code.as_ptr(), code.len()) };
        crate::sys::arch::flush_code(pages.start..pages.start + code.len());
        pages.protect(0..pages.len, libc::PROT_READ | libc::PROT_EXEC)?;
        Ok(pages)
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// Makes whole pages readable and writable.
    pub fn allow(&self, part: Range<usize>) -> io::Result<()> {
        self.protect(part, libc::PROT_READ | libc::PROT_WRITE)
    }

    pub(super) fn protect(&self, part: Range<usize>, access: libc::c_int) -> io::Result<()> {
        assert!(part.end <= self.len && part.start.is_multiple_of(Mapping::page()));
        if part.is_empty() {
            return Ok(());
        }
        // SAFETY: the pages are this mapping's, and a forbidden access only faults.
        let failed = unsafe { libc::mprotect((self.start + part.start) as _, part.len(), access) };
        if failed == 0 { Ok(()) } else { Err(refusal(part.len(), Allowance::of_data)) }
    }

    /// Asks for large pages from `offset` on, which spare page faults and TLB misses. Only a hint.
    pub fn prefer_large_pages(&self, offset: usize) {
        // SAFETY: the advice changes no content.
        unsafe {
            libc::madvise(
                (self.start + offset) as _,
                self.len.saturating_sub(offset),
                libc::MADV_HUGEPAGE,
            )
        };
    }

    /// Has the system provide writable pages now, which is quicker than a fault for each. Only a hint.
    pub(super) fn populate(&self, part: Range<usize>) {
        // SAFETY: the advice changes no content.
        unsafe {
            libc::madvise((self.start + part.start) as _, part.len(), libc::MADV_POPULATE_WRITE)
        };
    }

    /// Gives the pages from `offset` on back to the system; they read as zero afterwards.
    pub fn release_from(&mut self, offset: usize) {
        let offset = offset.next_multiple_of(Mapping::PAGE).min(self.len);
        // SAFETY: the pages are this mapping's, and the caller holds it exclusively.
        unsafe {
            libc::madvise((self.start + offset) as _, self.len - offset, libc::MADV_DONTNEED)
        };
    }
}

/// The last error, with the size that was asked for and the limit that it broke.
fn refusal(bytes: usize, allowance: fn() -> Option<Allowance>) -> io::Error {
    let (error, size) = (io::Error::last_os_error(), Size(bytes));
    let message = match allowance().filter(|allowance| allowance.left < bytes) {
        Some(limit) => {
            format!("it takes {size}, and {limit} leaves {}; raise that limit", Size(limit.left))
        }
        None => format!("the system refused {size}: {error}"),
    };
    io::Error::new(error.kind(), message)
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and its users live no longer than its owner.
        unsafe { libc::munmap(self.start as _, self.len) };
    }
}
