//! The collected heap: bump allocation in a nursery, and a precise copying collector (Cheney's).
//!
//! A minor collection moves the nursery's survivors to the end of the old space, and a full one moves
//! all that is alive to the spare space. The next collection comes after several times the last one's
//! work has been allocated, so each allocated byte pays a bounded share.

mod collect;
mod object;
mod tags;

pub use object::{HEADER, Header, Object};
pub(crate) use tags::Tags;

use crate::RunConfig;
use crate::sys::Mapping;
use std::cell::Cell;
use std::ops::Range;
use tare_ir::module::{Function, FunctionKind};
use tare_ir::{Module, TrapKind, Type};

/// Small enough to stay in the processor's cache when little is alive.
const LEAST_ROOM: usize = 512 << 10;
const ROOM_PER_BYTE_OF_WORK: usize = 16;
const MOST_ROOM_PER_OLD_BYTE: usize = 2;

/// Where the next object goes, and where room ends. Compiled code bumps `top` by itself.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Bump {
    /// The first free byte.
    pub top: Cell<usize>,
    /// Allocation that would pass this asks the runtime.
    pub limit: Cell<usize>,
    /// The lowest object that has had a reference stored in it since the last collection, or the
    /// next old one to be. The nursery lies above that, so only old objects lower it.
    pub lowest_written: Cell<usize>,
}

impl Bump {
    /// Must accompany each store of a reference in an object that is not brand new.
    #[inline]
    pub fn note_write(&self, object: Object) {
        self.lowest_written.update(|lowest| lowest.min(object.bits() as usize));
    }
}

/// Offers every reference from outside the heap.
pub(crate) type Roots<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&mut u64));

pub(crate) struct Heap {
    /// Mapped at the first allocation.
    spaces: Option<Spaces>,
    shapes: Vec<collect::Shape>,
    max_bytes: usize,
    stress: bool,
    /// Whether C gets objects, and so may store references unnoticed.
    is_lent: bool,
    pub tags: Tags,
}

struct Spaces {
    old: Mapping,
    spare: Mapping,
    nursery: Mapping,
    /// The bytes in the old space, and those from which a collection is a full one.
    old_bytes: usize,
    full_from: usize,
    /// The bytes that the nursery was last given.
    room: usize,
}

impl Heap {
    pub fn new(module: &Module, config: &RunConfig) -> Heap {
        let takes_objects = |function: &Function| {
            matches!(function.kind, FunctionKind::Native(_))
                && module.signatures[function.signature].params().contains(&Type::Ref)
        };
        Heap {
            spaces: None,
            shapes: collect::shapes(module),
            max_bytes: config.max_heap,
            stress: config.gc_stress,
            is_lent: module.functions.values().any(takes_objects),
            tags: Tags::default(),
        }
    }

    /// Takes `bytes`, a multiple of 8, which hold garbage. It may collect first.
    pub fn allocate(&mut self, bump: &Bump, bytes: usize, roots: Roots) -> Result<usize, TrapKind> {
        if bump.top.get() + bytes > bump.limit.get() {
            crate::profile::Activity::Collector.during(|| self.make_room(bump, bytes, roots))?;
        }
        Ok(bump.top.replace(bump.top.get() + bytes))
    }

