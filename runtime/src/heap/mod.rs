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

use crate::profile::Census;
use crate::sys::{Allowance, Mapping, Size};
use crate::{RunConfig, Stop};
use std::cell::Cell;
use std::ops::Range;
use tare_ir::module::{Function, FunctionKind};
use tare_ir::{Module, TrapKind, Type};

const DEFAULT_MAX_BYTES: usize = 2 << 30;
/// Small enough to stay in the processor's cache when little is alive.
const MIN_ROOM: usize = 512 << 10;
/// The room given for each byte of a minor collection's work, and of a full one's.
const ROOM_PER_MINOR_BYTE: usize = 16;
const ROOM_PER_LIVE_BYTE: usize = 4;
/// With less alive, a full collection is as good as free.
const LITTLE_ALIVE: usize = 64 << 10;

/// Where the next object goes, and where room ends. Compiled code bumps `top` by itself.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Bump {
    /// The first free byte.
    pub top: Cell<usize>,
    /// Allocation that would pass this asks the runtime.
    pub limit: Cell<usize>,
    /// The old objects from this one up are scanned at the next minor collection. Storing a reference
    /// in an object below it lowers it; the nursery lies above all old objects.
    pub lowest_written: Cell<usize>,
}

impl Bump {
    /// The most room that may be taken for later objects along with one. The heap's limit leaves it
    /// out, so that the objects which fit never fail for those that follow.
    pub const MAX_FOLDED_BYTES: usize = 512;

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
    /// Whether the user chose that size. If not, it shrinks to what the system grants.
    is_chosen: bool,
    stress: bool,
    /// Whether C gets objects, and so may store references unnoticed.
    is_lent: bool,
    pub tags: Tags,
}

