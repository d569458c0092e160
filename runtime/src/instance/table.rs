//! Tables of references.

use std::cell::{Cell, RefCell};
use std::ops::Range;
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

/// A table or an element segment. A reference to a function is the address of its [`Entry`](super::Entry).
#[derive(Debug)]
pub struct Table {
    pub(super) header: TableHeader,
    pub(super) ty: Type,
    most: Option<u64>,
    /// The entries, unless they lie in the instance's state.
    owned: Option<RefCell<Vec<u64>>>,
    /// The remembered set: the ranges written since the last collection, and their total length.
    /// The length is `usize::MAX` once it exceeds the table's, and the whole table is then scanned.
    written: RefCell<(Vec<Range<usize>>, usize)>,
}

impl Table {
    /// The most entries in a table.
    pub(super) const MAX_ENTRIES: u32 = 10_000_000;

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
        Table { header, ty, most, owned, written: Default::default() }
    }

    /// Its size now, and the most that it may have.
    pub fn limits(&self) -> Limits {
        (self.header.len.get() as u64, self.most)
    }

    /// One entry.
    #[inline]
    pub fn get(&self, index: usize) -> Result<u64, TrapKind> {
        // SAFETY: it is in bounds.
        self.start_of(index, 1).map(|entry| unsafe { entry.read() })
    }

    /// Adds entries and gives the old number, if it can.
    pub(super) fn grow(&self, value: u64, more: u64) -> Option<u64> {
        let old = self.limits().0;
        let new = old
            .checked_add(more)
            .filter(|&new| new <= self.most.unwrap_or(u64::MAX).min(Table::MAX_ENTRIES.into()))?;
        if more > 0 {
            let mut entries = self.owned.as_ref()?.borrow_mut();
            entries.try_reserve(more as usize).ok()?;
            entries.resize(new as usize, value);
            self.header.entries.set(entries.as_mut_ptr() as usize);
            self.header.len.set(new as usize);
            self.note_write(old as usize, more as usize);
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
        self.note_write(start, len);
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
        let (start, to, from) = (to, self.start_of(to, len)?, source.start_of(from, len)?);
        self.note_write(start, len);
        // SAFETY: both ranges are in bounds, and may overlap.
        unsafe { to.copy_from(from, len) };
        Ok(())
    }

    /// Empties a segment.
    pub(super) fn clear(&self) {
        self.header.len.set(0);
        self.written.take();
    }

    fn note_write(&self, start: usize, len: usize) {
        let (ranges, total) = &mut *self.written.borrow_mut();
        if self.ty.is_traced() && len > 0 && *total != usize::MAX {
            ranges.push(start..start + len);
            *total = Some(*total + len)
                .filter(|&total| total <= self.header.len.get())
                .unwrap_or(usize::MAX);
        }
    }

    pub(super) fn visit_roots(&self, is_minor: bool, visit: &mut dyn FnMut(&mut u64)) {
        let (mut ranges, total) = self.written.take();
        if !is_minor || total == usize::MAX {
            ranges = std::iter::once(0..self.header.len.get()).collect();
        }
        ranges.into_iter().flatten().for_each(|index| {
            // SAFETY: each range was in bounds when it was noted, and a table that shrinks forgets them.

            visit(unsafe { &mut *(self.header.entries.get() as *mut u64).add(index) })
        });
    }

    pub(super) fn start_of(&self, start: usize, len: usize) -> Result<*mut u64, TrapKind> {
        let fits = start.checked_add(len).is_some_and(|end| end <= self.header.len.get());
        fits.then(|| (self.header.entries.get() + 8 * start) as *mut u64)
            .ok_or(TrapKind::TableOutOfBounds)
    }
}
