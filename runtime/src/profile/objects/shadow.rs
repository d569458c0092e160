//! Shadow memory, through which compiled code gets from an address in linear memory to the counters
//! of the block that contains it, without a branch or a call.
//!
//! Three tables and a mask lie around one base address:
//!
//! ```text
//! base + BLOCKS   a `Block` for each live block
//! base + FIELDS   for each allocation site, `Accesses` for each offset in its blocks
//! base + MASK     a word that is combined with an address by `and`, to give its entry below
//! base            for each 4 bytes of linear memory, the distance of its `Block` from the first
//! ```
//!
//! An address that is in no block has the entry 0. That leads to a dummy `Block` and a dummy site,
//! whose counters nobody reads. While the program's allocator runs, the mask is 0, so that all its
//! accesses go there too.
//!
//! The tables are mapped read-only, and only the parts in use are made writable. Read-only zero pages
//! take no memory and do not count against `ulimit -d`.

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
    pub start: usize,
    /// The distance of its site's counters from the first site's.
    pub fields: u32,
    pub(super) site: u32,
    /// The bytes that it owns in the shadow memory.
    pub(super) size: usize,
    pub(super) id: u64,
}

/// The tables that compiled code updates at each load and store.
pub struct Shadow {
    mapping: Mapping,
    /// For each [`Table`], how many of its first bytes are writable.
    writable: [usize; 3],
}

/// The tables, in the order of their addresses.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Blocks,
    Fields,
    Owners,
}

/// The size of each of the first two tables.
const TABLE_BYTES: usize = 1 << 30;
/// A table is made writable this many bytes at a time, to spare system calls.
const STEP: usize = 1 << 20;

impl Shadow {
    /// Where the blocks start, from the base.
    pub const BLOCKS: i32 = i32::MIN;
    /// Where the sites' counters start.
    pub const FIELDS: i32 = Shadow::BLOCKS + TABLE_BYTES as i32;
    /// Where the mask is.
    pub const MASK: i32 = -8;
    /// All offsets from this on share their counters.
    pub const LAST_OFFSET: u32 = 1024;
    /// The bytes that share an owner, and the size of its entry.
    pub(super) const GRANULE: usize = 4;
    /// The size of one site's counters.
    pub(super) const SITE_BYTES: usize = (Shadow::LAST_OFFSET as usize + 1) * size_of::<Accesses>();
    pub(super) const MAX_SITES: usize = (TABLE_BYTES - Mapping::PAGE) / Shadow::SITE_BYTES - 1;
    pub(super) const MAX_BLOCKS: usize = TABLE_BYTES / size_of::<Block>() - 1;

    /// The tables for a memory that can grow to `capacity` bytes.
    pub(super) fn new(capacity: usize) -> io::Result<Shadow> {
        let mapping = Mapping::read_only(2 * TABLE_BYTES + (capacity + 1).next_multiple_of(STEP))?;
        mapping.allow(2 * TABLE_BYTES - Mapping::PAGE..2 * TABLE_BYTES)?;
        let mut shadow = Shadow { mapping, writable: [0; 3] };
        shadow.make_writable(Table::Blocks, size_of::<Block>())?;
        shadow.make_writable(Table::Fields, Shadow::SITE_BYTES)?;
        shadow.set_counting(true);
        Ok(shadow)
    }

    pub(super) fn base(&self) -> usize {
        self.mapping.start() + 2 * TABLE_BYTES
    }

    /// Says whether compiled code counts an access for its block, or for the dummy.
    pub(super) fn set_counting(&self, is_counting: bool) {
        let mask = self.base().wrapping_add_signed(Shadow::MASK as isize) as *mut usize;
        // SAFETY: `new` made the word writable, and no site's counters reach it.
        unsafe { mask.write(if is_counting { !(Shadow::GRANULE - 1) } else { 0 }) };
    }

    /// Must come before the first `bytes` of a table are written.
    pub(super) fn make_writable(&mut self, table: Table, bytes: usize) -> io::Result<()> {
        let (start, writable) = (table as usize * TABLE_BYTES, &mut self.writable[table as usize]);
        if bytes > *writable {
            self.mapping.allow(start + *writable..start + bytes.next_multiple_of(STEP))?;
            *writable = bytes.next_multiple_of(STEP);
        }
        Ok(())
    }

    pub(super) fn block(&self, distance: u32) -> &Cell<Block> {
        &self.table(Table::Blocks)[distance as usize / size_of::<Block>()]
    }

    pub(super) fn fields(&self, distance: u32) -> &[Cell<Accesses>] {
        let first = distance as usize / size_of::<Accesses>();
        &self.table(Table::Fields)[first..=first + Shadow::LAST_OFFSET as usize]
    }

    /// The entry of any address.
    pub(super) fn owner(&self, address: usize) -> u32 {
        self.table(Table::Owners).get(address / Shadow::GRANULE).map_or(0, Cell::get)
    }

    /// The entries of a block. There are none if it lies outside the memory.
    pub(super) fn owners(&self, Block { start, size, .. }: Block) -> &[Cell<u32>] {
        let entries = start / Shadow::GRANULE..(start + size).div_ceil(Shadow::GRANULE);
        self.table(Table::Owners).get(entries).unwrap_or_default()
    }

    /// The writable part of a table.
    fn table<T>(&self, table: Table) -> &[Cell<T>] {
        let start = (self.mapping.start() + table as usize * TABLE_BYTES) as *const Cell<T>;
        // SAFETY: that part is mapped, and each table is always read as the same plain numbers.
        unsafe { std::slice::from_raw_parts(start, self.writable[table as usize] / size_of::<T>()) }
    }
}
