//! The heap's memory: the nursery, the old space, the spare space that a full collection copies
//! into, and the write barrier's tables. It also has the policy that chooses between a minor and a
//! full collection.
//!
//! The nursery has the highest address of the three spaces, so one comparison tells a young object
//! from an old one.

use super::collect::SPILL;
use super::{Bump, MIN_ROOM};
use crate::sys::Mapping;
use std::ops::Range;

/// With fewer live bytes than this, a full collection costs almost nothing.
const LITTLE_ALIVE: usize = 64 << 10;
/// An emptied space keeps this much memory, which is cheaper to reuse than to ask for again.
const KEPT: usize = 8 << 20;

pub(super) struct Spaces {
    old: Mapping,
    pub spare: Mapping,
    pub nursery: Mapping,
    /// The write barrier's bitmap, and its list of dirty cards.
    cards: Mapping,
    written: Mapping,
    pub old_bytes: usize,
    /// The live bytes at the last full collection, and an estimate of the work of a minor one.
    pub live: usize,
    pub minor_work: usize,
    /// The nursery's current size.
    pub room: usize,
    /// The bytes of the nursery that have been reported to a census.
    pub counted: usize,
    /// Under stress, the minor collections since the last full one.
    stressed: usize,
}

impl Spaces {
    pub fn new(max_bytes: usize, bump: &Bump) -> std::io::Result<Spaces> {
        let bytes = max_bytes.saturating_add(Bump::MAX_FOLDED_BYTES + SPILL);
        let (map, table) = (
            || Mapping::usable(bytes, None),
            || Mapping::usable(8 * (bytes / Bump::CARD + 2), None),
        );
        let mut all = [map()?, map()?, map()?];
        all.iter().for_each(|space| space.prefer_large_pages(0));
        all.sort_by_key(Mapping::start);
        let ([old, spare, nursery], cards, written) = (all, table()?, table()?);
        let spaces = Spaces {
            old,
            spare,
            nursery,
            cards,
            written,
            old_bytes: 0,
            live: 0,
            minor_work: 0,
            room: 0,
            counted: 0,
            stressed: 0,
        };
        bump.top.set(spaces.nursery.start());
        bump.nursery.set(spaces.nursery.start());
        bump.written.set(spaces.written.start());
        spaces.aim_barrier(bump);
        Ok(spaces)
    }

    fn aim_barrier(&self, bump: &Bump) {
        bump.cards.set(self.cards.start().wrapping_sub(8 * (self.old.start() / Bump::CARD)));
    }

    /// Whether the next collection should be a minor one. A minor collection promotes everything
    /// that dead old objects point to, which for a linked queue is every node. So it is chosen only
    /// if it has been cheaper than a full one, and the old space has room for that garbage.
    pub fn suits_minor(&self, max_bytes: usize) -> bool {
        self.live > LITTLE_ALIVE.max(self.minor_work)
            && self.old_bytes < self.max_old_bytes(max_bytes)
    }

    /// Under `--gc-stress`, whether a full collection should follow the minor one that every
    /// allocation runs. Full ones are spaced out to copy a few kilobytes for each allocation, or
    /// the run would be quadratic.
    pub fn is_stress_due(&mut self) -> bool {
        self.stressed += 1;
        let is_due = self.old_bytes < LITTLE_ALIVE / 16 * self.stressed;
        self.stressed *= usize::from(!is_due);
        is_due
    }

    pub fn max_old_bytes(&self, max_bytes: usize) -> usize {
        (2 * self.live + 4 * MIN_ROOM).min(self.live.midpoint(max_bytes))
    }

    pub fn old_objects(&self) -> Range<usize> {
        self.old.start()..self.old.start() + self.old_bytes
    }

    /// Resets the allocation pointer, and returns the range that the nursery's objects occupy.
    pub fn take_young(&mut self, bump: &Bump) -> Range<usize> {
        self.counted = 0;
        self.nursery.start()..bump.top.replace(self.nursery.start())
    }

    /// Visits each slot in the remembered set, and empties the set.
    pub fn take_written(&self, bump: &Bump, visit: &mut dyn FnMut(&mut u64)) {
        // SAFETY: this is where the list starts.
        unsafe { bump.take_written(self.written.start(), visit) }
    }

    /// Makes the spare space, which holds `live` bytes, the old one.
    pub fn flip(&mut self, bump: &Bump, live: usize) {
        if self.old_bytes > KEPT {
            self.old.release_from(KEPT);
        }
        std::mem::swap(&mut self.old, &mut self.spare);
        (self.live, self.old_bytes) = (live, live);
        self.aim_barrier(bump);
    }
}