    fn make_room(&mut self, bump: &Bump, bytes: usize, roots: Roots) -> Result<(), TrapKind> {
        let mut spaces = match self.spaces.take() {
            Some(spaces) => spaces,
            None => Spaces::new(self.max_bytes, bump).map_err(|_| TrapKind::OutOfHeap)?,
        };
        let is_tight = |spaces: &Spaces| spaces.old_bytes + bytes + LEAST_ROOM > self.max_bytes;
        // Tags are followed all at once, which only a full collection repays.
        let tries_minor = spaces.old_bytes < spaces.full_from && self.tags.is_empty();
        let mut work = 0;
        if tries_minor {
            work += self.collect_young(&mut spaces, bump, roots);
        }
        if !tries_minor || self.stress || is_tight(&spaces) {
            work += self.collect_all(&mut spaces, bump, roots);
        }
        let most = (spaces.old_bytes * MOST_ROOM_PER_OLD_BYTE).max(LEAST_ROOM);
        let room = (work * ROOM_PER_BYTE_OF_WORK).max(spaces.room / 4 * 3).clamp(LEAST_ROOM, most);
        if spaces.room > 4 * (room + bytes) {
            spaces.nursery.release_from(room + bytes);
        }
        spaces.room = room;
        let free = self.max_bytes - spaces.old_bytes;
        bump.limit.set(if self.stress { 0 } else { bump.top.get() + free.min(bytes + room) });
        bump.lowest_written.set(spaces.old_objects().end + HEADER);
        self.spaces = Some(spaces);
        if bytes <= free { Ok(()) } else { Err(TrapKind::OutOfHeap) }
    }

    /// Empties the nursery into the old space. Gives the work done, in bytes copied.
    fn collect_young(&self, spaces: &mut Spaces, bump: &Bump, roots: Roots) -> usize {
        let (old, young) = (spaces.old_objects(), spaces.take_young(bump));
        let written = if self.is_lent { old.start } else { bump.lowest_written.get() - HEADER };
        // SAFETY: the limit left the old space room for all the young objects, the roots are
        // precise, and no old object below `written` refers to a young one.
        let copied = unsafe {
            collect::copy_live(&self.shapes, &[young.clone(), 0..0], written..old.end, roots)
        };
        self.poison(young);
        spaces.old_bytes = copied.end - old.start;
        copied.end - old.end + (old.end - written) / 4 + copied.roots * HEADER
    }

    /// Empties the nursery and the old space into the spare one, which becomes the old one.
    fn collect_all(&mut self, spaces: &mut Spaces, bump: &Bump, roots: Roots) -> usize {
        let (from, start) = ([spaces.take_young(bump), spaces.old_objects()], spaces.spare.start());
        // SAFETY: both ranges hold whole objects, together no more than the spare space has room
        // for, and the roots are precise.
        let copied = unsafe { collect::copy_live(&self.shapes, &from, start..start, roots) };
        // SAFETY: the copying has just ended.
        unsafe { self.tags.follow(&from) };
        from.iter().for_each(|range| self.poison(range.clone()));
        let live = copied.end - start;
        let full_from = 2 * live + 4 * LEAST_ROOM;
        if spaces.old_bytes > 4 * full_from {
            spaces.old.release_from(full_from);
        }
        std::mem::swap(&mut spaces.old, &mut spaces.spare);
        (spaces.old_bytes, spaces.full_from) = (live, full_from);
        live + copied.roots * HEADER
    }

    fn poison(&self, emptied: Range<usize>) {
        if self.stress {
            // SAFETY: nothing refers there; whatever wrongly does now reads nonsense.
            unsafe { (emptied.start as *mut u8).write_bytes(0xdb, emptied.len()) };
        }
    }
}

impl Spaces {
    fn new(max_bytes: usize, bump: &Bump) -> std::io::Result<Spaces> {
        let map = || Mapping::usable(max_bytes, None);
        let mut all = [map()?, map()?, map()?];
        all.iter().for_each(|space| space.prefer_large_pages(0));
        all.sort_by_key(Mapping::start);
        let [old, spare, nursery] = all;
        bump.top.set(nursery.start());
        bump.lowest_written.set(old.start() + HEADER);
        Ok(Spaces { old, spare, nursery, old_bytes: 0, full_from: 4 * LEAST_ROOM, room: 0 })
    }

    fn old_objects(&self) -> Range<usize> {
        self.old.start()..self.old.start() + self.old_bytes
    }

    /// The nursery's objects, whose room is given out anew from now on.
    fn take_young(&self, bump: &Bump) -> Range<usize> {
        self.nursery.start()..bump.top.replace(self.nursery.start())
    }
}
