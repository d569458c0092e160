//! Liveness of values that are kept in numbered slots, as in a frame.
//!
//! This is the usual backward dataflow analysis. It works on 64 slots at a time, so that a set is one
//! word and the memory needed stays linear in the graph. O(nodes + blocks × slots / 64) for each round,
//! and the rounds are about as many as loops are deep.

use super::{Cfg, SideTable};
use crate::{Block, Graph, Node};

/// A write of a value to its slot, or a read of it.
#[derive(Clone, Copy, Debug)]
pub struct SlotAccess {
    /// The block that it is in.
    pub block: Block,
    /// The node that reads the value, as an input or on an edge. For a write, the value itself.
    pub node: Node,
    /// What the slot holds.
    pub value: Node,
    /// The slot.
    pub slot: u32,
}

impl SlotAccess {
    /// Whether it defines the value.
    pub fn is_write(&self) -> bool {
        self.node == self.value
    }

    /// The slot's bit in the sets of its [`LiveSlots`].
    pub fn bit(&self) -> u64 {
        1 << (self.slot % u64::BITS)
    }
}

/// The liveness of 64 slots in a row, with one bit for each.
pub struct LiveSlots<'a> {
    /// The slot of bit 0.
    pub first: u32,
    /// The slots that are live at each block's start, before its parameters are written.
    pub live_in: &'a SideTable<Block, u64>,
    /// Those that are live at its end.
    pub live_out: &'a SideTable<Block, u64>,
    /// All accesses to these slots, in the order of the blocks and of their nodes.
    pub accesses: &'a [SlotAccess],
}

/// Analyzes a scheduled graph whose values have the slots that `slot_of` gives, all below `slots`.
/// It shows `visit` the lowest 64 slots first.
pub fn live_slots(
    graph: &Graph,
    cfg: &Cfg,
    slots: u32,
    slot_of: impl Fn(Node) -> Option<u32>,
    mut visit: impl FnMut(&LiveSlots),
) {
    let mut accesses = Vec::new();
    for &block in cfg.order() {
        let mut note = |node, value| {
            accesses.extend(slot_of(value).map(|slot| SlotAccess { block, node, value, slot }))
        };
        graph.params(block).iter().for_each(|&param| note(param, param));
        for &node in graph.body(block) {
            graph.inputs(node).chain([node]).for_each(|value| note(node, value));
        }
        let args = graph.edges(block).iter().flat_map(|&edge| graph.args(edge));
        let last = graph.terminator(block);
        graph.inputs(last).chain(args).for_each(|value| note(last, value));
    }
    accesses.sort_by_key(|access| access.slot / u64::BITS);
    let mut rest = &accesses[..];
    for first in (0..slots).step_by(u64::BITS as usize) {
        let accesses;
        (accesses, rest) = rest.split_at(rest.partition_point(|it| it.slot < first + u64::BITS));
        let (live_in, live_out) = solve(graph, cfg, accesses);
        visit(&LiveSlots { first, live_in: &live_in, live_out: &live_out, accesses });
    }
}

fn solve(
    graph: &Graph,
    cfg: &Cfg,
    accesses: &[SlotAccess],
) -> (SideTable<Block, u64>, SideTable<Block, u64>) {
    let [mut live_in, mut live_out, mut written] =
        [(); 3].map(|()| SideTable::new(graph.block_count(), 0));
    for access in accesses {
        if access.is_write() {
            written[access.block] |= access.bit();
        } else {
            live_in[access.block] |= access.bit() & !written[access.block];
        }
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in cfg.order().iter().rev() {
            let out = graph.edges(block).iter().fold(0, |out, edge| out | live_in[edge.target()]);
            has_changed |= out != std::mem::replace(&mut live_out[block], out);
            live_in[block] |= out & !written[block];
        }
    }
    (live_in, live_out)
}
