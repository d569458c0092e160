//! Operators and casts.

use tare_ir::{self as ir, Builtin, Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp, Node, Op};

use super::declarations::value_type;
use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{BinaryOp, Expr, UnaryOp};
use crate::lang::types::{Float, Int, Type};

impl FunctionBuilder<'_> {
    pub fn unary(&mut self, op: UnaryOp, operand: &Expr, span: Span) -> Node {
        let value = self.expr(operand);
        self.graph.at(span.start);
        match (op, operand.ty) {
            (UnaryOp::Negate, Type::Float(_)) => {
                self.emit(span, Op::Float(FloatOp::Neg), operand.ty, &[value])
            }
            (UnaryOp::Negate, _) => self.negated(value),
            (UnaryOp::Not, Type::Bool) => self.compare_with(Cond::Eq, value, 0),
            (UnaryOp::Not, ty) => self.int_with(IntOp::Xor, value, ty.narrow_max().unwrap_or(-1)),
        }
    }

    /// Evaluates `right`, and applies `op` to it and `left`, which is a `ty`.
    pub fn binary(&mut self, op: BinaryOp, left: Node, ty: Type, right: &Expr, span: Span) -> Node {
        let (right, right_type) = (self.expr(right), right.ty);
        self.graph.at(span.start);
        match ty {
            _ if op.is_comparison() => self.compare(op, left, right, ty),
            Type::Str => self.emit(span, Op::Builtin(Builtin::Concat), ty, &[left, right]),
            Type::Float(_) => self.float_arithmetic(op, [left, right], ty),
            Type::Int(int) if op.is_shift() && int.bits() < 32 => {
                let count = self.cast(right, right_type, Type::Int(Int::U32));
                let count = self.int_with(IntOp::And, count, (int.bits() - 1).into());
                self.integer_arithmetic(op, [left, count], ty)
            }
            _ if op.is_shift() => {
                let count = self.cast(right, right_type, ty);
                self.integer_arithmetic(op, [left, count], ty)
            }
            _ => self.integer_arithmetic(op, [left, right], ty),
        }
    }

    fn integer_arithmetic(&mut self, op: BinaryOp, operands: [Node; 2], ty: Type) -> Node {
        let operation = match (op, ty.is_signed()) {
            (BinaryOp::Add, _) => Op::Int(IntOp::Add),
            (BinaryOp::Sub, _) => Op::Int(IntOp::Sub),
            (BinaryOp::Mul, _) => Op::Int(IntOp::Mul),
            (BinaryOp::Div, true) => Op::Divide(DivOp::DivS),
            (BinaryOp::Div, false) => Op::Divide(DivOp::DivU),
            (BinaryOp::Rem, true) => Op::Divide(DivOp::RemS),
            (BinaryOp::Rem, false) => Op::Divide(DivOp::RemU),
            (BinaryOp::And, _) => Op::Int(IntOp::And),
            (BinaryOp::Or, _) => Op::Int(IntOp::Or),
            (BinaryOp::Xor, _) => Op::Int(IntOp::Xor),
            (BinaryOp::Shl, _) => Op::Int(IntOp::Shl),
            (_, true) => Op::Int(IntOp::ShrS),
            (_, false) => Op::Int(IntOp::ShrU),
        };
        let result = self.graph.emit(operation, value_type(ty), &operands);
        let can_grow = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl);
        if can_grow { self.wrapped(result, ty) } else { result }
    }

    /// Clears the bits above those of a `u8` or a `u16`.
    pub fn wrapped(&mut self, value: Node, ty: Type) -> Node {
        ty.narrow_max().map_or(value, |max| self.int_with(IntOp::And, value, max))
    }

    fn float_arithmetic(&mut self, op: BinaryOp, operands: [Node; 2], ty: Type) -> Node {
        let op = match op {
            BinaryOp::Add => FloatOp::Add,
            BinaryOp::Sub => FloatOp::Sub,
            BinaryOp::Mul => FloatOp::Mul,
            BinaryOp::Div => FloatOp::Div,
            _ => {
                // A remainder is exact, so the wider type gives the same one.
                let wide = Type::Float(Float::F64);
                let inputs = operands.map(|input| self.cast(input, ty, wide));
                let remainder = self.builtin(Builtin::FloatRem, &inputs);
                return self.cast(remainder, wide, ty);
            }
        };
        self.graph.emit(Op::Float(op), value_type(ty), &operands)
    }

    pub fn compare(&mut self, op: BinaryOp, left: Node, right: Node, ty: Type) -> Node {
        let (signed, unsigned, float) = match op {
            BinaryOp::Eq => (Cond::Eq, Cond::Eq, FloatCond::Eq),
            BinaryOp::Ne => (Cond::Ne, Cond::Ne, FloatCond::Ne),
            BinaryOp::Lt => (Cond::LtS, Cond::LtU, FloatCond::Lt),
            BinaryOp::Le => (Cond::LeS, Cond::LeU, FloatCond::Le),
            BinaryOp::Gt => (Cond::GtS, Cond::GtU, FloatCond::Gt),
            _ => (Cond::GeS, Cond::GeU, FloatCond::Ge),
        };
        let equal = match ty {
            Type::Str if !matches!(op, BinaryOp::Eq | BinaryOp::Ne) => {
                let order = self.builtin(Builtin::CompareText, &[left, right]);
                return self.compare_with(signed, order, 0);
            }
            Type::Str => self.builtin(Builtin::TextEquals, &[left, right]),
            Type::Option(inner) if self.program.types.inner(inner) == Type::Str => {
                self.optional_texts_equal(left, right)
            }
            Type::Float(_) => {
                return self.graph.emit(Op::FloatCompare(float), ir::Type::I32, &[left, right]);
            }
            _ => {
                let cond = if ty.is_signed() { signed } else { unsigned };
                return self.graph.emit(Op::Compare(cond), ir::Type::I32, &[left, right]);
            }
        };
        if op == BinaryOp::Eq { equal } else { self.compare_with(Cond::Eq, equal, 0) }
    }

    fn optional_texts_equal(&mut self, left: Node, right: Node) -> Node {
        let (both, join) = (self.graph.new_block(&[]), self.join(Type::Bool));
        let identical = self.graph.emit(Op::Compare(Cond::Eq), ir::Type::I32, &[left, right]);
        let present = [left, right].map(|text| self.compare_with(Cond::Ne, text, 0));
        let present = self.graph.emit(Op::Int(IntOp::And), ir::Type::I32, &present);
        self.graph.terminate(Op::Branch, &[present], &[(both, &[]), (join, &[identical])]);
        self.graph.switch_to(both);
        let [left, right] = [left, right].map(|text| self.non_null(text));
        let equal = self.compare(BinaryOp::Eq, left, right, Type::Str);
        self.jump_with(join, equal);
        self.arrive(join)
    }

    /// `min` or `max`. As in Rust, a NaN loses to a number.
    pub fn extreme(&mut self, least: bool, left: Node, right: Node, ty: Type) -> Node {
        let mut right_wins =
            self.compare(if least { BinaryOp::Lt } else { BinaryOp::Gt }, right, left, ty);
        if ty.is_float() {
            let left_is_nan = self.compare(BinaryOp::Ne, left, left, ty);
            right_wins =
                self.graph.emit(Op::Int(IntOp::Or), ir::Type::I32, &[right_wins, left_is_nan]);
        }
        self.select(right_wins, right, left)
    }

    pub fn integer_abs(&mut self, value: Node) -> Node {
        let (negative, negated) = (self.compare_with(Cond::LtS, value, 0), self.negated(value));
        self.select(negative, negated, value)
    }

    pub fn cast(&mut self, value: Node, from: Type, to: Type) -> Node {
        use ir::Type::{F32, F64, I32, I64};
        let conversion = match (value_type(from), value_type(to)) {
            (I64, I32) => Some(Conversion::Wrap),
            (I32, I64) if from.is_signed() => Some(Conversion::ExtendS),
            (I32, I64) => Some(Conversion::ExtendU),
            (I32 | I64, F32 | F64) if from.is_signed() => Some(Conversion::FloatS),
            (I32 | I64, F32 | F64) => Some(Conversion::FloatU),
            (F32 | F64, I32 | I64) if to.is_signed() => Some(Conversion::TruncSatS),
            (F32 | F64, I32 | I64) => Some(Conversion::TruncSatU),
            (F32, F64) => Some(Conversion::Promote),
            (F64, F32) => Some(Conversion::Demote),
            _ => None,
        };
        let value = conversion.map_or(value, |conversion| {
            self.graph.emit(Op::Convert(conversion), value_type(to), &[value])
        });
        match (from, to.narrow_max()) {
            (Type::Float(_), Some(max)) => {
                let greatest = self.graph.int(I32, max);
                self.extreme(true, value, greatest, to)
            }
            _ if from == to || from == Type::Bool => value,
            _ => self.wrapped(value, to),
        }
    }

    fn negated(&mut self, value: Node) -> Node {
        let ty = self.graph.graph().ty(value);
        let zero = self.graph.int(ty, 0);
        self.graph.emit(Op::Int(IntOp::Sub), ty, &[zero, value])
    }

    pub fn select(&mut self, condition: Node, if_true: Node, if_false: Node) -> Node {
        self.graph.emit(Op::Select, self.graph.graph().ty(if_true), &[condition, if_true, if_false])
    }

    /// `value op constant`, in the type of `value`.
    pub fn int_with(&mut self, op: IntOp, value: Node, constant: i64) -> Node {
        let ty = self.graph.graph().ty(value);
        let constant = self.graph.int(ty, constant);
        self.graph.emit(Op::Int(op), ty, &[value, constant])
    }

    /// Compares an integer with a constant, or a reference with null, which is 0.
    pub fn compare_with(&mut self, cond: Cond, value: Node, constant: i64) -> Node {
        let constant = self.graph.int(self.graph.graph().ty(value), constant);
        self.graph.emit(Op::Compare(cond), ir::Type::I32, &[value, constant])
    }
}
