//! Where the slots of spilled references are cleared, so that the collector finds no dead object there.
//!
//! A reference dies in one of two ways: at a node that uses it for the last time, or on the way into a
//! block from which no use can be reached.

use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use tare_ir::analysis::{Cfg, LiveSlots, SideTable, live_slots};
use tare_ir::{Block, Graph, Node};

#[derive(Default)]
pub(super) struct DeadSlots {
    /// Each as the user and the reference.
    pub last_uses: FxHashSet<(Node, Node)>,
    /// The slots to clear at the start of a block. A range may include slots that are null already,
    /// which keeps the ranges few.
    pub at_start: FxHashMap<Block, Vec<Range<u32>>>,
}

impl DeadSlots {
    pub fn new(
        graph: &Graph,
        cfg: &Cfg,
        slots: u32,
        slot_of: impl Fn(Node) -> Option<u32>,
    ) -> DeadSlots {
        // A block that leaves the function without collecting need not clear anything.
        let matters = |&block: &Block| {
            !graph.edges(block).is_empty()
                || graph.body(block).iter().any(|&node| graph.op(node).may_collect())
        };
        let blocks: Vec<_> = cfg.order().iter().copied().filter(matters).collect();
        let (mut found, mut can_extend) =
            (DeadSlots::default(), SideTable::new(graph.block_count(), false));
        live_slots(graph, cfg, slots, slot_of, |slots| {
            found.add_last_uses(slots);
            for &block in &blocks {
                let held = cfg
                    .incoming(block)
                    .iter()
                    .fold(0, |held, &(from, _)| held | slots.live_out[from]);
                found.add_ranges(
                    block,
                    slots,
                    held & !slots.live_in[block],
                    &mut can_extend[block],
                );
            }
        });
        found
    }

    fn add_last_uses(&mut self, slots: &LiveSlots) {
        for accesses in slots.accesses.chunk_by(|a, b| a.block == b.block) {
            let mut live = slots.live_out[accesses[0].block];
            for access in accesses.iter().rev() {
                if access.is_write() {
                    live &= !access.bit();
                } else if live & access.bit() == 0 {
                    live |= access.bit();
                    self.last_uses.insert((access.node, access.value));
                }
            }
        }
    }

    /// Covers the `dead` slots with ranges that hold no live one. `can_extend` says that no live slot
    /// lies between the block's last range and these slots.
    fn add_ranges(
        &mut self,
        block: Block,
        slots: &LiveSlots,
        mut dead: u64,
        can_extend: &mut bool,
    ) {
        let mut live = slots.live_in[block];
        while dead != 0 {
            let start = dead.trailing_zeros();
            *can_extend &= live.trailing_zeros() > start;
            live &= u64::MAX << start;
            // The dead slots below the next live one.
            let run = dead & live.wrapping_sub(1) & !live;
            let end = slots.first + run.ilog2() + 1;
            let ranges = self.at_start.entry(block).or_default();
            match ranges.last_mut().filter(|_| *can_extend) {
                Some(last) => last.end = end,
                None => ranges.push(slots.first + start..end),
            }
            (dead, *can_extend) = (dead & !run, true);
        }
        *can_extend &= live == 0;
    }
}
