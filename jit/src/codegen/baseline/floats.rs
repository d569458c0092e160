//! Floating-point arithmetic and conversions. An operation that would take more than one
//! instruction calls the interpreter's evaluator instead.

use super::Baseline;
use super::operands::is_wide;
use crate::codegen::x86::{Alu, RAX, Reg, Rm, RmImm};
use tare_ir::{Conversion, FloatCond, FloatOp, Op, Type};
use tare_runtime::instance::Service;

/// The prefix that makes a scalar instruction work on this type.
fn prefix(ty: Type) -> u8 {
    if is_wide(ty) { 0xf2 } else { 0xf3 }
}

impl Baseline<'_> {
    pub(super) fn float(&mut self, op: FloatOp) {
        let (ty, arity) = (self.top_type(), 2 - usize::from(op.is_unary()));
        let opcode = match op {
            FloatOp::Sqrt => 0x51,
            FloatOp::Add => 0x58,
            FloatOp::Mul => 0x59,
            FloatOp::Sub => 0x5c,
            FloatOp::Div => 0x5e,
            FloatOp::Neg | FloatOp::Abs => {
                // btc or btr, of the sign
                let value = Rm::Reg(self.change_top(ty));
                self.asm.op(is_wide(ty), &[0x0f, 0xba], 6 + u8::from(op == FloatOp::Neg), value);
                return self.asm.raw(&[ty.bits() as u8 - 1]);
            }
            _ => return self.evaluate(Op::Float(op), ty, arity),
        };
        self.pop_to_xmm(arity);
        self.asm.op(false, &[prefix(ty), 0x0f, opcode], 0, Rm::Reg(Reg(arity as u8 - 1)));
        self.push_xmm(ty, 0);
    }

    pub(super) fn float_compare(&mut self, cond: FloatCond) {
        let (predicate, left) = match cond {
            FloatCond::Eq => (0, 0),
            FloatCond::Ne => (4, 0),
            FloatCond::Lt => (1, 0),
            FloatCond::Le => (2, 0),
            FloatCond::Gt => (1, 1),
            _ => (2, 1),
        };
        let ty = self.top_type();
        self.pop_to_xmm(2);
        self.asm.op(false, &[prefix(ty), 0x0f, 0xc2], left, Rm::Reg(Reg(1 - left)));
        self.asm.raw(&[predicate]);
        let mask = self.push_xmm(Type::I32, left);
        self.asm.alu(false, Alu::And, Rm::Reg(mask), RmImm::Bits(1));
    }

    #[inline]
    pub(super) fn convert(&mut self, conversion: Conversion, ty: Type) {
        let from = self.top_type();
        match (conversion, from) {
            (Conversion::ExtendU | Conversion::Reinterpret, _) => {
                self.stack.last_mut().expect("it has an operand").ty = ty
            }
            (Conversion::Wrap, _) => self.unary(ty, &[0x8b]),
            (Conversion::ExtendS, _) => self.unary(ty, &[0x63]),
            (Conversion::Promote | Conversion::Demote, _) => {
                self.pop_to_xmm(1);
                self.asm.op(false, &[prefix(from), 0x0f, 0x5a], 0, Rm::Reg(Reg(0)));
                self.push_xmm(ty, 0);
            }
            // An unsigned `i32` is a signed `i64` as it stands.
            (Conversion::FloatS, _) | (Conversion::FloatU, Type::I32) => {
                let (value, is_wide) =
                    (self.pop(), is_wide(from) || conversion == Conversion::FloatU);
                let value = self.asm.in_place(value, RAX);
                self.asm.op(is_wide, &[prefix(ty), 0x0f, 0x2a], 0, value);
                self.push_xmm(ty, 0);
            }
            _ => self.evaluate(Op::Convert(conversion), ty, 1),
        }
    }

    fn evaluate(&mut self, op: Op, ty: Type, arity: usize) {
        let service = Service::evaluating(op, ty, self.stack[self.stack.len() - arity].ty);
        self.serve(service.expect("the evaluator has it"), ty, arity);
    }

    /// Pops operands into the first vector registers, in their order.
    fn pop_to_xmm(&mut self, count: usize) {
        for xmm in (0..count as u8).rev() {
            let value = self.pop();
            self.asm.load_xmm(xmm, value);
        }
    }

    fn push_xmm(&mut self, ty: Type, xmm: u8) -> Reg {
        let result = self.push_register(ty);
        self.asm.unload_xmm(is_wide(ty), result, xmm);
        result
    }
}
