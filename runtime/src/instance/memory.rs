//! Linear memory, with bounds checks by guard pages.
//!
//! Every address that a 32-bit access can form is reserved, and an access beyond the memory's size
//! faults, so compiled code needs no explicit checks. For a 64-bit memory, or if `ulimit -v`
//! forbids so large a reservation, less is reserved, and code clamps each address to the guard page
//! that follows.

use super::Placement;
use crate::profile::Census;
use crate::sys::{Allowance, Mapping};
use std::cell::Cell;
use tare_ir::module::{self, Limits};
use tare_ir::{TrapKind, Type};

const PAGE: usize = module::Memory::PAGE;
/// The bytes that an access can reach: a 32-bit index, plus a 32-bit offset, plus its width.
const REACH: usize = (8 << 30) + PAGE;
/// The most that a memory with 64-bit addresses grows to.
const MAX_WIDE: usize = 64 << 30;
/// The address space that must remain after the reservation, for code and the compiler.
const SPARE: usize = 1 << 30;
/// One readable page before the start. A range is in bounds exactly if the byte before its end can
/// be read, and this makes that true of the empty range at 0 too.
const BEFORE: usize = Mapping::PAGE;
/// Huge pages are used from this offset on, so that small programs do not pay for zeroing one.
const LARGE_PAGES_FROM: usize = 2 << 20;

/// A linear memory, which never moves.
#[derive(Debug)]
pub struct Memory {
    mapping: Mapping,
    len: Cell<usize>,
    max_pages: Option<u64>,
    pub(super) index: Type,
    pub(super) is_shared: bool,
    /// The bytes that it can grow to, if not all that an access can reach is reserved.
    pub(super) capacity: Option<usize>,
}

impl Memory {
    /// The bytes that it may grow to.
    fn most(memory: &module::Memory) -> usize {
        let bound = if memory.index == Type::I64 {
            MAX_WIDE
        } else {
            module::Memory::MAX_PAGES as usize * PAGE
        };
        memory.limits.1.map_or(bound, |pages| bound.min(PAGE.saturating_mul(pages as usize)))
    }

    /// Its [`capacity`](Memory::capacity) when the address space is not limited.
    pub(super) fn usual_capacity(memory: &module::Memory) -> Option<usize> {
        (memory.index == Type::I64).then(|| Memory::most(memory))
    }

    pub(super) fn new(memory: &module::Memory) -> std::io::Result<Memory> {
        let (len, most, usual) = (
            PAGE.saturating_mul(memory.limits.0 as usize),
            Memory::most(memory),
            Memory::usual_capacity(memory),
        );
        if len > most {
            return Err(std::io::Error::other(format!(
                "it starts above the limit of {}",
                crate::sys::Size(most)
            )));
        }
        let tight = Allowance::of_addresses()
            .filter(|allowance| allowance.left < usual.unwrap_or(REACH) + SPARE);
        let capacity =
            tight.map(|allowance| (allowance.share(2) / PAGE * PAGE).min(most).max(len)).or(usual);
        let reach = capacity.map_or(REACH, |capacity| capacity + PAGE);
        let mapping = Mapping::reserve(BEFORE + reach, [Placement::MEMORY - BEFORE])?;
        mapping.prefer_large_pages(BEFORE + LARGE_PAGES_FROM);
        mapping.allow(0..BEFORE + len)?;
        Ok(Memory {
            mapping,
            len: Cell::new(len),
            max_pages: memory.limits.1,
            index: memory.index,
            is_shared: memory.is_shared,
            capacity,
        })
    }

    pub(super) fn start(&self) -> usize {
        self.mapping.start() + BEFORE
    }

    /// Its size now.
    pub(crate) fn bytes(&self) -> usize {
        self.len.get()
    }

    pub(super) fn len_address(&self) -> usize {
        self.len.as_ptr() as usize
    }

    /// Its size now, and the most that it may have, in pages.
    pub fn limits(&self) -> Limits {
        ((self.len.get() / PAGE) as u64, self.max_pages)
    }

    /// Adds pages and gives the old number, if it can.
    pub(super) fn grow(&self, more: u64) -> Option<u64> {
        let (old, most) = self.limits();
        let new = old.checked_add(more).filter(|&new| new <= most.unwrap_or(u64::MAX)).filter(
            |&new| {
                new <= self
                    .capacity
                    .map_or(module::Memory::MAX_PAGES as usize, |bytes| bytes / PAGE)
                    as u64
            },
        )?;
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

    /// Lends all the bytes of a memory, or none if there is no memory.
    ///
    /// # Safety
    /// `use_bytes` must not reach this memory in any other way.
    #[inline]
    pub(crate) unsafe fn lend<T>(
        memory: Option<&Memory>,
        use_bytes: impl FnOnce(&mut [u8]) -> T,
    ) -> T {
        // SAFETY: as in `range`; the caller rules out a second reference.
        use_bytes(memory.map_or(&mut [], |memory| unsafe {
            std::slice::from_raw_parts_mut(memory.start() as *mut u8, memory.len.get())
        }))
    }

    pub(super) fn write(&self, start: usize, bytes: &[u8]) -> Result<(), TrapKind> {
        self.range(start, bytes.len())?.iter().zip(bytes).for_each(|(cell, &byte)| cell.set(byte));
        Ok(())
    }

    pub(super) fn fill(&self, start: usize, byte: u8, len: usize) -> Result<(), TrapKind> {
        self.range(start, len)?.iter().for_each(|cell| cell.set(byte));
        Ok(())
    }

    pub(super) fn copy_from(
        &self,
        to: usize,
        source: &Memory,
        from: usize,
        len: usize,
    ) -> Result<(), TrapKind> {
        let (to, from) = (self.range(to, len)?, source.range(from, len)?);
        // SAFETY: both ranges are cells in bounds, and may overlap.
        unsafe { (to.as_ptr() as *mut u8).copy_from(from.as_ptr().cast(), len) };
        Ok(())
    }
}
