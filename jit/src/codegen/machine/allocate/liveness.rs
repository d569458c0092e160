//! Which values are live into each block, and the [`NextUse`] of each there and at each operand.
//!
//! A use that is far off and one that is unlikely are equally little reason to hold a register. So
//! both make one number, *nearness*: the chance of the use, halved for every so many instructions on
//! the way. It adds up over edges as chances do.

use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use cranelift_entity::EntityRef;
use std::ops::Range;
use tare_ir::analysis::{Groups, SideTable};

const HALF_LIFE: f32 = 32.0;

pub(super) struct Liveness {
    /// Each block's are in order, and include its parameters.
    entries: Vec<Entry>,
    ranges: SideTable<Block, Range<usize>>,
    /// For each operand, what becomes of its value after its instruction.
    pub after: Vec<NextUse>,
}

/// What is expected of a value from some point on.
#[derive(Clone, Copy)]
pub(super) struct NextUse {
    /// The instructions until its next use, and more for a use that is not sure. Infinite if there is none.
    pub distance: f32,
    /// The chance that this comes before a call.
    pub before_call: f32,
    /// The reloads that calls would cause if it had no preserved register.
    pub reloads: f32,
}

impl NextUse {
    pub const DEAD: NextUse = NextUse { distance: f32::INFINITY, before_call: 0.0, reloads: 0.0 };

    #[inline]
    pub fn is_dead(self) -> bool {
        self.distance == f32::INFINITY
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub value: Value,
    pub nearness: f32,
    before_call: f32,
    reloads: f32,
}

// A float's bits are nearly its logarithm, which is all that these two need.
#[inline]
fn nearness(distance: f32) -> f32 {
    f32::from_bits(((127.0 - distance / HALF_LIFE) * (1 << 23) as f32) as u32)
}

#[inline]
fn distance(nearness: f32) -> f32 {
    (127.0 - nearness.to_bits() as f32 / (1 << 23) as f32) * HALF_LIFE
}

impl Entry {
    #[inline]
    pub fn next_use(&self) -> NextUse {
        NextUse {
            distance: distance(self.nearness),
            before_call: self.before_call,
            reloads: self.reloads,
        }
    }
}

impl Liveness {
    pub fn new(function: &Function) -> Liveness {
        let (live, mut ranges, mut entries) =
            (live_values(function), SideTable::new(function.blocks.len(), 0..0), Vec::new());
        for block in function.blocks.keys() {
            ranges[block] = entries.len()..entries.len() + live[block].len();
            entries.extend(live[block].iter().map(|&value| Entry { value, ..Entry::default() }));
        }
        let mut this =
            Liveness { entries, ranges, after: vec![NextUse::DEAD; function.operands.len()] };
        let mut scan = Scan {
            seen: SideTable::new(function.values.len(), Seen::default()),
            stamp: 0,
            calls: 0,
        };
        let latches = function
            .blocks
            .iter()
            .filter(|(block, data)| data.edges.iter().any(|edge| edge.target <= *block));
        let in_loops = latches.map(|(latch, _)| latch.index() + 1).max().unwrap_or(0);
        function.blocks.keys().rev().for_each(|block| scan.block(function, &mut this, block));
        // Only now is it known what a back edge leads to.
        for block in (0..in_loops).rev().map(Block::new) {
            scan.block(function, &mut this, block);
        }
        this
    }

    #[inline]
    pub fn at(&self, block: Block) -> &[Entry] {
        &self.entries[self.ranges[block].clone()]
    }

