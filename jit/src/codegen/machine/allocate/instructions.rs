//! Giving one instruction's operands their registers.

use super::super::function::*;
use super::super::peephole::has_memory;
use super::super::x86::*;
use super::{Allocator, Place};
use iced_x86::{Mnemonic, OpKind};

/// A value that is not needed for so many instructions more is read from its slot, where an instruction can.
const FAR: f32 = 24.0;

/// Whether an addition can be a `lea`, which has a register of its own for the sum.
pub(in super::super) fn can_be_lea(inst: &Inst) -> bool {
    let x86 = &inst.x86;
    x86.mnemonic() == Mnemonic::Add
        && !inst.are_flags_live
        && x86.op0_register().size() >= 4
        && !has_memory(x86)
}

impl Allocator<'_> {
    pub(super) fn instruction(&mut self, inst: usize) {
        let range = self.function.insts[inst].range();
        let (locked, was_loaded) = match self.function.insts[inst].is_constrained {
            true => (self.meet_constraints(inst), false),
            false => self.load_uses(inst),
        };
        let mut defined = 0;
        for index in range.clone() {
            let Operand { value, role, field, outlook, .. } = self.function.operands[index];
            let reg = match (role, field) {
                (Role::Def, Field::Fixed(reg)) => reg,
                (Role::Def, _) => self.take(value, outlook, !defined),
                (Role::Tied, _) => self.in_place(inst, value, outlook, locked, was_loaded),
                _ => continue,
            };
            (self.function.operands[index].reg, self.outlooks[usize::from(reg)]) = (reg, outlook);
            self.state.put(reg, value, true);
            defined |= 1 << reg;
        }
        members(defined)
            .filter(|&reg| self.outlooks[usize::from(reg)].is_dead())
            .for_each(|reg| self.state.release(reg));
    }

    /// Gives the registers that the instruction reads, and whether its first operand had to be loaded.
    fn load_uses(&mut self, inst: usize) -> (Regs, bool) {
        self.commute(inst);
        let range = self.function.insts[inst].range();
        let uses = range.start
            ..range.start
                + self.function.operands[range.clone()]
                    .iter()
                    .take_while(|it| it.role == Role::Use)
                    .count();
        let (mut locked, mut missing) = (0, 0u32);
        for (index, operand) in self.function.operands[uses.clone()].iter_mut().enumerate() {
            match self.state.find(operand.value) {
                Some(reg) => (operand.reg, locked) = (reg, locked | 1 << reg),
                None => missing |= 1 << index,
            }
        }
        let tied =
            self.function.operands[range].last().copied().filter(|last| last.role == Role::Tied);
        for index in uses.clone().filter(|index| missing >> (index - uses.start) & 1 == 1) {
            let Operand { value, field, outlook, .. } = self.function.operands[index];
            self.function.operands[index].reg = match self.state.find(value) {
                Some(reg) => reg,
                None if self.reads_slot(inst, value, field, outlook) => Operand::IN_SLOT,
                None => {
                    let (heir, hopes) = tied
                        .filter(|_| index == uses.start)
                        .map_or((value, outlook), |def| (def.value, def.outlook));
                    let (from, reg) =
                        (self.place(&self.state, value), self.take(heir, hopes, !locked));
                    self.emit(reg, from);
                    self.state.put(reg, value, false);
                    locked |= 1 << reg;
                    reg
                }
            };
        }
        for &Operand { reg, outlook, .. } in
            self.function.operands[uses].iter().filter(|it| it.reg != Operand::IN_SLOT)
        {
            self.outlooks[usize::from(reg)] = outlook;
            if outlook.is_dead() {
                self.state.release(reg);
            }
        }
        (locked, missing & 1 == 1)
    }

    fn reads_slot(&self, inst: usize, value: Value, field: Field, outlook: Outlook) -> bool {
        let x86 = &self.function.insts[inst].x86;
        let patience = if self.state.free() == 0 { FAR / 4.0 } else { 2.0 * FAR };
        (outlook.distance > self.position + patience || outlook.before_call < 0.5)
            && self.function.constant(value).is_none()
            && flexible_operand(x86).is_some_and(|index| field == Field::Explicit(index as u8))
            && !has_memory(x86)
            && self.function.operands_of(inst).iter().filter(|it| it.value == value).count() == 1
    }

    /// Makes the operand that can be overwritten the first, where the order does not matter.
    fn commute(&mut self, inst: usize) {
        use Mnemonic::*;
        let Inst { x86, operands, .. } = &self.function.insts[inst];
        let (&[first, second, result], start) =
            (self.function.operands_of(inst), operands.start as usize)
        else {
            return;
        };
        if result.role != Role::Tied
            || x86.op1_kind() != OpKind::Register
            || !matches!(x86.mnemonic(), Add | And | Or | Xor | Imul)
        {
            return;
        }
        let fitness = |operand: Operand| match self.state.find(operand.value) {
            Some(reg) if operand.outlook.is_dead() => 3 + (self.wished(result.value) >> reg & 1),
            Some(_) => 1,
            None => 2 * Regs::from(self.function.constant(operand.value).is_some()),
        };
        if fitness(second) > fitness(first) {
            self.function.operands[start] = Operand { field: first.field, ..second };
            self.function.operands[start + 1] = Operand { field: second.field, ..first };
        }
    }

    /// The register in which the first operand becomes the result. It is a copy if the operand is to stay.
    fn in_place(
        &mut self,
        inst: usize,
        value: Value,
        outlook: Outlook,
        locked: Regs,
        was_loaded: bool,
    ) -> Reg {
        let operands = self.function.operands_of(inst);
        let is_lea = can_be_lea(&self.function.insts[inst])
            && operands.iter().all(|it| it.reg != Operand::IN_SLOT || it.is_def());
        let source = operands[0].reg;
        let is_kept = self.state.taken >> source & 1 == 1;
        let better = self.wished(value)
            | if outlook.reloads > super::CROSSES && VOLATILE >> source & 1 == 1 {
                PRESERVED
            } else {
                0
            };
        if was_loaded || !(is_kept || is_lea && self.state.free() & better != 0) {
            self.evict(source);
            return source;
        }
        let reg =
            self.take(value, outlook, if is_lea { ALLOCATABLE } else { !locked | 1 << source });
        if reg != source && !is_lea {
            self.emit(reg, Place::Reg(source));
        }
        // The instruction now finds its operand there.
        if !is_lea {
            let first = self.function.insts[inst].range().start;
            self.function.operands[first].reg = reg;
        }
        reg
    }
}
