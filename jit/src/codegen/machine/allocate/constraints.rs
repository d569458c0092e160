//! Instructions that need certain registers, or overwrite them: calls, returns, divisions and shifts.

use super::super::function::*;
use super::super::x86::*;
use super::moves::{Move, Place, sequence};
use super::{Allocator, CROSSES};
use smallvec::SmallVec;

impl Allocator<'_> {
    /// Puts the uses in place and what is to last out of the way. Gives the registers that are read.
    pub(super) fn meet_constraints(&mut self, inst: usize) -> Regs {
        let (range, before) = (self.function.insts[inst].range(), self.state);
        let mut clobbered = if let Kind::Call(call) = self.function.insts[inst].kind {
            self.function.calls[call as usize].clobbers
        } else {
            0
        };
        let (mut needed, mut holding, mut roots, mut in_the_way) = (0, 0, 0, 0);
        for operand in &self.function.operands[range.clone()] {
            let held = before.find(operand.value);
            match (operand.role, operand.field) {
                (Role::Def, Field::Fixed(reg)) => clobbered |= 1 << reg,
                (Role::Use, Field::Fixed(reg)) => {
                    needed |= 1 << reg;
                    in_the_way |= Regs::from(held != Some(reg)) << reg;
                }
                _ => {}
            }
            match (held, operand.role) {
                (Some(reg), Role::Root) if self.function.constant(operand.value).is_none() => {
                    roots |= 1 << reg
                }
                (Some(reg), Role::Use) => {
                    (self.outlooks[usize::from(reg)], holding) =
                        (operand.outlook, holding | 1 << reg)
                }
                _ => {}
            }
        }
        let dying = members(holding)
            .filter(|&reg| self.outlooks[usize::from(reg)].is_dead())
            .fold(0, |regs, reg| regs | 1 << reg);
        let mut leaving: SmallVec<[Reg; 16]> =
            members(before.taken & (clobbered | in_the_way | roots) & !dying).collect();
        leaving.sort_by(|&a, &b| {
            self.outlooks[usize::from(b)].reloads.total_cmp(&self.outlooks[usize::from(a)].reloads)
        });
        // A refuge must hold nothing that is still to be read.
        let refuges = ALLOCATABLE & !(clobbered | needed | holding | roots);
        for reg in leaving {
            self.rescue(
                reg,
                if roots >> reg & 1 == 1 { 0 } else { refuges },
                clobbered & VOLATILE == VOLATILE,
            );
        }

        let is_free_use =
            |it: &&Operand| it.role == Role::Use && !matches!(it.field, Field::Fixed(_));
        let free_uses = self.function.operands[range.clone()].iter().filter(is_free_use);
        let staying =
            free_uses.filter_map(|it| before.find(it.value)).fold(0, |regs, reg| regs | 1 << reg);
        let (mut moves, mut locked) = (SmallVec::<[Move; 16]>::new(), needed);
        for index in range.clone() {
            let Operand { value, role, field, outlook, .. } = self.function.operands[index];
            let from = self.place(&before, value);
            let reg = match (role, field, from) {
                (Role::Use, Field::Fixed(reg), _) => reg,
                (Role::Use, _, Place::Reg(reg)) if in_the_way >> reg & 1 == 0 => reg,
                (Role::Use, ..) => match members(clobbered & !locked & !holding).next() {
                    Some(reg) => reg,
                    None if ALLOCATABLE & !(locked | holding | clobbered) != 0 => {
                        self.take(value, outlook, !(locked | holding | clobbered))
                    }
                    // Every register is needed or still to be read, as at an indirect tail call. The
                    // moves are made in parallel, so one that they read for the last time will do.
                    None => members((clobbered | dying) & !locked & !staying)
                        .next()
                        .expect("no instruction needs every register"),
                },
                _ => continue,
            };
            moves.extend((from != Place::Reg(reg)).then(|| Move::new(Place::Reg(reg), from)));
            (self.function.operands[index].reg, locked) = (reg, locked | 1 << reg);
        }
        let point = self.point;
        sequence(&mut moves, 0, |it| self.moves.push((point, it)));
        members(dying).for_each(|reg| self.state.release(reg));
        locked
    }

    /// Moves a value to one of `refuges` if that is worth it, and else to its slot.
    fn rescue(&mut self, reg: Reg, refuges: Regs, is_call: bool) {
        let (value, is_dirty, outlook) =
            (self.state.held(reg), self.state.is_dirty(reg), self.outlooks[usize::from(reg)]);
        // A clean value costs one load, if it is ever needed; the move is certain.
        let is_worth_it = match is_call {
            true => outlook.reloads > if is_dirty { CROSSES / 4.0 } else { 1.0 },
            false => is_dirty || outlook.distance < self.position + 32.0,
        };
        let refuge = (is_worth_it && self.function.constant(value).is_none())
            .then(|| {
                self.pick(value, outlook, self.state.free() & refuges)
                    .or_else(|| self.outbid(outlook, refuges, 1.2))
            })
            .flatten();
        let Some(refuge) = refuge else { return self.evict(reg) };
        self.evict(refuge);
        self.emit(refuge, Place::Reg(reg));
        self.state.release(reg);
        self.state.put(refuge, value, is_dirty);
        self.outlooks[usize::from(refuge)] = outlook;
    }
}
