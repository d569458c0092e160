//! Linear memory. Every address that an access can form is reserved, and what lies beyond the
//! memory's size faults, so compiled code checks no bounds. Where `ulimit -v` forbids that, less
//! is reserved, and code clamps each address to the guard page that follows.

use super::Placement;
use crate::profile::Census;
use crate::sys::{Allowance, Mapping};
use std::cell::Cell;
use tare_ir::TrapKind;
use tare_ir::module::{self, Limits};

const PAGE: usize = module::Memory::PAGE;
/// A 32-bit index, a 32-bit offset, and the width of the access.
const REACH: usize = (8 << 30) + PAGE;
/// What a limit must leave beside that, for code and the compiler.
const SPARE: usize = 1 << 30;
/// One readable page before the start. A range is in bounds exactly if the byte before its end can
/// be read, and this makes that true of the empty range at 0 too.
const BEFORE: usize = Mapping::PAGE;
/// Small programs stay below this, and do not pay for clearing a large page.
const LARGE_PAGES_FROM: usize = 2 << 20;

/// A linear memory, which never moves.
#[derive(Debug)]
pub struct Memory {
    mapping: Mapping,
    len: Cell<usize>,
    max_pages: Option<u32>,
    /// The bytes that it can grow to, if not all that an access can reach is reserved.
    pub(super) capacity: Option<usize>,
}

impl Memory {
    pub(super) fn new((pages, max_pages): Limits) -> std::io::Result<Memory> {
        let len = pages as usize * PAGE;
        let most = max_pages.unwrap_or(module::Memory::MAX_PAGES) as usize * PAGE;
        let tight = Allowance::of_addresses().filter(|allowance| allowance.left < REACH + SPARE);
        let capacity = tight.map(|allowance| (allowance.share(2) / PAGE * PAGE).min(most).max(len));
        let reach = capacity.map_or(REACH, |capacity| capacity + PAGE);
        let mapping = Mapping::reserve(BEFORE + reach, [Placement::MEMORY - BEFORE])?;
        mapping.prefer_large_pages(BEFORE + LARGE_PAGES_FROM);
        mapping.allow(0..BEFORE + len)?;
        Ok(Memory { mapping, len: Cell::new(len), max_pages, capacity })
    }

    pub(super) fn start(&self) -> usize {
        self.mapping.start() + BEFORE
    }

    pub(super) fn len_address(&self) -> usize {
        self.len.as_ptr() as usize
    }

    /// Its size now, and the most that it may have, in pages.
    pub fn limits(&self) -> Limits {
        ((self.len.get() / PAGE) as u32, self.max_pages)
    }

    /// Adds pages and gives the old number, if it can.
    pub(super) fn grow(&self, more: u32) -> Option<u32> {
        let (old, most) = self.limits();
        let new = old
            .checked_add(more)
            .filter(|&new| new <= most.unwrap_or(module::Memory::MAX_PAGES))
            .filter(|&new| self.capacity.is_none_or(|capacity| new as usize * PAGE <= capacity))?;
        self.mapping.allow(BEFORE + self.len.get()..BEFORE + new as usize * PAGE).ok()?;
        self.len.set(new as usize * PAGE);
        Census::add(more as usize * PAGE, self.len.get(), || usize::from(more > 0));
        Some(old)
    }

    /// The bytes from `start` on, if `len` of them are in bounds.
    #[inline]
    pub fn range(&self, start: usize, len: usize) -> Result<&[Cell<u8>], TrapKind> {
        // SAFETY: this many bytes are mapped for as long as `self`, and only this thread uses them.
        let all =
            unsafe { std::slice::from_raw_parts(self.start() as *const Cell<u8>, self.len.get()) };
        all.get(start..).and_then(|rest| rest.get(..len)).ok_or(TrapKind::MemoryOutOfBounds)
    }

    /// A copy of all its bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        self.range(0, self.len.get()).unwrap_or_default().iter().map(Cell::get).collect()
    }

    /// Lends all its bytes.
    ///
    /// # Safety
    /// `use_bytes` must not reach this memory in any other way.
    pub(super) unsafe fn with_bytes<T>(&self, use_bytes: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: as in `range`; the caller rules out a second reference.
        use_bytes(unsafe {
            std::slice::from_raw_parts_mut(self.start() as *mut u8, self.len.get())
        })
    }

    pub(super) fn write(&self, start: usize, bytes: &[u8]) -> Result<(), TrapKind> {
        self.range(start, bytes.len())?.iter().zip(bytes).for_each(|(cell, &byte)| cell.set(byte));
        Ok(())
    }

    pub(super) fn fill(&self, start: usize, byte: u8, len: usize) -> Result<(), TrapKind> {
        self.range(start, len)?.iter().for_each(|cell| cell.set(byte));
        Ok(())
    }

    pub(super) fn copy(&self, to: usize, from: usize, len: usize) -> Result<(), TrapKind> {
        self.range(to.max(from), len)?;
        // SAFETY: the closure uses only the slice.
        unsafe { self.with_bytes(|bytes| bytes.copy_within(from..from + len, to)) };
        Ok(())
    }
}
