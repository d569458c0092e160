//! Builds rotations and bit counts. A `u8` or a `u16` is held zero-extended in an `i32`, so these
//! operations must correct for the unused upper bits.

use super::declarations::value_type;
use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{BuiltinMethod, Expr};
use crate::lang::types::{Int, Type};
use tare_ir::{IntOp, Node, Op};

const U32: Type = Type::Int(Int::U32);

impl FunctionBuilder<'_> {
    pub fn rotate(&mut self, op: IntOp, value: Node, ty: Type, count: &Expr, span: Span) -> Node {
        let amount = self.expr(count);
        self.graph.at(span.start);
        let amount = self.cast(amount, count.ty, ty);
        // Copies of a narrow value, side by side, each turn as it would.
        let copies = match ty.narrow_max() {
            Some(max) => self.int_with(IntOp::Mul, value, i64::from(u32::MAX) / max),
            None => value,
        };
        let turned = self.graph.emit(Op::Int(op), value_type(ty), &[copies, amount]);
        self.wrapped(turned, ty)
    }

    pub fn count_bits(&mut self, method: BuiltinMethod, value: Node, ty: Type) -> Node {
        let (op, input) = match (method, ty.narrow_max()) {
            (BuiltinMethod::CountOnes, _) => (IntOp::Popcnt, value),
            (BuiltinMethod::CountZeros, max) => {
                (IntOp::Popcnt, self.int_with(IntOp::Xor, value, max.unwrap_or(-1)))
            }
            (BuiltinMethod::LeadingZeros, _) => (IntOp::Clz, value),
            (_, Some(max)) => (IntOp::Ctz, self.int_with(IntOp::Or, value, max + 1)),
            (_, None) => (IntOp::Ctz, value),
        };
        let count = self.graph.emit(Op::Int(op), value_type(ty), &[input]);
        match ty.narrow_max() {
            Some(max) if op == IntOp::Clz => {
                self.int_with(IntOp::Sub, count, (max as u32).leading_zeros().into())
            }
            _ => self.cast(count, ty, U32),
        }
    }
}
