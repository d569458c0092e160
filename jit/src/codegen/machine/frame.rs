//! Laying out the frame. Spill slots whose lifetimes do not overlap share a place, by linear scan.

use super::function::Function;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub(super) fn lay_out(function: &mut Function) {
    let Function { frame, values, .. } = function;
    frame.scratch = frame.outgoing + frame.locals;
    let mut top = frame.scratch + if frame.has_scratch { 16 } else { 0 };
    // The wider slots come first, which keeps them aligned.
    for (is_vector, bytes) in [(true, 16), (false, 8)] {
        let mut taken = BinaryHeap::new();
        for &((start, end), slot) in
            frame.lifetimes.iter().filter(|it| values[it.1].is_vector == is_vector)
        {
            let offset = match taken.peek() {
                Some(&Reverse((until, offset))) if until <= start => {
                    taken.pop();
                    offset
                }
                _ => {
                    top += bytes;
                    top - bytes
                }
            };
            frame.offsets[slot] = Some(offset);
            taken.push(Reverse((end, offset)));
        }
    }
    frame.bytes = top.next_multiple_of(16);
}
