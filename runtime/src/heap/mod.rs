//! The collected heap: two spaces, bump allocation, and a precise copying collector (Cheney's).
//!
//! A collection costs time in proportion to what is alive, and the next comes after several times
//! that much has been allocated, so each allocated byte pays a bounded share.

mod collect;
mod object;
mod tags;

pub use object::{HEADER, Header, Object};
pub(crate) use tags::Tags;

use crate::RunConfig;
use crate::sys::Mapping;
use std::cell::Cell;
use tare_ir::{Module, TrapKind};

/// Small enough to stay in the processor's cache when little is alive.
const LEAST_ROOM: usize = 512 << 10;
const ROOM_PER_LIVE_BYTE: usize = 4;

/// Where the next object goes, and where room ends. Compiled code bumps `top` by itself.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Bump {
    /// The first free byte.
    pub top: Cell<usize>,
    /// Allocation that would pass this asks the runtime.
    pub limit: Cell<usize>,
}

/// Offers every reference from outside the heap.
pub(crate) type Roots<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&mut u64));

pub(crate) struct Heap {
    /// The space in use, then the spare one. Mapped at the first allocation.
    spaces: Option<[Mapping; 2]>,
    shapes: Vec<collect::Shape>,
    max_bytes: usize,
    stress: bool,
    pub tags: Tags,
}

impl Heap {
    pub fn new(module: &Module, config: &RunConfig) -> Heap {
        Heap {
            spaces: None,
            shapes: collect::shapes(module),
            max_bytes: config.max_heap,
            stress: config.gc_stress,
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
        let spaces = match &mut self.spaces {
            Some(spaces) => spaces,
            none => {
                let map = || Mapping::usable(self.max_bytes, None).map_err(|_| TrapKind::OutOfHeap);
                let spaces = none.insert([map()?, map()?]);
                spaces.iter().for_each(|space| space.prefer_large_pages(4 * LEAST_ROOM));
                bump.top.set(spaces[0].start());
                spaces
            }
        };
        let used = spaces[0].start()..bump.top.get();
        spaces.swap(0, 1);
        let start = spaces[0].start();
        // SAFETY: `used` holds whole objects, the other space is as large, and the roots are precise.
        let live = unsafe { collect::copy_live(&self.shapes, used.clone(), start, roots) } - start;
        // SAFETY: the copying has just ended.
        unsafe { self.tags.follow(&used) };
        let end = (live + bytes + (live * ROOM_PER_LIVE_BYTE).max(LEAST_ROOM)).min(self.max_bytes);
        if self.stress {
            // SAFETY: nothing refers to the old space; whatever wrongly does now reads nonsense.
            unsafe { (used.start as *mut u8).write_bytes(0xdb, used.len()) };
        } else if used.len() > 4 * end {
            spaces[1].release_from(end);
        }
        bump.top.set(start + live);
        bump.limit.set(if self.stress { 0 } else { start + end });
        if live + bytes <= self.max_bytes { Ok(()) } else { Err(TrapKind::OutOfHeap) }
    }
}
