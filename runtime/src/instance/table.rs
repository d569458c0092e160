//! Tables of references.

use std::cell::{Cell, RefCell};
use tare_ir::module::Limits;
use tare_ir::{TrapKind, Type};

/// What compiled code reads of a table that can grow.
#[repr(C)]
#[derive(Debug)]
pub struct TableHeader {
    /// The address of its first entry.
    pub entries: Cell<usize>,
    /// The number of entries.
    pub len: Cell<usize>,
}

/// A table. An entry is null, an external reference, or the address of an [`Entry`](super::Entry).
#[derive(Debug)]
pub struct Table {
    pub(super) header: TableHeader,
    pub(super) ty: Type,
    most: Option<u32>,
    /// The entries, unless they lie in the instance's state.
    owned: Option<RefCell<Vec<u64>>>,
}

impl Table {
    /// The most entries in a table.
    pub const MAX_ENTRIES: u32 = 10_000_000;

    /// A table of nulls, with its entries at `fixed_at` if it never grows.
    ///
    /// # Safety
    /// There must be room there, zeroed, for as long as the table is used.
    pub(super) unsafe fn new(ty: Type, (len, most): Limits, fixed_at: Option<usize>) -> Table {
        let mut owned = fixed_at.is_none().then(|| RefCell::new(vec![0; len as usize]));
        let entries = match &mut owned {
            Some(owned) => owned.get_mut().as_mut_ptr() as usize,
            None => fixed_at.unwrap_or(0),
        };
        let header = TableHeader { entries: Cell::new(entries), len: Cell::new(len as usize) };
        Table { header, ty, most, owned }
    }

    /// Its size now, and the most that it may have.
    pub fn limits(&self) -> Limits {
        (self.header.len.get() as u32, self.most)
    }

    /// One entry.
    #[inline]
    pub fn get(&self, index: usize) -> Result<u64, TrapKind> {
        // SAFETY: it is in bounds.
        self.start_of(index, 1).map(|entry| unsafe { entry.read() })
    }

    /// Adds entries and gives the old number, if it can.
    pub(super) fn grow(&self, value: u64, more: u32) -> Option<u32> {
        let old = self.limits().0;
        let new = old
            .checked_add(more)
            .filter(|&new| new <= self.most.unwrap_or(u32::MAX).min(Table::MAX_ENTRIES))?;
        if more > 0 {
            let mut entries = self.owned.as_ref()?.borrow_mut();
            entries.try_reserve(more as usize).ok()?;
            entries.resize(new as usize, value);
            self.header.entries.set(entries.as_mut_ptr() as usize);
            self.header.len.set(new as usize);
        }
        Some(old)
    }

    /// Sets the entries from `start` on, all of them or none.
    pub(super) fn write(
        &self,
        start: usize,
        values: impl ExactSizeIterator<Item = u64>,
    ) -> Result<(), TrapKind> {
        let (len, first) = (values.len(), self.start_of(start, values.len())?);
        // SAFETY: they are in bounds.
        (0..len).zip(values).for_each(|(index, value)| unsafe { first.add(index).write(value) });
        Ok(())
    }

    pub(super) fn copy_from(
        &self,
        to: usize,
        source: &Table,
        from: usize,
        len: usize,
    ) -> Result<(), TrapKind> {
        let (to, from) = (self.start_of(to, len)?, source.start_of(from, len)?);
        // SAFETY: both ranges are in bounds, and may overlap.
        unsafe { to.copy_from(from, len) };
        Ok(())
    }

    fn start_of(&self, start: usize, len: usize) -> Result<*mut u64, TrapKind> {
        let fits = start.checked_add(len).is_some_and(|end| end <= self.header.len.get());
        fits.then(|| (self.header.entries.get() + 8 * start) as *mut u64)
            .ok_or(TrapKind::TableOutOfBounds)
    }
}
