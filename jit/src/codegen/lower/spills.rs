//! Early spilling, for functions in which very many values are live at once.
//!
//! A back end spends time on each live value at each block and call, in liveness analysis, register
//! allocation and stack maps. Few of so many values could get a register anyway. So the long-lived
//! ones are stored to the frame where they are defined and reloaded at each use, and the back end sees
//! only short live ranges.
//!
//! Spilled references share one area of the frame, all of which the collector scans at every
//! safepoint. A slot in it must therefore be null whenever its value is dead.

use super::Lowering;
use super::dead_slots::DeadSlots;
use super::live_intervals::{Interval, live_intervals};
use crate::codegen::low::{self, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tare_ir::analysis::Cfg;
use tare_ir::{Block, Graph, Node};
use tare_runtime::instance::Routine;

/// Spilling starts when more values than this are live on average. Below that, the allocator makes
/// better choices at an acceptable cost. Large handwritten state machines reach about 150.
const MAX_MEAN_LIVE: usize = 256;
/// When spilling, intervals longer than this are spilled. That leaves at most about as many values
/// live.
const MAX_LENGTH: u32 = 128;
/// The bytes of a slot for a reference, and for any other value.
const WORD: u32 = 8;
const VECTOR: u32 = 16;
/// More slots in a row than this are cleared by a call.
const MAX_STORES: usize = 8;

#[derive(Default)]
pub(super) struct Spills {
    slots: FxHashMap<Node, Slot>,
    /// The references' area.
    roots: Option<low::Slot>,
    dead: DeadSlots,
    /// The spilled references that the current block has used so far, which are therefore known to
    /// be in their slots. From a reference's last use on, this holds the value that was loaded
    /// before its slot was cleared.
    used: FxHashMap<Node, Option<Value>>,
    /// The point being lowered.
    point: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    area: low::Slot,
    offset: i32,
    /// The last point at which it belongs to its value.
    end: u32,
}

impl Spills {
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn contains(&self, node: Node) -> bool {
        self.slots.contains_key(&node)
    }

    /// A spilled reference's index in its area.
    fn root_index(&self, node: Node) -> Option<u32> {
        let slot = self.slots.get(&node).filter(|slot| Some(slot.area) == self.roots)?;
        Some(slot.offset as u32 / WORD)
    }
}

/// The intervals to spill, ordered by start.
fn choose(graph: &Graph, cfg: &Cfg) -> Vec<Interval> {
    let points: usize = cfg.order().iter().map(|&block| graph.body(block).len() + 2).sum();
    if points <= MAX_MEAN_LIVE {
        return Vec::new();
    }
    let mut intervals = live_intervals(graph, cfg);
    let total: usize = intervals.iter().map(|interval| interval.length() as usize).sum();
    let is_crowded = total > points * MAX_MEAN_LIVE;
    intervals.retain(|interval| is_crowded && interval.length() > MAX_LENGTH);
    intervals
}

/// Assigns slots by linear scan, so that overlapping intervals get different ones. Returns the
/// slots and their number.
fn assign_indices(intervals: &[Interval]) -> (Vec<u32>, u32) {
    let mut by_end: Vec<usize> = (0..intervals.len()).collect();
    by_end.sort_by_key(|&at| intervals[at].end);
    let (mut ending, mut indices, mut count) = (by_end.into_iter().peekable(), Vec::new(), 0);
    for interval in intervals {
        let freed = ending.next_if(|&at| intervals[at].end < interval.start);
        indices.push(freed.map_or(count, |at| indices[at]));
        count += u32::from(freed.is_none());
    }
    (indices, count)
}

impl Lowering<'_> {
    /// Chooses the values to spill and makes room for them. It must come first in the entry block.
    pub(super) fn plan_spills(&mut self, cfg: &Cfg) {
        let is_reference = |interval: &Interval| self.graph.ty(interval.node).is_traced();
        let (references, numbers): (Vec<_>, Vec<_>) =
            choose(self.graph, cfg).into_iter().partition(is_reference);
        self.add_area(&numbers, VECTOR);
        self.spills.roots = self.add_area(&references, WORD);
        let Some(area) = self.spills.roots else { return };
        self.low.function.root_slot = Some(area);
        let count = self.low.function.slots[area] / WORD;
        self.clear(0..count);
        self.spills.dead =
            DeadSlots::new(self.graph, cfg, count, |node| self.spills.root_index(node));
    }

    fn add_area(&mut self, intervals: &[Interval], width: u32) -> Option<low::Slot> {
        if intervals.is_empty() {
            return None;
        }
        let (indices, count) = assign_indices(intervals);
        let area = self.low.function.slots.push(count * width);
        for (&Interval { node, end, .. }, index) in intervals.iter().zip(indices) {
            self.spills.slots.insert(node, Slot { area, offset: (index * width) as i32, end });
        }
        Some(area)
    }

    /// Moves on to the start of a block, and clears the references that die on the way there.
    pub(super) fn advance_to_block(&mut self, block: Block) {
        self.spills.point += 1;
        if self.spills.roots.is_some() {
            self.spills.used = FxHashMap::default();
            for slots in self.spills.dead.at_start.remove(&block).unwrap_or_default() {
                self.clear(slots);
            }
        }
    }

    /// Moves on to a node of `block`. A reference that the node uses for the last time leaves its slot
    /// first, or it would stay alive for as long as a call runs.
    #[inline]
    pub(super) fn advance_to_node(&mut self, block: Block, node: Node) {
        self.spills.point += 1;
        if self.spills.roots.is_none() {
            return;
        }
        let graph = self.graph;
        let edges = if node == graph.terminator(block) { graph.edges(block) } else { &[] };
        for input in graph.inputs(node).chain(edges.iter().flat_map(|&edge| graph.args(edge))) {
            let Some(index) = self.spills.root_index(input) else { continue };
            self.spills.used.entry(input).or_default();
            if self.spills.dead.last_uses.remove(&(node, input)) {
                let taken = self.value(input);
                self.spills.used.insert(input, Some(taken));
                self.clear(index..index + 1);
            }
        }
    }

    /// Stores a node's value, if it is one to spill.
    #[inline]
    pub(super) fn spill(&mut self, node: Node) {
        if let (Some(&slot), Some(value)) = (self.spills.slots.get(&node), self.values[node]) {
            self.store_at(slot.area, slot.offset, value);
        }
    }

    /// The value of a lowered node, reloaded if it was spilled. An operation that looks through one of
    /// its inputs also reads that input's operands, whose slots may have been reused. It then gets
    /// the `original` value.
    pub(super) fn reload(&mut self, node: Node, original: Value) -> Value {
        let Some(&slot) = self.spills.slots.get(&node) else { return original };
        let is_in_slot = match self.spills.used.get(&node) {
            Some(&Some(taken)) => return taken,
            Some(None) => true,
            None => !self.graph.ty(node).is_traced() && self.spills.point <= slot.end,
        };
        if !is_in_slot {
            return original;
        }
        let base = self.low.slot_address(slot.area);
        let value = self.low.load(self.low.ty(original), base, low::Memory::trusted(slot.offset));
        if self.graph.ty(node).is_traced() {
            self.low.mark_root(value);
        }
        value
    }

    fn clear(&mut self, slots: Range<u32>) {
        let (area, null) = (self.spills.roots.expect("references are spilled"), self.low.word(0));
        let offset = |index: u32| (index * WORD) as i32;
        if slots.len() <= MAX_STORES {
            return slots.for_each(|index| self.store_at(area, offset(index), null));
        }
        let base = self.low.slot_address(area);
        let first = self.low.add_constant(base, offset(slots.start).into());
        let bytes = self.low.word(slots.len() * WORD as usize);
        self.call_routine(Routine::Fill, &[first, null, bytes]);
    }

    fn store_at(&mut self, area: low::Slot, offset: i32, value: Value) {
        let base = self.low.slot_address(area);
        self.low.store(base, low::Memory::trusted(offset), value);
    }
}
