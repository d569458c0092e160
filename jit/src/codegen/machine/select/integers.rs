//! Integer arithmetic.

use super::*;
use crate::codegen::x86::{Alu, RAX, RCX, RDX, ROL, ROR, SAR, SHL, SHR};
use tare_ir::{Access, DivOp, IntOp};

impl Selector<'_> {
    #[inline]
    pub(super) fn integer(&mut self, value: low::Value, node: &low::Node, op: IntOp) {
        let (result, x, bytes) = (self.value(value), node.pair().0, node.ty.bits() / 8);
        match op {
            IntOp::Add => match self.arithmetic_sum(node).filter(|sum| sum.operations > 1) {
                Some(sum) => {
                    let sum = self.ask_for(sum);
                    self.inst(Opcode::Lea, is_wide(node.ty)).address(sum).def(result, Field::Reg);
                }
                None => self.alu(Alu::Add, node, result),
            },
            IntOp::Sub => self.alu(Alu::Sub, node, result),
            IntOp::And => self.alu(Alu::And, node, result),
            IntOp::Or => self.alu(Alu::Or, node, result),
            IntOp::Xor => self.alu(Alu::Xor, node, result),
            IntOp::Mul => self.multiply(node, result),
            IntOp::MulHighS | IntOp::MulHighU => {
                let (y, x) = self.commuted(node);
                let (x, y, low) = (self.passed(x), self.value(y), self.temporary(false));
                self.inst(Opcode::MulWide { is_signed: op == IntOp::MulHighS }, true)
                    .read(y, Field::Rm)
                    .fixed(Role::Use, &[(x, RAX)])
                    .fixed(Role::Def, &[(low, RAX), (result, RDX)]);
            }
            IntOp::Shl => self.shift(SHL, node, result),
            IntOp::ShrU => self.shift(SHR, node, result),
            IntOp::ShrS => self.shift(SAR, node, result),
            IntOp::Rotl => self.rotate(ROL, node, result),
            IntOp::Rotr => self.rotate(ROR, node, result),
            IntOp::Clz => self.unary(Opcode::Lzcnt, is_wide(node.ty), x, bytes, result),
            IntOp::Ctz => self.unary(Opcode::Tzcnt, is_wide(node.ty), x, bytes, result),
            IntOp::Popcnt => self.unary(Opcode::Popcnt, is_wide(node.ty), x, bytes, result),
            IntOp::Extend8 => self.unary(Opcode::Load(Access::S8), is_wide(node.ty), x, 1, result),
            IntOp::Extend16 => {
                self.unary(Opcode::Load(Access::S16), is_wide(node.ty), x, 2, result)
            }
            IntOp::Extend32 => {
                self.unary(Opcode::Load(Access::S32), is_wide(node.ty), x, 4, result)
            }
        }
    }

    /// `result = op x`, where the instruction reads so many bytes of `x`.
    pub(super) fn unary(
        &mut self,
        op: Opcode,
        is_wide: bool,
        x: low::Value,
        bytes: u32,
        result: Value,
    ) {
        let source = self.source(x, bytes);
        self.inst(op, is_wide).source(source).def(result, Field::Reg);
    }

    fn alu(&mut self, op: Alu, node: &low::Node, result: Value) {
        let (x, y) = if op == Alu::Sub { node.pair() } else { self.commuted(node) };
        let mut is_wide = is_wide(node.ty);
        let (op, immediate) = match (op, self.low.bits(y), self.immediate(y)) {
            (Alu::And, Some(0xff), _) => {
                return self.unary(Opcode::Load(Access::U8), false, x, 1, result);
            }
            (Alu::And, Some(0xffff), _) => {
                return self.unary(Opcode::Load(Access::U16), false, x, 2, result);
            }
            (Alu::And, Some(0xffff_ffff), _) => {
                return self.unary(Opcode::Load(Access::Whole), false, x, 4, result);
            }
            // A narrow instruction clears the upper half too.
            (Alu::And, Some(mask @ ..0xffff_ffff), None) => {
                is_wide = false;
                (Opcode::AluImm(op), mask as i32)
            }
            (Alu::Xor, _, Some(-1)) => (Opcode::Not, 0),
            (Alu::Sub, _, Some(subtrahend)) if subtrahend != i32::MIN => {
                (Opcode::AluImm(Alu::Add), -subtrahend)
            }
            (_, _, Some(immediate)) => (Opcode::AluImm(op), immediate),
            (Alu::Sub, ..) if self.low.bits(x) == Some(0) => {
                let y = self.operand(y);
                self.inst(Opcode::Neg, is_wide).read(y, Field::Rm).tied(result);
                return;
            }
            _ => return self.binary(Opcode::Alu(op), node.ty, (x, y), result),
        };
        let x = self.operand(x);
        self.inst(op, is_wide).read(x, Field::Rm).immediate(immediate).tied(result);
    }

    fn binary(&mut self, op: Opcode, ty: Type, (x, y): (low::Value, low::Value), result: Value) {
        let (x, y) = (self.operand(x), self.source(y, ty.bits() / 8));
        self.inst(op, is_wide(ty)).read(x, Field::Reg).source(y).tied(result);
    }

    fn multiply(&mut self, node: &low::Node, result: Value) {
        let (x, y) = self.commuted(node);
        match self.immediate(y) {
            Some(factor @ (3 | 5 | 9)) => {
                let (x, shift) = (Some(self.operand(x)), (factor - 1).ilog2() as u8);
                let memory = Memory { area: Area::Absolute, shift, offset: 0 };
                let product = Address { base: x, index: x, memory };
                self.inst(Opcode::Lea, is_wide(node.ty)).address(product).def(result, Field::Reg);
            }
            Some(factor) => {
                let x = self.source(x, node.ty.bits() / 8);
                self.inst(Opcode::MulImm, is_wide(node.ty))
                    .source(x)
                    .immediate(factor)
                    .def(result, Field::Reg);
            }
            None => self.binary(Opcode::Mul, node.ty, (x, y), result),
        }
    }

    /// The count of a shift, if it is a constant.
    fn count_of(&self, node: &low::Node) -> Option<i32> {
        self.low.bits(node.pair().1).map(|count| (count as u32 % node.ty.bits()) as i32)
    }

    fn shift(&mut self, kind: u8, node: &low::Node, result: Value) {
        let ((x, count), is_wide, bytes) = (node.pair(), is_wide(node.ty), node.ty.bits() / 8);
        match self.count_of(node) {
            Some(0) => self.unary(Opcode::Load(Access::Whole), is_wide, x, bytes, result),
            Some(count) => {
                let x = self.operand(x);
                self.inst(Opcode::ShiftImm(kind), is_wide)
                    .read(x, Field::Rm)
                    .immediate(count)
                    .tied(result);
            }
            None => {
                let (count, x) = (self.operand(count), self.source(x, bytes));
                self.inst(Opcode::Shift(kind), is_wide)
                    .source(x)
                    .read(count, Field::Extra)
                    .def(result, Field::Reg);
            }
        }
    }

    fn rotate(&mut self, kind: u8, node: &low::Node, result: Value) {
        let ((x, count), is_wide, bits) = (node.pair(), is_wide(node.ty), node.ty.bits() as i32);
        if let Some(count) = self.count_of(node) {
            let (x, right) =
                (self.source(x, bits as u32 / 8), if kind == ROL { -count } else { count });
            let mut rotate = self.inst(Opcode::RotateImm, is_wide);
            rotate.source(x).immediate(right.rem_euclid(bits)).def(result, Field::Reg);
        } else {
            let (x, count) = (self.value(x), self.operand(count));
            let mut rotate = self.inst(Opcode::Rotate(kind), is_wide);
            rotate.read(x, Field::Rm).fixed(Role::Use, &[(count, RCX)]).tied(result);
        }
    }

    pub(super) fn divide(&mut self, value: low::Value, node: &low::Node, op: DivOp) {
        let ((x, y), is_wide) = (node.pair(), is_wide(node.ty));
        let is_harmless = self.low.bits(y).is_some() && !matches!(self.immediate(y), Some(0 | -1));
        let (x, y, result, other) =
            (self.operand(x), self.operand(y), self.value(value), self.temporary(false));
        let is_signed = matches!(op, DivOp::DivS | DivOp::RemS);
        // A division faults for either reason, so where both can be, the zero is ruled out first.
        let (opcode, trap) = match op {
            DivOp::DivS if !is_harmless => {
                self.inst(Opcode::Test, is_wide).read(y, Field::Reg).read(y, Field::Rm);
                self.check(Test::EQUAL, TrapKind::DivideByZero);
                (Opcode::Divide { is_signed }, TrapKind::IntegerOverflow)
            }
            DivOp::RemS if !is_harmless => (Opcode::Remainder, TrapKind::DivideByZero),
            _ => (Opcode::Divide { is_signed }, TrapKind::DivideByZero),
        };
        let high = if is_signed {
            let high = self.temporary(false);
            self.inst(Opcode::SpreadSign, is_wide)
                .fixed(Role::Use, &[(x, RAX)])
                .fixed(Role::Def, &[(high, RDX)]);
            high
        } else {
            self.constant_in(self.block, 0, false)
        };
        let [quotient, remainder] =
            if matches!(op, DivOp::DivS | DivOp::DivU) { [result, other] } else { [other, result] };
        self.inst(opcode, is_wide)
            .trap(Some(trap))
            .read(y, Field::Rm)
            .fixed(Role::Use, &[(x, RAX), (high, RDX)])
            .fixed(Role::Def, &[(quotient, RAX), (remainder, RDX)]);
    }
}
