//! Instructions that need certain registers, or overwrite them: calls, returns, divisions and rotations.

use super::moves::{Planned, sequence};
use super::{Allocator, CROSSES};
use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::{Reg, Regs};
use smallvec::SmallVec;

impl Allocator<'_> {
    /// Puts the uses in place and what is to last out of the way. Gives the registers that are read.
    pub(super) fn meet_constraints(&mut self, inst: usize) -> Regs {
        let (data, before) = (&self.function.insts[inst], self.state);
        let call = (data.op == Opcode::Call).then(|| &self.function.calls[data.immediate as usize]);
        let (range, is_call) = (data.range(), call.is_some());
        let mut clobbered = call.map_or(Regs::NONE, |call| call.clobbers);
        // The collector finds references only in their slots.
        let is_root = |&reg: &Reg| self.function.values[before.held(reg)].is_root;
        let at_risk =
            (before.taken & Regs::GENERAL).when(call.is_some_and(|call| call.is_safepoint));
        let roots: Regs = at_risk.iter().filter(is_root).collect();
        let [mut needed, mut holding, mut dying, mut in_the_way, mut staying] = [Regs::NONE; 5];
        for (operand, &next) in
            self.function.operands[range.clone()].iter().zip(&self.live.after[range.clone()])
        {
            let held = if operand.is_def() { None } else { before.find(operand.value) };
            match (operand.role, operand.field) {
                (Role::Def, Field::Fixed(reg)) => clobbered |= reg.set(),
                (Role::Use, Field::Fixed(reg)) => {
                    needed |= reg.set();
                    in_the_way |= reg.set().when(held != Some(reg));
                }
                _ => staying |= held.map_or(Regs::NONE, Reg::set),
            }
            if let Some(reg) = held {
                self.next_uses[reg.index()] = next;
                holding |= reg.set();
                dying |= reg.set().when(next.is_dead());
            }
        }
        let mut leaving: SmallVec<[Reg; Reg::COUNT]> =
            ((before.taken & (clobbered | in_the_way | roots)) - dying).iter().collect();
        leaving.sort_by(|&a, &b| {
            self.next_uses[b.index()].reloads.total_cmp(&self.next_uses[a.index()].reloads)
        });
        // A refuge must hold nothing that is still to be read.
        let refuges = Regs::ALLOCATABLE - (clobbered | needed | holding | roots);
        for reg in leaving {
            self.rescue(reg, refuges.when(!roots.has(reg)), is_call);
        }

        let (mut moves, mut locked) = (SmallVec::<[Planned; 16]>::new(), needed);
        for index in range {
            let Operand { value, role: Role::Use, field, .. } = self.function.operands[index]
            else {
                break;
            };
            let from = self.place(&before, value);
            let reg =
                match (field, from) {
                    (Field::Fixed(reg), _) => reg,
                    (_, Place::Reg(reg)) if !in_the_way.has(reg) => reg,
                    // The moves are made in parallel, so a register that they read for the last time will do.
                    _ => ((clobbered & Regs::GENERAL) - locked - staying).first().unwrap_or_else(
                        || self.take(value, self.live.after[index], locked | holding | clobbered),
                    ),
                };
            moves.extend((from != Place::Reg(reg)).then(|| Planned::new(Place::Reg(reg), from)));
            (self.function.operands[index].reg, locked) = (reg, locked | reg.set());
        }
        let point = self.point;
        sequence(self.function, &mut moves, Regs::NONE, |it| self.moves.push((point, it)));
        dying.iter().for_each(|reg| self.state.release(reg));
        locked
    }

    /// Moves a value to one of `refuges` if that is worth it, and else to its slot.
    fn rescue(&mut self, reg: Reg, refuges: Regs, is_call: bool) {
        let (value, is_dirty, next) =
            (self.state.held(reg), self.state.is_dirty(reg), self.next_uses[reg.index()]);
        // A clean value costs one load, if it is ever needed; the move is certain.
        let is_worth_it = match is_call {
            true => next.reloads > if is_dirty { CROSSES / 4.0 } else { 1.0 },
            false => is_dirty || next.distance < self.position + 32.0,
        };
        let refuges = refuges & self.function.values[value].class();
        let refuge =
            (is_worth_it && !refuges.is_empty() && self.function.constant(value).is_none())
                .then(|| {
                    self.pick(value, next, self.state.free() & refuges)
                        .or_else(|| self.outbid(next, refuges, 1.2))
                })
                .flatten();
        let Some(refuge) = refuge else { return self.evict(reg) };
        self.evict(refuge);
        self.emit(refuge, Place::Reg(reg));
        self.state.release(reg);
        self.state.put(refuge, value, is_dirty);
        self.next_uses[refuge.index()] = next;
    }
}
