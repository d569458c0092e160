//! The new frame: Cranelift's pinned words, and among and above them a slot for each web that needs one.

use super::allocate::{Allocation, Place};
use super::decode::MAX_FRAME;
use super::function::{Function, Value};
use super::webs::Webs;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tare_ir::analysis::SideTable;

pub(super) struct Frame<'a> {
    webs: &'a Webs,
    /// From the stack pointer, for each web.
    offsets: SideTable<Value, u32>,
    scratch: u32,
    pub bytes: u32,
}

impl<'a> Frame<'a> {
    /// `None` if it would need probes.
    pub fn new(function: &Function, webs: &'a Webs, allocation: &Allocation) -> Option<Frame<'a>> {
        let (mut stored, mut has_scratch) = (Vec::new(), false);
        for place in allocation.moves().map(|it| it.to) {
            match place {
                Place::Slot(web) => stored.push((webs.hulls[web], web)),
                Place::Scratch => has_scratch = true,
                _ => {}
            }
        }
        stored.sort_unstable();
        stored.dedup();
        let mut fresh = (0..)
            .filter(|&word| function.pinned.get(word) != Some(&true))
            .map(|word| 8 * word as u32);
        let mut top = function
            .pinned
            .iter()
            .rposition(|&is_pinned| is_pinned)
            .map_or(0, |word| 8 * word as u32 + 8);
        let mut take =
            || fresh.next().inspect(|&offset| top = top.max(offset + 8)).expect("it is endless");
        let (mut offsets, mut taken) =
            (SideTable::new(function.values.len(), u32::MAX), BinaryHeap::new());
        for ((start, end), web) in stored {
            let has_free = taken.peek().is_some_and(|&Reverse((until, _))| until <= start);
            offsets[web] = has_free
                .then(|| taken.pop())
                .flatten()
                .map_or_else(&mut take, |Reverse((_, offset))| offset);
            taken.push(Reverse((end, offsets[web])));
        }
        let scratch = if has_scratch { take() } else { u32::MAX };
        (top <= MAX_FRAME).then_some(Frame {
            webs,
            offsets,
            scratch,
            bytes: top.next_multiple_of(16),
        })
    }

    /// Where a place in the frame is, from the stack pointer.
    pub fn offset(&self, place: Place) -> u32 {
        let offset = if let Place::Slot(value) = place {
            self.offsets[self.webs.of[value]]
        } else {
            self.scratch
        };
        assert!(offset != u32::MAX, "a slot is written before it is read");
        offset
    }
}
