//! The garbage-collected heap: a precise, generational copying collector with bump allocation.
//!
//! New objects are allocated in a nursery, inline by compiled code. A minor collection promotes all
//! the nursery's survivors to the end of the old space. A full collection is a semispace copy: it
//! moves everything that is alive to the spare space, which becomes the old space. Both use
//! Cheney's algorithm, in `collect`.
//!
//! A minor collection does not trace the old space. That is sound because the write barrier, in
//! `barrier`, records every old slot that may point into the nursery. C code stores without a
//! barrier, so if objects are passed to C, the whole old space is scanned instead.
//!
//! After each collection, the nursery is sized to a multiple of that collection's work, within
//! fixed bounds. This amortizes the work over the bytes allocated before the next one.

mod barrier;
mod collect;
mod kinds;
mod object;
mod spaces;

pub use barrier::copy_references;
pub(crate) use kinds::{Kinds, ModuleKinds};
pub use object::{HEADER, Header, Object};

use crate::profile::{Activity, Census};
use crate::sys::{Allowance, Size};
use crate::{RunConfig, Stop};
use collect::Format;
use spaces::Spaces;
use std::cell::Cell;
use std::ops::Range;
use tare_ir::TrapKind;

const DEFAULT_MAX_BYTES: usize = 2 << 30;
/// The smallest nursery, which stays in the processor's cache when little is alive.
const MIN_ROOM: usize = 512 << 10;
/// The largest nursery. If most objects survive, a larger one only takes more memory.
const MAX_ROOM: usize = 16 << 20;
/// The bytes of nursery for each byte of work in a minor collection, and in a full one.
const ROOM_PER_MINOR_BYTE: usize = 16;
const ROOM_PER_LIVE_BYTE: usize = 4;

/// The allocation and write-barrier state that compiled code reads and writes inline.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Bump {
    /// The first free byte.
    pub top: Cell<usize>,
    /// An allocation that would pass this address calls the runtime.
    pub limit: Cell<usize>,
    /// Young objects lie above this, and old ones below.
    pub nursery: Cell<usize>,
    /// The base of the write barrier's bitmap, biased so that it can be indexed by an absolute
    /// address.
    pub cards: Cell<usize>,
    /// The end of the write barrier's list of dirty cards.
    pub written: Cell<usize>,
}

impl Bump {
    /// The most bytes that a folded allocation may reserve for the objects after its first. They do
    /// not count against the heap's limit, so folding never makes an object that fits fail to
    /// allocate.
    pub const MAX_FOLDED_BYTES: usize = 512;
}

/// Enumerates the roots, by calling its argument on each slot.
pub(crate) type Roots<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&mut u64));

/// The interface through which the collector calls back into the program.
pub(crate) trait Mutator {
    /// Visits every root. For a minor collection it may skip those that have not been written since
    /// the last collection.
    fn visit_roots(&mut self, is_minor: bool, visit: &mut dyn FnMut(&mut u64));
    /// Receives the objects that have died. It is called only if objects have a prefix, for the
    /// object profiler.
    fn bury(&mut self, dead: Dead);
}

/// The dead objects in one evacuated space.
pub(crate) struct Dead<'a> {
    format: Format<'a>,
    emptied: Range<usize>,
}

impl Dead<'_> {
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(Object)) {
        // SAFETY: only `Heap::clear` makes one, of a range that is still intact.
        unsafe { self.format.visit(self.emptied, true, |dead| visit(Object::new(dead as u128))) }
    }
}

/// How many collections there have been.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Collections {
    /// Those of the nursery alone.
    pub minor: u64,
    /// Their work: the bytes that they copied, and a word for each root and each written slot.
    pub minor_work: u64,
    /// Those of the whole heap.
    pub full: u64,
}

