//! From an address in linear memory to the counters of its block, without a branch or a call.
//!
//! Around one base address lie three tables, of which only the pages in use take memory:
//!
//! ```text
//! base + BLOCKS   a `Block` for each live block
//! base + FIELDS   for each site, `Accesses` for each offset
//! base            for each 4 bytes of linear memory, the distance of its `Block` from the first
//! ```
//!
//! What is in no block leads to the first `Block` and the first site, which nobody reads.

use super::Accesses;
use crate::sys::Mapping;
use std::cell::Cell;
use std::io;

/// The record of a live block. All zeros is a vacant one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    /// Its own counts.
    pub accesses: Accesses,
    /// Its address.
    pub start: u32,
    /// The distance of its site's counters from the first site's.
    pub fields: u32,
    pub(super) size: u32,
    pub(super) site: u32,
    pub(super) id: u64,
}

/// The tables that compiled code updates at each load and store.
pub struct Shadow(Mapping);

const TABLE: usize = 1 << 30;
const OWNERS: usize = 1 << 32;

impl Shadow {
    /// Where the blocks start, from the base.
    pub const BLOCKS: i32 = i32::MIN;
    /// Where the sites' counters start.
    pub const FIELDS: i32 = Shadow::BLOCKS + TABLE as i32;
    /// The bytes that share an owner, and the size of its entry.
    pub const GRANULE: u32 = 4;
    /// All offsets from this on share their counters.
    pub const LAST_OFFSET: u32 = 1024;
    /// The size of one site's counters.
    pub(super) const SITE_BYTES: usize = (Shadow::LAST_OFFSET as usize + 1) * size_of::<Accesses>();
    pub(super) const MAX_SITES: usize = TABLE / Shadow::SITE_BYTES - 1;
    pub(super) const MAX_BLOCKS: usize = TABLE / size_of::<Block>() - 1;

    pub(super) fn new() -> io::Result<Shadow> {
        Mapping::usable(2 * TABLE + OWNERS, None).map(Shadow)
    }

    pub(super) fn base(&self) -> usize {
        self.0.start() + 2 * TABLE
    }

    pub(super) fn block(&self, distance: u32) -> &Cell<Block> {
        &self.table(0, TABLE)[distance as usize / size_of::<Block>()]
    }

    pub(super) fn fields(&self, distance: u32) -> &[Cell<Accesses>] {
        let first = distance as usize / size_of::<Accesses>();
        &self.table(TABLE, TABLE)[first..=first + Shadow::LAST_OFFSET as usize]
    }

    /// The entries of a range, which has at least one.
    pub(super) fn owners(&self, start: u32, size: u32) -> &[Cell<u32>] {
        let [first, last] = [start, start.saturating_add(size.max(1) - 1)]
            .map(|address| (address / Shadow::GRANULE) as usize);
        &self.table(2 * TABLE, OWNERS)[first..=last]
    }

    fn table<T>(&self, offset: usize, bytes: usize) -> &[Cell<T>] {
        let start = (self.0.start() + offset) as *const Cell<T>;
        // SAFETY: each table is within the mapping, and is always read as the same plain numbers.
        unsafe { std::slice::from_raw_parts(start, bytes / size_of::<T>()) }
    }
}
