//! Integer arithmetic, comparisons and selects.

use super::Baseline;
use super::operands::{Place, is_wide};
use crate::codegen::x86::{Alu, RAX, RCX, RDX, ROL, ROR, Rm, RmImm, SAR, SHL, SHR, Test};
use tare_ir::{Cond, DivOp, IntOp, TrapKind, Type};

impl Baseline<'_> {
    #[inline]
    pub(super) fn integer(&mut self, op: IntOp) {
        match op {
            IntOp::Add => self.alu(Alu::Add),
            IntOp::Sub => self.alu(Alu::Sub),
            IntOp::And => self.alu(Alu::And),
            IntOp::Or => self.alu(Alu::Or),
            IntOp::Xor => self.alu(Alu::Xor),
            IntOp::Mul => {
                let (ty, right) = (self.top_type(), self.pop());
                let (left, right) = (self.change_top(ty), self.asm.in_place(right, RAX));
                self.asm.op(is_wide(ty), &[0x0f, 0xaf], left.0, right);
            }
            IntOp::MulHighS | IntOp::MulHighU => {
                let (right, left) = (self.pop(), self.pop());
                self.asm.load(RAX, left);
                let right = self.asm.in_place(right, RCX);
                self.asm.op(true, &[0xf7], 4 + u8::from(op == IntOp::MulHighS), right);
                self.push_copy(Type::I64, RDX.into());
            }
            IntOp::Rotl => self.shift(ROL),
            IntOp::Rotr => self.shift(ROR),
            IntOp::Shl => self.shift(SHL),
            IntOp::ShrU => self.shift(SHR),
            IntOp::ShrS => self.shift(SAR),
            IntOp::Clz => self.unary(self.top_type(), &[0xf3, 0x0f, 0xbd]),
            IntOp::Ctz => self.unary(self.top_type(), &[0xf3, 0x0f, 0xbc]),
            IntOp::Popcnt => self.unary(self.top_type(), &[0xf3, 0x0f, 0xb8]),
            IntOp::Extend8 => self.unary(self.top_type(), &[0x0f, 0xbe]),
            IntOp::Extend16 => self.unary(self.top_type(), &[0x0f, 0xbf]),
            IntOp::Extend32 => self.unary(Type::I64, &[0x63]),
        }
    }

    #[inline]
    fn alu(&mut self, op: Alu) {
        let (ty, right) = (self.top_type(), self.pop());
        let left = self.change_top(ty);
        self.asm.alu(is_wide(ty), op, Rm::Reg(left), right);
    }

    /// `kind` is the operation's number in the encoding. The processor masks the count as we must.
    fn shift(&mut self, kind: u8) {
        let (ty, count) = (self.top_type(), self.pop());
        let value = self.change_top(ty);
        if let RmImm::Bits(count) = count {
            self.asm.shift(is_wide(ty), kind, value, count as u32);
        } else {
            self.asm.load(RCX, count);
            self.asm.op(is_wide(ty), &[0xd3], kind, Rm::Reg(value));
        }
    }

    /// Replaces the top by what one instruction makes of it, which has the type `ty`.
    pub(super) fn unary(&mut self, ty: Type, opcode: &[u8]) {
        let (value, result) = (self.pop(), self.push_register(ty));
        let value = self.asm.in_place(value, RAX);
        self.asm.op(is_wide(ty), opcode, result.0, value);
    }

    pub(super) fn divide(&mut self, op: DivOp) {
        let (ty, divisor, dividend) = (self.top_type(), self.pop(), self.pop());
        let (is_wide, is_signed) = (is_wide(ty), matches!(op, DivOp::DivS | DivOp::RemS));
        let (is_quotient, done) = (matches!(op, DivOp::DivS | DivOp::DivU), self.asm.label());
        self.asm.load(RCX, divisor);
        self.asm.load(RAX, dividend);
        self.asm.load(RDX, RmImm::Bits(0));
        if is_signed {
            // With -1 out of the way, only a zero divisor can fault.
            let usual = self.asm.label();
            self.asm.alu(is_wide, Alu::Compare, Rm::Reg(RCX), RmImm::Bits(u64::MAX));
            self.asm.jump_if(Test::NOT_EQUAL, usual);
            if is_quotient {
                // neg
                self.asm.op(is_wide, &[0xf7], 3, Rm::Reg(RAX));
                self.trap_unless(Test::NO_OVERFLOW, TrapKind::IntegerOverflow);
            }
            self.asm.jump(done);
            self.asm.bind(usual);
            // cqo or cdq
            self.asm.raw(if is_wide { &[0x48, 0x99] } else { &[0x99] });
        }
        self.may_fault(TrapKind::DivideByZero);
        self.asm.op(is_wide, &[0xf7], 6 + u8::from(is_signed), Rm::Reg(RCX));
        self.asm.bind(done);
        let result = self.push_register(ty);
        self.asm.load(result, if is_quotient { RAX } else { RDX }.into());
    }

    /// `is_tested` says that the next step only asks whether the outcome is zero.
    #[inline]
    pub(super) fn compare(&mut self, cond: Cond, is_tested: bool) {
        let (ty, right, left) = (self.top_type(), self.pop(), self.pop());
        let left = self.asm.in_place(left, RCX);
        self.asm.alu(is_wide(ty), Alu::Compare, left, right);
        let test = Test::of(cond);
        if is_tested {
            return self.push(Type::I32, Place::Flags(test));
        }
        self.push_outcome(test);
    }

    /// Pushes 1 if the test holds, else 0.
    pub(super) fn push_outcome(&mut self, test: Test) {
        // setcc; movzx
        let result = self.push_register(Type::I32);
        self.asm.op(false, &[0x0f, 0x90 | test.0], 0, Rm::Reg(result));
        self.asm.op(false, &[0x0f, 0xb6], result.0, Rm::Reg(result));
    }

    pub(super) fn select(&mut self) {
        let (test, ty, if_zero) = (self.pop_condition(), self.top_type(), self.pop());
        if ty == Type::V128 {
            let (depth, chosen) = (self.stack.len() - 1, self.asm.label());
            self.spill(depth);
            self.asm.jump_if(test, chosen);
            self.asm.copy_as(ty, self.frame.operand(depth), if_zero);
            return self.asm.bind(chosen);
        }
        let (result, if_zero) = (self.change_top(ty), self.asm.in_place(if_zero, RAX));
        // cmovcc
        self.asm.op(true, &[0x0f, 0x40 | test.negated().0], result.0, if_zero);
    }
}
