//! The write barrier, which maintains the remembered set: the slots of old objects that may point
//! into the nursery.
//!
//! The set is a bitmap with one bit for each word of the old space. A *card* is 64 such words,
//! whose bits share one word of the bitmap. When a card's first bit is set, the card is appended to
//! a list of dirty cards. A minor collection follows the list and visits only the words that were
//! written. Each card is listed at most once, so the list cannot overflow.
//!
//! Compiled code has the same barrier inline. It has no slow path that calls the runtime, so it
//! never forces a reference to be spilled.

use super::Bump;

impl Bump {
    /// The size of a card: the bytes of heap that one word of the bitmap covers.
    pub const CARD: usize = 8 * u64::BITS as usize;

    /// Records a store of `count` references. It must accompany every such store, except those that
    /// initialize a new object.
    ///
    /// # Safety
    /// `count` words from `slot` on must be in an object of this heap.
    #[inline]
    pub unsafe fn note_write(&self, slot: usize, count: usize) {
        if slot >= self.nursery.get() {
            return;
        }
        let (mut word, end) = (slot / 8, slot / 8 + count);
        while word < end {
            let (card, run) = (word / 64, (end - word).min(64 - word % 64));
            // SAFETY: the object is old, so the card has its word of bits, and its place in the list.
            unsafe {
                let bits = self.bits_of(card);
                if bits.replace(bits.read() | u64::MAX >> (64 - run) << (word % 64)) == 0 {
                    (self.written.replace(self.written.get() + 8) as *mut usize).write(card);
                }
            }
            word += run;
        }
    }

    fn bits_of(&self, card: usize) -> *mut u64 {
        self.cards.get().wrapping_add(8 * card) as *mut u64
    }

    /// Visits each slot in the remembered set, and empties the set.
    ///
    /// # Safety
    /// `list` must be where the list of cards starts.
    pub(super) unsafe fn take_written(&self, list: usize, mut visit: impl FnMut(&mut u64)) {
        for entry in (list..self.written.replace(list)).step_by(8) {
            // SAFETY: the barrier made the entry, and set the bits of words in old objects only.
            unsafe {
                let card = (entry as *const usize).read();
                let mut bits = self.bits_of(card).replace(0);
                while bits != 0 {
                    visit(
                        &mut *((card * Bump::CARD) as *mut u64).add(bits.trailing_zeros() as usize),
                    );
                    bits &= bits - 1;
                }
            }
        }
    }
}

/// `array.copy` for references, as a C function.
///
/// # Safety
/// Both ranges must be in arrays of references, `to` in this heap.
pub unsafe extern "C" fn copy_references(
    to: *mut u64,
    from: *const u64,
    bytes: usize,
    bump: &Bump,
) {
    // SAFETY: the caller vouches for the ranges.
    unsafe {
        to.copy_from(from, bytes / 8);
        bump.note_write(to as usize, bytes / 8);
    }
}