pub(crate) struct Heap {
    /// Mapped at the first allocation.
    spaces: Option<Spaces>,
    pub kinds: Kinds,
    /// The bytes before each object's header, which are zero in a new one: the object profile's record.
    pub prefix: usize,
    max_bytes: usize,
    /// Whether the user chose that size. If not, it shrinks to what the system grants.
    is_chosen: bool,
    stress: bool,
    /// Whether objects are passed to C, which may store references in them without a write barrier.
    pub is_lent: bool,
    pub collections: Collections,
}

impl Heap {
    pub fn new(config: &RunConfig, prefix: usize) -> Heap {
        Heap {
            spaces: None,
            kinds: Kinds::default(),
            prefix,
            max_bytes: config.max_heap.unwrap_or(DEFAULT_MAX_BYTES),
            is_chosen: config.max_heap.is_some(),
            stress: config.gc_stress,
            is_lent: false,
            collections: Collections::default(),
        }
    }

    fn format(&self) -> Format<'_> {
        Format { shapes: &self.kinds.shapes, prefix: self.prefix }
    }

    /// Allocates `bytes` for an object, and `behind` more for the objects folded with it. Both are
    /// multiples of 8, and the memory is not initialized. It may collect first.
    #[inline]
    pub fn allocate(
        &mut self,
        bump: &Bump,
        bytes: usize,
        behind: usize,
        mutator: &mut dyn Mutator,
    ) -> Result<usize, Stop> {
        assert!(behind <= Bump::MAX_FOLDED_BYTES, "the spaces have no more to spare");
        if bump.top.get() + bytes + behind > bump.limit.get() {
            self.report_new_objects(bump);
            Activity::Collector.during(|| self.make_room(bump, bytes, mutator))?;
        }
        Ok(bump.top.replace(bump.top.get() + bytes + behind))
    }

    /// Reports the objects allocated since the last report to a [`Census`].
    pub fn report_new_objects(&mut self, bump: &Bump) {
        let Some(spaces) = &mut self.spaces else { return };
        let (start, top) = (spaces.nursery.start(), bump.top.get());
        let (new, held) = (
            start + std::mem::replace(&mut spaces.counted, top - start)..top,
            spaces.old_bytes + top - start,
        );
        Census::add(new.len(), held, || {
            let mut count = 0;
            // SAFETY: allocation went on from the earlier top, and nothing has been collected since.
            unsafe { self.format().visit(new.clone(), false, |_| count += 1) };
            count
        });
    }

    /// Whether the object is in the heap, rather than a literal or a static.
    pub fn holds(&self, object: Object) -> bool {
        let header = object.bits() as usize - HEADER;
        self.spaces.iter().any(|it| {
            it.old_objects().contains(&header) || it.nursery.addresses().contains(&header)
        })
    }

    /// Visits every object that no collection has found dead.
    pub fn visit_objects(&self, bump: &Bump, mut visit: impl FnMut(Object)) {
        for range in self
            .spaces
            .iter()
            .flat_map(|spaces| [spaces.old_objects(), spaces.nursery.start()..bump.top.get()])
        {
            // SAFETY: both ranges hold whole objects, and nothing allocates meanwhile.
            unsafe {
                self.format().visit(range, false, |reference| visit(Object::new(reference as u128)))
            };
        }
    }

    fn make_room(
        &mut self,
        bump: &Bump,
        bytes: usize,
        mutator: &mut dyn Mutator,
    ) -> Result<(), Stop> {
        let is_first = self.spaces.is_none();
        let mut spaces = match self.spaces.take() {
            Some(spaces) => spaces,
            None => self.map_spaces(bump)?,
        };
        let is_tight = |spaces: &Spaces, max_bytes| spaces.old_bytes + bytes + MIN_ROOM > max_bytes;
        let (is_minor, mut room) = (self.stress || spaces.suits_minor(self.max_bytes), 0);
        if is_minor && !is_first {
            spaces.minor_work = self.collect_young(&mut spaces, bump, mutator);
            room = (spaces.minor_work * ROOM_PER_MINOR_BYTE).max(spaces.room / 4 * 3);
        }
        if !is_first
            && (!is_minor
                || self.stress && spaces.is_stress_due()
                || is_tight(&spaces, self.max_bytes))
        {
            room = self.collect_all(&mut spaces, bump, mutator) * ROOM_PER_LIVE_BYTE;
            // So that a minor one is tried again some time.
            spaces.minor_work -= spaces.minor_work / 8;
        }
        let most = if self.is_lent { 2 * spaces.max_old_bytes(self.max_bytes) } else { MAX_ROOM };
        let room = room.min(most).max(MIN_ROOM);
        if spaces.room > 4 * (room + bytes) + 16 * MIN_ROOM {
            spaces.nursery.release_from(room + bytes);
        }
        spaces.room = room + bytes;
        let free = self.max_bytes.saturating_sub(spaces.old_bytes);
        bump.limit.set(if self.stress { 0 } else { bump.top.get() + free.min(bytes + room) });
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

    /// Runs a minor collection, which promotes the nursery's survivors. Returns the work done, in
    /// bytes.
    fn collect_young(
        &mut self,
        spaces: &mut Spaces,
        bump: &Bump,
        mutator: &mut dyn Mutator,
    ) -> usize {
        let (old, young) = (spaces.old_objects(), spaces.take_young(bump));
        let scanned = if self.is_lent { old.clone() } else { old.end..old.end };
        let mut roots = |visit: &mut dyn FnMut(&mut u64)| {
            mutator.visit_roots(true, visit);
            spaces.take_written(bump, visit);
        };
        // SAFETY: the limit left the old space room for all the young objects, the roots are precise, and
        // no old object refers to a young one unless it is scanned or the barrier has noted that.
        let copied =
            unsafe { self.format().copy_live(&[young.clone(), 0..0], scanned.clone(), &mut roots) };
        self.clear(young, true, mutator);
        spaces.old_bytes = copied.end - old.start;
        let work = copied.end - old.end + scanned.len() / 4 + copied.roots * HEADER;
        self.collections.minor += 1;
        self.collections.minor_work += work as u64;
        work
    }

    /// Runs a full collection, which copies the live objects to the spare space and makes that the
    /// old space. Returns the work done, in bytes.
    fn collect_all(
        &mut self,
        spaces: &mut Spaces,
        bump: &Bump,
        mutator: &mut dyn Mutator,
    ) -> usize {
        let ([young, old], start) =
            ([spaces.take_young(bump), spaces.old_objects()], spaces.spare.start());
        spaces.take_written(bump, &mut |_| ());
        // SAFETY: both ranges hold whole objects, together no more than the spare space has room
        // for, and the roots are precise.
        let copied = unsafe {
            self.format().copy_live(&[old.clone(), young.clone()], start..start, &mut |visit| {
                mutator.visit_roots(false, visit)
            })
        };
        self.clear(young, true, mutator);
        self.clear(old, false, mutator);
        spaces.flip(bump, copied.end - start);
        self.collections.full += 1;
        spaces.live + copied.roots * HEADER
    }

    /// Finishes an evacuated range. It reports the dead objects to the profiler, and zeroes or
    /// poisons the memory where that is needed.
    fn clear(&self, emptied: Range<usize>, is_nursery: bool, mutator: &mut dyn Mutator) {
        if self.prefix > 0 {
            mutator.bury(Dead { format: self.format(), emptied: emptied.clone() });
        }
        // SAFETY: nothing refers there.
        unsafe {
            match self.prefix > 0 && is_nursery {
                true => (emptied.start as *mut u8).write_bytes(0, emptied.len()),
                // Whatever wrongly refers there now reads nonsense.
                false if self.stress => (emptied.start as *mut u8).write_bytes(0xdb, emptied.len()),
                false => {}
            }
        }
    }
}
