//! The moves on edges, where each value is stored, and putting moves that are meant at once in order.

use super::super::function::*;
use super::super::webs::Webs;
use super::super::x86::*;
use super::{Allocation, Allocator};
use smallvec::SmallVec;
use tare_ir::analysis::SideTable;

#[derive(Clone, Copy, PartialEq)]
pub(in super::super) enum Place {
    Reg(Reg),
    /// That of a web.
    Slot(Value),
    Constant(u64),
    /// A slot for breaking a cycle.
    Scratch,
}

#[derive(Clone, Copy)]
pub(in super::super) struct Move {
    pub to: Place,
    pub from: Place,
    /// Whether the two registers trade their values.
    pub is_swap: bool,
    /// The value, if this only puts it in its own slot.
    spills: Option<Value>,
}

impl Move {
    pub fn new(to: Place, from: Place) -> Move {
        Move { to, from, is_swap: false, spills: None }
    }

    pub(super) fn spill(value: Value, from: Reg, webs: &Webs) -> Move {
        Move { spills: Some(value), ..Move::new(Place::Slot(webs.of[value]), Place::Reg(from)) }
    }
}

/// Emits moves that have different destinations, so that each reads its source's first value.
/// The `spare` registers may be used in between.
pub(super) fn sequence(
    pending: &mut SmallVec<[Move; 16]>,
    spare: Regs,
    mut emit: impl FnMut(Move),
) {
    while !pending.is_empty() {
        let is_ready = |it: &Move| pending.iter().all(|other| other.from != it.to);
        if let Some(ready) = pending.iter().position(is_ready) {
            match (pending.swap_remove(ready), members(spare).next().map(Place::Reg)) {
                (
                    Move {
                        to: to @ Place::Slot(_),
                        from: from @ (Place::Slot(_) | Place::Scratch),
                        ..
                    },
                    Some(between),
                ) => {
                    emit(Move::new(between, from));
                    emit(Move::new(to, between));
                }
                (ready, _) => emit(ready),
            }
            continue;
        }
        // All that is left lies on cycles.
        let (to, from) = (pending[0].to, pending[0].from);
        let saved = if let (Place::Reg(_), Place::Reg(_)) = (to, from) {
            emit(Move { is_swap: true, ..pending.swap_remove(0) });
            from
        } else {
            emit(Move::new(Place::Scratch, to));
            Place::Scratch
        };
        pending.iter_mut().filter(|it| it.from == to).for_each(|it| it.from = saved);
        pending.retain(|it| it.from != it.to);
    }
}

impl Allocator<'_> {
    pub(super) fn finish(mut self) -> Allocation {
        let (mut on_edges, mut between) = (Vec::new(), Vec::new());
        let mut stores = SideTable::new(self.function.values.len(), 0f32);
        let mut inside = self.moves.iter().peekable();
        for (block, data) in &self.function.blocks {
            while let Some((_, it)) =
                inside.next_if(|(point, _)| *point <= Allocation::before(block, data.insts.end))
            {
                it.spills.inspect(|&value| stores[value] += data.frequency);
            }
            for edge in &data.edges {
                let (start, mut moves) = (between.len(), self.moves_on(block, edge));
                let read = moves.iter().fold(0, |regs, it| {
                    if let Place::Reg(reg) = it.from { regs | 1 << reg } else { regs }
                });
                sequence(&mut moves, self.boundaries[edge.target].entry.free() & !read, |it| {
                    between.push(it)
                });
                between[start..]
                    .iter()
                    .filter_map(|it| it.spills)
                    .for_each(|value| stores[value] += edge.frequency);
                on_edges.push(start..between.len());
            }
        }
        let early = self.store_at_definitions(&mut stores);
        let stays = |it: &Move| it.spills.is_none_or(|value| stores[value] > 0.0);
        self.moves.retain(|(_, it)| stays(it));
        // The sort is stable, so these come first at their points.
        let mut inside = early;
        inside.append(&mut self.moves);
        inside.sort_by_key(|&(point, _)| point);
        let mut kept = Vec::with_capacity(between.len());
        for range in &mut on_edges {
            let start = kept.len();
            kept.extend(between[range.clone()].iter().copied().filter(stays));
            *range = start..kept.len();
        }
        Allocation { inside, on_edges, between: kept }
    }

    /// One store where a value is defined can do for all of its later ones. For the values where that is
    /// cheaper, it gives that store and sets the others' cost to zero.
    fn store_at_definitions(&self, stores: &mut SideTable<Value, f32>) -> Vec<(usize, Move)> {
        let mut early = Vec::new();
        for (value, &ValueData { home, origin }) in &self.function.values {
            let data = &self.function.blocks[home];
            let found = match origin {
                _ if stores[value] < data.frequency => None,
                // A handler would not get there.
                Origin::Inst(inst)
                    if matches!(data.exit, Exit::Try) && inst as usize + 1 == data.insts.end =>
                {
                    None
                }
                Origin::Inst(inst) => {
                    let def = self
                        .function
                        .operands_of(inst as usize)
                        .iter()
                        .find(|it| it.is_def() && it.value == value);
                    def.map(|def| (inst as usize + 1, def.reg))
                }
                _ => self.boundaries[home].entry.find(value).map(|reg| (data.insts.start, reg)),
            };
            if let Some((inst, reg)) = found {
                early.push((Allocation::before(home, inst), Move::spill(value, reg, self.webs)));
                stores[value] = 0.0;
            }
        }
        early
    }

    fn moves_on(&self, source: Block, edge: &Edge) -> SmallVec<[Move; 16]> {
        let (exit, entry, mut moves) =
            (&self.boundaries[source].exit, &self.boundaries[edge.target].entry, SmallVec::new());
        if self.function.blocks[edge.target].incoming.len() == 1 {
            return moves;
        }
        for reg in members(entry.taken) {
            let from = self.place(exit, self.function.before_edge(edge, entry.held(reg)));
            moves.extend((from != Place::Reg(reg)).then(|| Move::new(Place::Reg(reg), from)));
        }
        let needs_slot = |value| {
            self.live.find(edge.target, value).is_some()
                && !entry.find(value).is_some_and(|reg| entry.is_dirty(reg))
        };
        for reg in members(exit.dirty) {
            let value = exit.held(reg);
            let passes_through = self.function.values[value].home != edge.target;
            moves.extend(
                (passes_through && needs_slot(value)).then(|| Move::spill(value, reg, self.webs)),
            );
        }
        for (&param, &arg) in self.function.blocks[edge.target]
            .params
            .iter()
            .zip(&edge.args)
            .filter(|&(&param, _)| needs_slot(param))
        {
            if self.webs.of[param] != self.webs.of[arg] {
                moves.push(Move::new(Place::Slot(self.webs.of[param]), self.place(exit, arg)));
            } else if let Some(reg) = exit.find(arg).filter(|&reg| exit.is_dirty(reg)) {
                moves.push(Move::spill(arg, reg, self.webs));
            }
        }
        moves
    }
}