struct Spaces {
    old: Mapping,
    spare: Mapping,
    nursery: Mapping,
    old_bytes: usize,
    /// What the last full collection found alive, and about what a minor one has been costing.
    live: usize,
    minor_work: usize,
    /// The bytes that the nursery was last given.
    room: usize,
    /// The nursery's bytes that a census has been offered.
    counted: usize,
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
            max_bytes: config.max_heap.unwrap_or(DEFAULT_MAX_BYTES),
            is_chosen: config.max_heap.is_some(),
            stress: config.gc_stress,
            is_lent: module.functions.values().any(takes_objects),
            tags: Tags::default(),
        }
    }

    /// Takes `bytes` and `behind` more, multiples of 8, which hold garbage. It may collect first.
    pub fn allocate(
        &mut self,
        bump: &Bump,
        bytes: usize,
        behind: usize,
        roots: Roots,
    ) -> Result<usize, Stop> {
        assert!(behind <= Bump::MAX_FOLDED_BYTES, "the spaces have no more to spare");
        if bump.top.get() + bytes + behind > bump.limit.get() {
            self.report_new_objects(bump);
            crate::profile::Activity::Collector.during(|| self.make_room(bump, bytes, roots))?;
        }
        Ok(bump.top.replace(bump.top.get() + bytes + behind))
    }

    /// Offers a [`Census`] the objects made since the last time.
    pub fn report_new_objects(&mut self, bump: &Bump) {
        let Some(spaces) = &mut self.spaces else { return };
        let (start, top) = (spaces.nursery.start(), bump.top.get());
        let new = start + std::mem::replace(&mut spaces.counted, top - start)..top;
        // SAFETY: allocation went on from the earlier top, and nothing has been collected since.
        let count = || unsafe { collect::count(&self.shapes, new.clone()) };
        Census::add(new.len(), spaces.old_bytes + spaces.counted, count);
    }

    fn make_room(&mut self, bump: &Bump, bytes: usize, roots: Roots) -> Result<(), Stop> {
        let mut spaces = match self.spaces.take() {
            Some(spaces) => spaces,
            None => self.map_spaces(bump)?,
        };
        let is_tight = |spaces: &Spaces| spaces.old_bytes + bytes + MIN_ROOM > self.max_bytes;
        // Tags are followed all at once, which only a full collection repays.
        let is_minor = self.tags.is_empty() && (self.stress || spaces.suits_minor(self.max_bytes));
        let mut room = 0;
        if is_minor {
            spaces.minor_work = self.collect_young(&mut spaces, bump, roots);
            room = (spaces.minor_work * ROOM_PER_MINOR_BYTE).max(spaces.room / 4 * 3);
        }
        if !is_minor || self.stress || is_tight(&spaces) {
            room = self.collect_all(&mut spaces, bump, roots) * ROOM_PER_LIVE_BYTE;
            // So that a minor one is tried again some time.
            spaces.minor_work -= spaces.minor_work / 8;
        }
        let room = room.clamp(MIN_ROOM, 2 * spaces.max_old_bytes());
        if spaces.room > 4 * (room + bytes) + 16 * MIN_ROOM {
            spaces.nursery.release_from(room + bytes);
        }
        spaces.room = room;
        let free = self.max_bytes.saturating_sub(spaces.old_bytes);
        bump.limit.set(if self.stress { 0 } else { bump.top.get() + free.min(bytes + room) });
        bump.lowest_written.set(spaces.old_objects().end + HEADER);
        self.spaces = Some(spaces);
        if bytes <= free { Ok(()) } else { Err(self.exhausted()) }
    }

    fn map_spaces(&mut self, bump: &Bump) -> Result<Spaces, Stop> {
        if let Some(allowance) = Allowance::of_memory().filter(|_| !self.is_chosen) {
            // A quarter for each space, and one for the compiler and C.
            self.max_bytes = self.max_bytes.min(allowance.share(4));
        }
        loop {
            match Spaces::new(self.max_bytes, bump) {
                Ok(spaces) => return Ok(spaces),
                // Not every limit can be read: the system may refuse to overcommit.
                Err(_) if !self.is_chosen && self.max_bytes > MIN_ROOM => self.max_bytes /= 2,
                Err(error) => {
                    let size = Size(self.max_bytes);
                    return Err(Stop::Host(format!(
                        "cannot map one of the three spaces for a heap of {size} (see --max-heap): {error}"
                    )));
                }
            }
        }
    }

    fn exhausted(&self) -> Stop {
        if self.is_chosen || self.max_bytes == DEFAULT_MAX_BYTES {
            return TrapKind::OutOfHeap.into();
        }
        let limit = Allowance::of_memory().map_or("the system".into(), |limit| limit.to_string());
        let cause = format!("out of heap: {limit} leaves room for {}", Size(self.max_bytes));
        Stop::explained(TrapKind::OutOfHeap, cause)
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
        spaces.live = copied.end - start;
        if spaces.old_bytes > 4 * spaces.max_old_bytes() {
            spaces.old.release_from(spaces.max_old_bytes());
        }
        std::mem::swap(&mut spaces.old, &mut spaces.spare);
        spaces.old_bytes = spaces.live;
        spaces.live + copied.roots * HEADER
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
        let map = || Mapping::usable(max_bytes.saturating_add(Bump::MAX_FOLDED_BYTES), None);
        let mut all = [map()?, map()?, map()?];
        all.iter().for_each(|space| space.prefer_large_pages(0));
        all.sort_by_key(Mapping::start);
        let [old, spare, nursery] = all;
        bump.top.set(nursery.start());
        bump.lowest_written.set(old.start() + HEADER);
        Ok(Spaces {
            old,
            spare,
            nursery,
            old_bytes: 0,
            live: 0,
            minor_work: 0,
            room: 0,
            counted: 0,
        })
    }

    /// A minor collection keeps all that dead old objects refer to, which for a queue is everything.
    /// So it must have been cheaper than a full one, and the heap must have room for the garbage.
    fn suits_minor(&self, max_bytes: usize) -> bool {
        self.live > LITTLE_ALIVE.max(self.minor_work)
            && (self.old_bytes..max_bytes / 2).contains(&self.max_old_bytes())
    }

    fn max_old_bytes(&self) -> usize {
        2 * self.live + 4 * MIN_ROOM
    }

    fn old_objects(&self) -> Range<usize> {
        self.old.start()..self.old.start() + self.old_bytes
    }

    /// The nursery's objects, whose room is given out anew from now on.
    fn take_young(&mut self, bump: &Bump) -> Range<usize> {
        self.counted = 0;
        self.nursery.start()..bump.top.replace(self.nursery.start())
    }
}
