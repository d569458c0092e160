//! Operators on integers, floats and references.

use super::Translator;
use tare_ir::{Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp, Op, Type};
use wasmparser::Operator::{self, *};

impl Translator<'_> {
    /// Translates the operator if it is of this family.
    #[inline]
    pub(super) fn scalar(&mut self, operator: &Operator) -> bool {
        if let Some(op) = arithmetic(operator) {
            match op {
                Op::Compare(_) | Op::FloatCompare(_) => self.apply(op, Type::I32, 2),
                Op::Int(int) if int.is_unary() => self.apply(op, self.top_type(), 1),
                Op::Float(float) if float.is_unary() => self.apply(op, self.top_type(), 1),
                _ => self.apply(op, self.top_type(), 2),
            }
        } else if let Some((conversion, to)) = conversion(operator) {
            self.apply(Op::Convert(conversion), to, 1);
        } else if matches!(operator, I32Eqz | I64Eqz | RefIsNull) {
            self.push_constant(self.top_type(), 0);
            self.apply(Op::Compare(Cond::Eq), Type::I32, 2);
        } else if let RefAsNonNull = operator {
            self.apply(Op::Unwrap, self.top_type(), 1);
        } else if matches!(operator, Select | TypedSelect { .. }) {
            let operands = self.stack.len() - 3;
            self.stack[operands..].rotate_right(1);
            self.apply(Op::Select, self.top_type(), 3);
        } else {
            return false;
        }
        true
    }

    pub(super) fn top_type(&self) -> Type {
        self.builder.graph().ty(self.top(1)[0])
    }
}

#[inline(always)]
pub(super) fn arithmetic(operator: &Operator) -> Option<Op> {
    Some(match operator {
        I32Add | I64Add => Op::Int(IntOp::Add),
        I32Sub | I64Sub => Op::Int(IntOp::Sub),
        I32Mul | I64Mul => Op::Int(IntOp::Mul),
        I32And | I64And => Op::Int(IntOp::And),
        I32Or | I64Or => Op::Int(IntOp::Or),
        I32Xor | I64Xor => Op::Int(IntOp::Xor),
        I32Shl | I64Shl => Op::Int(IntOp::Shl),
        I32ShrS | I64ShrS => Op::Int(IntOp::ShrS),
        I32ShrU | I64ShrU => Op::Int(IntOp::ShrU),
        I32Rotl | I64Rotl => Op::Int(IntOp::Rotl),
        I32Rotr | I64Rotr => Op::Int(IntOp::Rotr),
        I32Clz | I64Clz => Op::Int(IntOp::Clz),
        I32Ctz | I64Ctz => Op::Int(IntOp::Ctz),
        I32Popcnt | I64Popcnt => Op::Int(IntOp::Popcnt),
        I32Extend8S | I64Extend8S => Op::Int(IntOp::Extend8),
        I32Extend16S | I64Extend16S => Op::Int(IntOp::Extend16),
        I64Extend32S => Op::Int(IntOp::Extend32),
        I32DivS | I64DivS => Op::Divide(DivOp::DivS),
        I32DivU | I64DivU => Op::Divide(DivOp::DivU),
        I32RemS | I64RemS => Op::Divide(DivOp::RemS),
        I32RemU | I64RemU => Op::Divide(DivOp::RemU),
        I32Eq | I64Eq => Op::Compare(Cond::Eq),
        I32Ne | I64Ne => Op::Compare(Cond::Ne),
        I32LtS | I64LtS => Op::Compare(Cond::LtS),
        I32LeS | I64LeS => Op::Compare(Cond::LeS),
        I32GtS | I64GtS => Op::Compare(Cond::GtS),
        I32GeS | I64GeS => Op::Compare(Cond::GeS),
        I32LtU | I64LtU => Op::Compare(Cond::LtU),
        I32LeU | I64LeU => Op::Compare(Cond::LeU),
        I32GtU | I64GtU => Op::Compare(Cond::GtU),
        I32GeU | I64GeU => Op::Compare(Cond::GeU),
        F32Add | F64Add => Op::Float(FloatOp::Add),
        F32Sub | F64Sub => Op::Float(FloatOp::Sub),
        F32Mul | F64Mul => Op::Float(FloatOp::Mul),
        F32Div | F64Div => Op::Float(FloatOp::Div),
        F32Min | F64Min => Op::Float(FloatOp::Min),
        F32Max | F64Max => Op::Float(FloatOp::Max),
        F32Copysign | F64Copysign => Op::Float(FloatOp::CopySign),
        F32Neg | F64Neg => Op::Float(FloatOp::Neg),
        F32Abs | F64Abs => Op::Float(FloatOp::Abs),
        F32Sqrt | F64Sqrt => Op::Float(FloatOp::Sqrt),
        F32Ceil | F64Ceil => Op::Float(FloatOp::Ceil),
        F32Floor | F64Floor => Op::Float(FloatOp::Floor),
        F32Trunc | F64Trunc => Op::Float(FloatOp::Trunc),
        F32Nearest | F64Nearest => Op::Float(FloatOp::Nearest),
        F32Eq | F64Eq => Op::FloatCompare(FloatCond::Eq),
        F32Ne | F64Ne => Op::FloatCompare(FloatCond::Ne),
        F32Lt | F64Lt => Op::FloatCompare(FloatCond::Lt),
        F32Le | F64Le => Op::FloatCompare(FloatCond::Le),
        F32Gt | F64Gt => Op::FloatCompare(FloatCond::Gt),
        F32Ge | F64Ge => Op::FloatCompare(FloatCond::Ge),
        _ => return None,
    })
}

#[inline(always)]
pub(super) fn conversion(operator: &Operator) -> Option<(Conversion, Type)> {
    use Conversion::*;
    Some(match operator {
        I32WrapI64 => (Wrap, Type::I32),
        I64ExtendI32S => (ExtendS, Type::I64),
        I64ExtendI32U => (ExtendU, Type::I64),
        I32TruncF32S | I32TruncF64S => (TruncS, Type::I32),
        I32TruncF32U | I32TruncF64U => (TruncU, Type::I32),
        I32TruncSatF32S | I32TruncSatF64S => (TruncSatS, Type::I32),
        I32TruncSatF32U | I32TruncSatF64U => (TruncSatU, Type::I32),
        I64TruncF32S | I64TruncF64S => (TruncS, Type::I64),
        I64TruncF32U | I64TruncF64U => (TruncU, Type::I64),
        I64TruncSatF32S | I64TruncSatF64S => (TruncSatS, Type::I64),
        I64TruncSatF32U | I64TruncSatF64U => (TruncSatU, Type::I64),
        F32ConvertI32S | F32ConvertI64S => (FloatS, Type::F32),
        F32ConvertI32U | F32ConvertI64U => (FloatU, Type::F32),
        F64ConvertI32S | F64ConvertI64S => (FloatS, Type::F64),
        F64ConvertI32U | F64ConvertI64U => (FloatU, Type::F64),
        F32DemoteF64 => (Demote, Type::F32),
        F64PromoteF32 => (Promote, Type::F64),
        I32ReinterpretF32 => (Reinterpret, Type::I32),
        I64ReinterpretF64 => (Reinterpret, Type::I64),
        F32ReinterpretI32 => (Reinterpret, Type::F32),
        F64ReinterpretI64 => (Reinterpret, Type::F64),
        _ => return None,
    })
}
