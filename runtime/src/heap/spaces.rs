//! The heap's three spaces, the write barrier's tables, and when a minor collection will do.

use super::collect::SPILL;
use super::{Bump, MIN_ROOM};
use crate::sys::Mapping;
use std::ops::Range;

/// With less alive, a full collection is as good as free.
const LITTLE_ALIVE: usize = 64 << 10;
/// An emptied space keeps this much memory, which is cheaper to reuse than to ask for again.
const KEPT: usize = 8 << 20;

pub(super) struct Spaces {
    old: Mapping,
    pub spare: Mapping,
    pub nursery: Mapping,
    /// The barrier's bits, and its list.
    cards: Mapping,
    written: Mapping,
    pub old_bytes: usize,
    /// What the last full collection found alive, and about what a minor one has been costing.
    pub live: usize,
    pub minor_work: usize,
    /// The bytes that the nursery was last given.
    pub room: usize,
    /// The nursery's bytes that a census has been offered.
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

    /// A minor collection keeps all that dead old objects refer to, which for a queue is everything.
    /// So it must have been cheaper than a full one, and the old space must have room for the garbage.
    pub fn suits_minor(&self, max_bytes: usize) -> bool {
        self.live > LITTLE_ALIVE.max(self.minor_work)
            && self.old_bytes < self.max_old_bytes(max_bytes)
    }

    /// Under stress every allocation has a minor collection. A full one follows unless that would make
    /// the run quadratic: it may copy a few kilobytes for each allocation.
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

    /// The nursery's objects, whose room is given out anew from now on.
    pub fn take_young(&mut self, bump: &Bump) -> Range<usize> {
        self.counted = 0;
        self.nursery.start()..bump.top.replace(self.nursery.start())
    }

    /// Offers each word of the old space that the barrier has noted, and forgets them all.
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
