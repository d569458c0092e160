//! The moves on edges, where each value is stored, and putting moves that are meant at once in order.

use super::webs::Webs;
use super::{Allocator, point};
use crate::codegen::machine::function::*;
use crate::codegen::x86::{Reg, Regs};
use smallvec::{SmallVec, smallvec};
use tare_ir::analysis::SideTable;

/// A move that has yet to become an instruction.
#[derive(Clone, Copy)]
pub(super) struct Planned {
    pub it: Move,
    /// The value, if this only puts it in its own slot.
    spills: Option<Value>,
}

/// All the moves that go with the registers in the operands, in order.
pub(super) struct Moves {
    /// Each with its [`point`].
    pub inside: Vec<(usize, Planned)>,
    /// Each with its edge, as the source and its index there.
    pub on_edges: Vec<((Block, u32), Planned)>,
}

impl Planned {
    pub fn new(to: Place, from: Place) -> Planned {
        Planned { it: Move { to, from, is_swap: false }, spills: None }
    }

    pub fn spill(value: Value, from: Reg, webs: &Webs) -> Planned {
        Planned {
            spills: Some(value),
            ..Planned::new(Place::Slot(webs.of[value]), Place::Reg(from))
        }
    }
}

/// Emits moves that have different destinations, so that each reads its source's first value.
/// The `spare` registers may be used in between. O(moves log moves).
pub(super) fn sequence(
    function: &Function,
    moves: &mut [Planned],
    spare: Regs,
    mut emit: impl FnMut(Planned),
) {
    let mut emit = |next: Planned| {
        let class = || if function.is_vector_move(next.it) { Regs::VECTOR } else { Regs::GENERAL };
        let between = match (next.it.to, next.it.from) {
            (Place::Slot(_), Place::Slot(_) | Place::Scratch) => (spare & class()).first(),
            _ => None,
        };
        let Some(between) = between else { return emit(next) };
        emit(Planned::new(Place::Reg(between), next.it.from));
        emit(Planned::new(next.it.to, Place::Reg(between)));
    };
    if moves.len() < 2 {
        return moves.iter().copied().for_each(emit);
    }
    moves.sort_unstable_by_key(|next| next.it.to);
    let overwriting =
        |next: &Planned| moves.binary_search_by_key(&next.it.from, |other| other.it.to).ok();
    // For each move, the one that overwrites its source, and how many have yet to read its destination.
    let after: SmallVec<[Option<usize>; 16]> = moves.iter().map(overwriting).collect();
    let mut readers: SmallVec<[u32; 16]> = smallvec![0; moves.len()];
    after.iter().flatten().for_each(|&waiting| readers[waiting] += 1);
    const DONE: u32 = u32::MAX;
    for first in 0..moves.len() {
        let mut ready = Some(first);
        while let Some(next) = ready.filter(|&next| readers[next] == 0) {
            emit(moves[next]);
            readers[next] = DONE;
            ready = after[next].inspect(|&waiting| readers[waiting] -= 1);
        }
    }
    // All that is left lies on cycles.
    for first in 0..moves.len() {
        if readers[first] == DONE {
            continue;
        }
        let cycle =
            std::iter::successors(Some(first), |&next| after[next].filter(|&it| it != first));
        let is_of_registers = cycle.clone().all(|next| matches!(moves[next].it.to, Place::Reg(_)));
        if !is_of_registers {
            emit(Planned::new(Place::Scratch, moves[first].it.to));
        }
        for next in cycle {
            let (mut planned, is_last) = (moves[next], after[next] == Some(first));
            planned.it.is_swap = is_of_registers;
            planned.it.from = if is_last { Place::Scratch } else { planned.it.from };
            // The swaps before have brought the last value home.
            if !(is_last && is_of_registers) {
                emit(planned);
            }
            readers[next] = DONE;
        }
    }
}

