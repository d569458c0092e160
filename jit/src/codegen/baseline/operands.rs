//! The abstract operand stack, which records at compile time where each operand is.
//!
//! Pushing a constant or a local emits no code until the value is used. Each stack depth has a
//! fixed register and a fixed frame slot, so there is no register allocation. Floats are kept in
//! general registers too, and vectors only in memory. `rax`, `rcx`, `rdx` and `r11` are scratch
//! registers within one step.

use super::Baseline;
use crate::codegen::x86::{Alu, RAX, RDI, RSI, Reg, Rm, RmImm, Test};
use tare_ir::Type;

const REGISTERS: [Reg; 5] = [RDI, RSI, Reg(8), Reg(9), Reg(10)];

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub ty: Type,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Const(u64),
    Local(u32),
    Register,
    Slot,
    /// A comparison's outcome, for the very next step to branch on.
    Flags(Test),
}

pub(super) fn register(depth: usize) -> Reg {
    REGISTERS[depth % REGISTERS.len()]
}

/// Whether operations on the type take 64 bits rather than 32.
pub(super) fn is_wide(ty: Type) -> bool {
    !matches!(ty, Type::I32 | Type::F32)
}

impl Baseline<'_> {
    #[inline]
    pub(super) fn push(&mut self, ty: Type, place: Place) {
        self.stack.push(Operand { ty, place });
    }

    /// Pushes a value that the caller is about to put in the register given.
    #[inline]
    pub(super) fn push_register(&mut self, ty: Type) -> Reg {
        let depth = self.stack.len();
        for below in (depth % REGISTERS.len()..depth).step_by(REGISTERS.len()) {
            if self.stack[below].place == Place::Register {
                self.spill(below);
            }
        }
        self.push(ty, Place::Register);
        register(depth)
    }

    /// Pushes a value that the caller is about to put in the slot given.
    pub(super) fn push_slot(&mut self, ty: Type) -> Rm {
        self.push(ty, Place::Slot);
        self.frame.operand(self.stack.len() - 1)
    }

    /// Pushes a copy of what lies elsewhere than in a local.
    pub(super) fn push_copy(&mut self, ty: Type, value: RmImm) {
        let to =
            if ty == Type::V128 { self.push_slot(ty) } else { Rm::Reg(self.push_register(ty)) };
        self.asm.copy_as(ty, to, value);
    }

    /// Pushes what `rax` holds, if `ty` is a value's.
    pub(super) fn push_rax(&mut self, ty: Type) {
        if ty != Type::None {
            let result = self.push_register(ty);
            self.asm.load(result, RAX.into());
        }
    }

    #[inline]
    pub(super) fn source(&mut self, depth: usize) -> RmImm {
        match self.stack[depth].place {
            Place::Const(bits) => RmImm::Bits(bits),
            Place::Local(local) => RmImm::In(self.frame.locals[local as usize]),
            Place::Register => register(depth).into(),
            Place::Slot => RmImm::In(self.frame.operand(depth)),
            Place::Flags(_) => unreachable!("only a condition is left in the flags"),
        }
    }

    #[inline]
    pub(super) fn top(&mut self) -> RmImm {
        self.source(self.stack.len() - 1)
    }

    #[inline]
    pub(super) fn top_type(&self) -> Type {
        self.stack[self.stack.len() - 1].ty
    }

    #[inline]
    pub(super) fn pop(&mut self) -> RmImm {
        let value = self.top();
        self.stack.pop();
        value
    }

    /// Brings the top into its register, to be changed there into a value of type `ty`.
    #[inline]
    pub(super) fn change_top(&mut self, ty: Type) -> Reg {
        let (value, reg) = (self.pop(), self.push_register(ty));
        self.asm.load(reg, value);
        reg
    }

    pub(super) fn pick(&mut self, below_top: usize) {
        let depth = self.stack.len() - 1 - below_top;
        match self.stack[depth] {
            Operand { ty, place: place @ (Place::Const(_) | Place::Local(_)) } => {
                self.push(ty, place)
            }
            Operand { ty: Type::V128, .. } => {
                let value = self.source(depth);
                self.push_copy(Type::V128, value);
            }
            Operand { ty, .. } => {
                let (copy, value) = (self.push_register(ty), self.source(depth));
                self.asm.load(copy, value);
            }
        }
    }

    /// Removes `dropped` operands from under the top `kept`. Several kept operands are moved
    /// through their slots, since their registers could overwrite each other.
    pub(super) fn slide(&mut self, kept: usize, dropped: usize) {
        let first = self.stack.len() - kept;
        if kept > 1 {
            self.spill_where(|place| place == Place::Register);
        }
        let moved: smallvec::SmallVec<[_; 2]> =
            (first..first + kept).map(|depth| (self.stack[depth], self.source(depth))).collect();
        self.stack.truncate(first - dropped);
        for (Operand { ty, place }, value) in moved {
            if let Place::Const(_) | Place::Local(_) = place {
                self.push(ty, place);
                continue;
            }
            self.push_copy(ty, value);
        }
    }

    /// Records the stack map for the call that was just emitted. Its roots are the live locals, and
    /// the operands that are in their slots or still refer to a local.
    pub(super) fn map_stack(&mut self) {
        let waiting = self.stack.iter().enumerate().filter(|(_, operand)| operand.ty.is_traced());
        let operands = waiting.filter_map(|(depth, operand)| match operand.place {
            Place::Slot => Some(self.frame.operand_distance(depth)),
            Place::Local(local) => Some(self.frame.local_distance(local)),
            _ => None,
        });
        let locals = self.live_locals.at(self.step).map(|local| self.frame.local_distance(local));
        let mut roots: Vec<_> = locals.chain(operands).collect();
        if !roots.is_empty() {
            roots.sort_unstable();
            roots.dedup();
            self.work += roots.len();
            self.info.stack_maps.push((self.asm.here(), roots.into()));
        }
    }

    /// Gives the test that holds if the top is not zero.
    pub(super) fn pop_condition(&mut self) -> Test {
        if let Place::Flags(test) = self.stack[self.stack.len() - 1].place {
            self.stack.pop();
            return test;
        }
        let value = self.pop();
        let value = self.asm.in_place(value, RAX);
        self.asm.alu(false, Alu::Compare, value, RmImm::Bits(0));
        Test::NOT_EQUAL
    }

    pub(super) fn spill(&mut self, depth: usize) {
        let (value, slot) = (self.source(depth), self.frame.operand(depth));
        self.asm.copy_as(self.stack[depth].ty, slot, value);
        self.stack[depth].place = Place::Slot;
    }

    /// Moves the operands in the places chosen to their slots. The flags stay.
    #[inline]
    pub(super) fn spill_where(&mut self, is_chosen: impl Fn(Place) -> bool) {
        for depth in 0..self.stack.len() {
            if is_chosen(self.stack[depth].place) {
                self.spill(depth);
            }
        }
    }

    #[inline]
    pub(super) fn set_local(&mut self, local: u32) {
        self.spill_where(|place| place == Place::Local(local));
        let value = self.top();
        self.asm.copy_as(self.top_type(), self.frame.locals[local as usize], value);
    }
}