    #[inline]
    pub fn find(&self, block: Block, value: Value) -> Option<&Entry> {
        let entries = self.at(block);
        entries.binary_search_by_key(&value, |entry| entry.value).ok().map(|index| &entries[index])
    }
}

/// The values that are live into each block, in order. It walks back from each use to the definition.
pub(in super::super) fn live_values(function: &Function) -> Groups<Block, Value> {
    let mut uses = Vec::new();
    for (block, data) in &function.blocks {
        let operands = data.insts.clone().flat_map(|inst| function.operands_of(inst));
        let read = operands.filter(|it| it.role == Role::Use).map(|it| it.value);
        // An edge makes a constant anew.
        let passed = data
            .edges
            .iter()
            .flat_map(|edge| &edge.args)
            .copied()
            .filter(|&arg| function.constant(arg).is_none());
        let is_live_in = |&value: &Value| {
            function.values[value].home != block
                || matches!(function.values[value].origin, Origin::Param(_))
        };
        uses.extend(read.chain(passed).filter(is_live_in).map(|value| (value, block)));
    }
    let uses: Groups<Value, Block> = Groups::new(function.values.len(), uses.iter().copied());
    let (mut live, mut work, mut latest) =
        (Vec::new(), Vec::new(), vec![None; function.blocks.len()]);
    for (value, &ValueData { home, origin, .. }) in &function.values {
        work.extend_from_slice(&uses[value]);
        while let Some(block) = work.pop() {
            if latest[block.index()].replace(value) == Some(value)
                || block == home && !matches!(origin, Origin::Param(_))
            {
                continue;
            }
            live.push((block, value));
            if block != home {
                work.extend(function.blocks[block].incoming.iter().map(|&(source, _)| source));
            }
        }
    }
    Groups::new(function.blocks.len(), live.iter().copied())
}

/// Goes backwards through one block at a time.
struct Scan {
    seen: SideTable<Value, Seen>,
    stamp: u32,
    /// Those passed so far.
    calls: u32,
}

/// What lies ahead of a value. It counts only with the stamp of the block at hand.
#[derive(Clone, Copy, Default)]
struct Seen {
    stamp: u32,
    calls: u32,
    /// The next use in the block, or else the nearness at its end.
    used_at: Option<f32>,
    nearness: f32,
    before_call: f32,
    reloads: f32,
}

impl Scan {
    fn block(&mut self, function: &Function, live: &mut Liveness, block: Block) {
        (self.stamp, self.calls) = (self.stamp + 1, 0);
        let data = &function.blocks[block];
        for edge in &data.edges {
            let share = edge.frequency / data.frequency;
            for entry in live.at(edge.target) {
                let value = function.before_edge(edge, entry.value);
                if value == entry.value || function.constant(value).is_none() {
                    let seen = self.touch(value);
                    seen.nearness = (seen.nearness + share * entry.nearness).min(1.0);
                    seen.before_call = (seen.before_call + share * entry.before_call).min(1.0);
                    seen.reloads += share * entry.reloads;
                }
            }
        }
        let length = data.insts.len() as f32 + 1.0;
        for (position, inst) in function.insts[data.insts.clone()].iter().enumerate().rev() {
            let (operands, after) =
                (&function.operands[inst.range()], &mut live.after[inst.range()]);
            let mut is_past_call = inst.op != Opcode::Call;
            for (operand, after) in operands.iter().zip(after).rev() {
                if !operand.is_def() && !std::mem::replace(&mut is_past_call, true) {
                    self.calls += 1;
                }
                *after = self.next_use(operand.value, length);
            }
            self.calls += u32::from(!is_past_call);
            for operand in operands.iter().filter(|it| it.role == Role::Use) {
                let seen = self.touch(operand.value);
                (seen.used_at, seen.before_call) = (Some(position as f32), 1.0);
            }
        }
        let decay = nearness(length);
        for entry in &mut live.entries[live.ranges[block].clone()] {
            let Seen { used_at, nearness: at_end, before_call, reloads, .. } =
                *self.touch(entry.value);
            // Far below this, multiplying is slow.
            let nearness = used_at.map_or(at_end * decay, nearness).max(1e-12);
            *entry = Entry {
                nearness,
                before_call: before_call.max(1e-12),
                reloads: reloads.max(1e-12),
                ..*entry
            };
        }
    }

    /// The value's record, with the calls since it was last touched.
    #[inline]
    fn touch(&mut self, value: Value) -> &mut Seen {
        let (seen, stamp, calls) = (&mut self.seen[value], self.stamp, self.calls);
        if seen.stamp != stamp {
            *seen = Seen { stamp, calls, ..Seen::default() };
        } else if std::mem::replace(&mut seen.calls, calls) != calls {
            seen.reloads += std::mem::take(&mut seen.before_call);
        }
        seen
    }

    #[inline]
    fn next_use(&mut self, value: Value, length: f32) -> NextUse {
        if self.seen[value].stamp != self.stamp {
            return NextUse::DEAD;
        }
        let Seen { used_at, nearness, before_call, reloads, .. } = *self.touch(value);
        NextUse {
            distance: used_at.unwrap_or_else(|| length + distance(nearness)),
            before_call,
            reloads,
        }
    }
}