impl Allocator<'_> {
    /// Adds the moves on edges, and stores each value where that costs least.
    pub(super) fn finish_moves(&mut self) -> Moves {
        let (mut on_edges, mut inside) = (Vec::new(), self.moves.iter().peekable());
        // For each value, how often it is stored.
        let mut stores = SideTable::new(self.function.values.len(), 0f32);
        for (block, data) in &self.function.blocks {
            while let Some((_, next)) =
                inside.next_if(|(at, _)| *at <= point(block, data.insts.end))
            {
                next.spills.inspect(|&value| stores[value] += data.frequency);
            }
            for (edge, index) in data.edges.iter().zip(0..) {
                if !self.function.is_merge(edge.target) {
                    continue;
                }
                let mut moves = self.moves_on(block, edge);
                let source = |next: &Planned| {
                    if let Place::Reg(reg) = next.it.from { Some(reg) } else { None }
                };
                let spare = self.boundaries[edge.target].entry.free()
                    - moves.iter().filter_map(source).collect();
                sequence(self.function, &mut moves, spare, |next| {
                    next.spills.inspect(|&value| stores[value] += edge.frequency);
                    on_edges.push(((block, index), next));
                });
            }
        }
        let mut inside = self.store_at_definitions(&mut stores);
        let stays = |next: &Planned| next.spills.is_none_or(|value| stores[value] > 0.0);
        inside.extend(self.moves.iter().filter(|(_, next)| stays(next)));
        // The sort is stable, so a store at a definition comes first at its point.
        inside.sort_by_key(|&(point, _)| point);
        on_edges.retain(|(_, next)| stays(next));
        Moves { inside, on_edges }
    }

    /// One store where a value is defined can do for all of its later ones. For the values where that is
    /// cheaper, it gives that store and sets the others' cost to zero.
    fn store_at_definitions(&self, stores: &mut SideTable<Value, f32>) -> Vec<(usize, Planned)> {
        let mut early = Vec::new();
        for (value, &ValueData { home, origin, .. }) in &self.function.values {
            if stores[value] == 0.0 || stores[value] < self.function.blocks[home].frequency {
                continue;
            }
            let data = &self.function.blocks[home];
            let found = match origin {
                // A call with a handler stays the last of its block.
                Origin::Inst(inst)
                    if matches!(data.exit, Exit::Try) && inst as usize + 1 == data.insts.end =>
                {
                    None
                }
                Origin::Inst(inst) => {
                    let mut operands = self.function.operands_of(inst as usize).iter();
                    let def = operands.find(|it| it.is_def() && it.value == value);
                    def.map(|def| (inst as usize + 1, def.reg))
                }
                _ => self.boundaries[home].entry.find(value).map(|reg| (data.insts.start, reg)),
            };
            if let Some((inst, reg)) = found {
                early.push((point(home, inst), Planned::spill(value, reg, &self.webs)));
                stores[value] = 0.0;
            }
        }
        early
    }

    fn moves_on(&self, source: Block, edge: &Edge) -> SmallVec<[Planned; 16]> {
        let (exit, entry, mut moves) =
            (&self.boundaries[source].exit, &self.boundaries[edge.target].entry, SmallVec::new());
        for reg in entry.taken.iter() {
            let from = self.place(exit, self.function.before_edge(edge, entry.held(reg)));
            moves.extend((from != Place::Reg(reg)).then(|| Planned::new(Place::Reg(reg), from)));
        }
        let needs_slot = |value| {
            self.live.find(edge.target, value).is_some()
                && !entry.find(value).is_some_and(|reg| entry.is_dirty(reg))
        };
        for reg in exit.dirty.iter() {
            let value = exit.held(reg);
            let passes_through = self.function.values[value].home != edge.target;
            moves.extend(
                (passes_through && needs_slot(value))
                    .then(|| Planned::spill(value, reg, &self.webs)),
            );
        }
        for (&param, &arg) in self.function.blocks[edge.target]
            .params
            .iter()
            .zip(&edge.args)
            .filter(|&(&param, _)| needs_slot(param))
        {
            if self.webs.of[param] != self.webs.of[arg] {
                moves.push(Planned::new(Place::Slot(self.webs.of[param]), self.place(exit, arg)));
            } else if let Some(reg) = exit.find(arg).filter(|&reg| exit.is_dirty(reg)) {
                moves.push(Planned::spill(arg, reg, &self.webs));
            }
        }
        moves
    }
}
