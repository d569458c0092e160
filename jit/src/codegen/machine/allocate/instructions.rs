//! Giving one instruction's operands their registers.

use super::{Allocator, CROSSES, NextUse};
use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::{Alu, Reg, Regs};

/// A value that is not needed for so many instructions more is read from its slot, where an instruction can.
const FAR: f32 = 24.0;

impl Allocator<'_> {
    pub(super) fn instruction(&mut self, inst: usize) {
        let range = self.function.insts[inst].range();
        let uses =
            self.function.operands[range.clone()].iter().take_while(|it| !it.is_def()).count();
        let (locked, was_loaded) = match self.function.insts[inst].is_constrained {
            true => (self.meet_constraints(inst), false),
            false => self.load_uses(inst, uses),
        };
        let (mut defined, mut unused) = (Regs::NONE, Regs::NONE);
        for index in range.start + uses..range.end {
            let (Operand { value, role, field, .. }, next) =
                (self.function.operands[index], self.live.after[index]);
            let reg = match (role, field) {
                (_, Field::Fixed(reg)) => reg,
                (Role::Tied, _) => self.in_place(inst, value, next, locked, was_loaded),
                _ => self.take(value, next, defined),
            };
            (self.function.operands[index].reg, self.next_uses[reg.index()]) = (reg, next);
            self.state.put(reg, value, true);
            defined |= reg.set();
            unused |= reg.set().when(next.is_dead());
        }
        unused.iter().for_each(|reg| self.state.release(reg));
    }

    /// Gives the registers that the instruction reads, and whether its first operand had to be loaded.
    #[inline]
    fn load_uses(&mut self, inst: usize, count: usize) -> (Regs, bool) {
        self.commute(inst);
        let start = self.function.insts[inst].range().start;
        let (mut locked, mut missing) = (Regs::NONE, 0u32);
        for (index, operand) in self.function.operands[start..start + count].iter_mut().enumerate()
        {
            match self.state.find(operand.value) {
                Some(reg) => (operand.reg, locked) = (reg, locked | reg.set()),
                None => missing |= 1 << index,
            }
        }
        if missing != 0 {
            for index in (0..count).filter(|index| missing >> index & 1 == 1) {
                let reg = self.load(inst, start + index, locked);
                self.function.operands[start + index].reg = reg;
                locked |= reg.set().when(reg != Operand::IN_MEMORY);
            }
        }
        for index in start..start + count {
            let (reg, next) = (self.function.operands[index].reg, self.live.after[index]);
            match reg {
                Operand::IN_MEMORY => {}
                _ if next.is_dead() => self.state.release(reg),
                _ => self.next_uses[reg.index()] = next,
            }
        }
        (locked, missing & 1 == 1)
    }

    /// Finds a place for a use whose value was in no register.
    fn load(&mut self, inst: usize, index: usize, locked: Regs) -> Reg {
        let (Operand { value, field, .. }, range) =
            (self.function.operands[index], self.function.insts[inst].range());
        if let Some(reg) = self.state.find(value) {
            return reg;
        }
        // A register that is about to be overwritten is chosen for the result.
        let is_tied =
            index == range.start && self.function.operands[range.end - 1].role == Role::Tied;
        if !is_tied && field == Field::Rm && self.reads_memory(inst, value, self.live.after[index])
        {
            return Operand::IN_MEMORY;
        }
        let heir = if is_tied { range.end - 1 } else { index };
        let from = self.place(&self.state, value);
        let reg = self.take(self.function.operands[heir].value, self.live.after[heir], locked);
        self.emit(reg, from);
        self.state.put(reg, value, false);
        reg
    }

    fn reads_memory(&self, inst: usize, value: Value, next: NextUse) -> bool {
        let data = &self.function.values[value];
        let is_crowded = (self.state.free() & data.class()).is_empty();
        let patience = if is_crowded { FAR / 4.0 } else { 2.0 * FAR };
        let is_far = next.distance > self.position + patience || next.before_call < 0.5;
        // Only floats have a pool.
        let can_stay =
            if self.function.constant(value).is_some() { data.is_vector } else { is_far };
        can_stay
            && self.function.operands_of(inst).iter().filter(|it| it.value == value).count() == 1
    }

    /// Makes the operand that can be overwritten the first, where the order does not matter.
    #[inline]
    fn commute(&mut self, inst: usize) {
        let Inst { op, memory, operands, .. } = &self.function.insts[inst];
        let commuted = match *op {
            _ if memory.is_some() => return,
            Opcode::Alu(Alu::Add | Alu::And | Alu::Or | Alu::Xor) | Opcode::Mul => *op,
            Opcode::MoveIf(test) => Opcode::MoveIf(test.negated()),
            Opcode::FloatMoveIf(test) => Opcode::FloatMoveIf(test.negated()),
            _ => return,
        };
        let start = operands.start as usize;
        let [first, second, result] =
            [0, 1, 2].map(|index| self.function.operands[start + index].value);
        let fitness = |value: Value, index: usize| match self.state.find(value) {
            Some(reg) if self.live.after[index].is_dead() => {
                3 + u8::from(self.hinted(result).has(reg))
            }
            Some(_) => 1,
            None => 2 * u8::from(self.function.constant(value).is_some()),
        };
        if fitness(second, start + 1) > fitness(first, start) {
            self.function.operands[start].value = second;
            self.function.operands[start + 1].value = first;
            self.live.after.swap(start, start + 1);
            self.function.insts[inst].op = commuted;
        }
    }

    /// The register in which the first operand becomes the result. It is a copy if the operand is to
    /// stay, unless the instruction can become a `lea`.
    fn in_place(
        &mut self,
        inst: usize,
        value: Value,
        next: NextUse,
        locked: Regs,
        was_loaded: bool,
    ) -> Reg {
        let operands = self.function.operands_of(inst);
        let is_lea = self.function.can_be_lea(inst)
            && operands.iter().all(|it| it.reg != Operand::IN_MEMORY || it.is_def());
        let source = operands[0].reg;
        let has_better = || {
            let would_be_saved = next.reloads > CROSSES && Regs::VOLATILE.has(source);
            let better = self.hinted(value) | Regs::PRESERVED.when(would_be_saved);
            !(self.state.free() & better).is_empty()
        };
        if was_loaded || !(self.state.taken.has(source) || is_lea && has_better()) {
            self.evict(source);
            return source;
        }
        let reg = self.take(value, next, (locked - source.set()).when(!is_lea));
        if !is_lea {
            if reg != source {
                self.emit(reg, Place::Reg(source));
            }
            // The instruction now finds its operand there.
            let first = self.function.insts[inst].range().start;
            self.function.operands[first].reg = reg;
        }
        reg
    }
}
