//! Constants, and operations on integers and floats, in CLIF.

use super::translate::Translator;
use super::types::machine_type;
use crate::codegen::low::Node;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
use tare_ir::{Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp, Type};

impl Translator<'_> {
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match ty {
            Type::F32 => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            Type::F64 => self.builder.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.builder.ins().iconst(machine_type(ty), bits as i64),
        }
    }

    pub(super) fn vector_constant(&mut self, lanes: ir::Type, bits: u128) -> Value {
        let data = self.builder.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
        self.builder.ins().vconst(lanes, data)
    }

    pub(super) fn integer(&mut self, node: &Node, op: IntOp) -> Value {
        let ([x, y], ty) = (self.pair(node), machine_type(node.ty));
        let ins = self.builder.ins();
        match op {
            IntOp::Add => ins.iadd(x, y),
            IntOp::Sub => ins.isub(x, y),
            IntOp::Mul => ins.imul(x, y),
            IntOp::MulHighS => ins.smulhi(x, y),
            IntOp::MulHighU => ins.umulhi(x, y),
            IntOp::And => ins.band(x, y),
            IntOp::Or => ins.bor(x, y),
            IntOp::Xor => ins.bxor(x, y),
            IntOp::Shl => ins.ishl(x, y),
            IntOp::ShrS => ins.sshr(x, y),
            IntOp::ShrU => ins.ushr(x, y),
            IntOp::Rotl => ins.rotl(x, y),
            IntOp::Rotr => ins.rotr(x, y),
            IntOp::Clz => ins.clz(x),
            IntOp::Ctz => ins.ctz(x),
            IntOp::Popcnt => ins.popcnt(x),
            IntOp::Extend8 | IntOp::Extend16 | IntOp::Extend32 => {
                let low = ins.ireduce(
                    [types::I8, types::I16, types::I32][op as usize - IntOp::Extend8 as usize],
                    x,
                );
                self.builder.ins().sextend(ty, low)
            }
        }
    }

    pub(super) fn divide(&mut self, node: &Node, op: DivOp) -> Value {
        let [x, y] = self.pair(node);
        let ins = self.builder.ins();
        match op {
            DivOp::DivS => ins.sdiv(x, y),
            DivOp::DivU => ins.udiv(x, y),
            DivOp::RemS => ins.srem(x, y),
            DivOp::RemU => ins.urem(x, y),
        }
    }

    pub(super) fn compare(&mut self, node: &Node, cond: Cond) -> Value {
        let [x, y] = self.pair(node);
        self.builder.ins().icmp(int_condition(cond), x, y)
    }

    /// For scalars and vectors alike. A unary operation ignores `y`.
    pub(super) fn float_arithmetic(&mut self, op: FloatOp, x: Value, y: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            FloatOp::Add => ins.fadd(x, y),
            FloatOp::Sub => ins.fsub(x, y),
            FloatOp::Mul => ins.fmul(x, y),
            FloatOp::Div => ins.fdiv(x, y),
            FloatOp::Min => ins.fmin(x, y),
            FloatOp::Max => ins.fmax(x, y),
            FloatOp::CopySign => ins.fcopysign(x, y),
            FloatOp::Neg => ins.fneg(x),
            FloatOp::Abs => ins.fabs(x),
            FloatOp::Sqrt => ins.sqrt(x),
            FloatOp::Ceil => ins.ceil(x),
            FloatOp::Floor => ins.floor(x),
            FloatOp::Trunc => ins.trunc(x),
            FloatOp::Nearest => ins.nearest(x),
        }
    }

    pub(super) fn float_compare(&mut self, node: &Node, cond: FloatCond) -> Value {
        let [x, y] = self.pair(node);
        self.builder.ins().fcmp(float_condition(cond), x, y)
    }

    pub(super) fn convert(&mut self, node: &Node, conversion: Conversion) -> Value {
        if conversion == Conversion::ExtendU {
            return self.wide(node.inputs()[0]);
        }
        let (x, ty) = (self.value(node.inputs()[0]), machine_type(node.ty));
        let ins = self.builder.ins();
        match conversion {
            Conversion::Wrap => ins.ireduce(ty, x),
            Conversion::ExtendS => ins.sextend(ty, x),
            Conversion::TruncS => ins.fcvt_to_sint(ty, x),
            Conversion::TruncU => ins.fcvt_to_uint(ty, x),
            Conversion::TruncSatS => ins.fcvt_to_sint_sat(ty, x),
            Conversion::TruncSatU => ins.fcvt_to_uint_sat(ty, x),
            Conversion::FloatS => ins.fcvt_from_sint(ty, x),
            Conversion::FloatU => ins.fcvt_from_uint(ty, x),
            Conversion::Promote => ins.fpromote(ty, x),
            Conversion::Demote => ins.fdemote(ty, x),
            Conversion::Reinterpret => ins.bitcast(ty, MemFlagsData::new(), x),
            Conversion::ExtendU => unreachable!("it is the wide form of its input"),
        }
    }
}

pub(super) fn int_condition(cond: Cond) -> IntCC {
    match cond {
        Cond::Eq => IntCC::Equal,
        Cond::Ne => IntCC::NotEqual,
        Cond::LtS => IntCC::SignedLessThan,
        Cond::LeS => IntCC::SignedLessThanOrEqual,
        Cond::GtS => IntCC::SignedGreaterThan,
        Cond::GeS => IntCC::SignedGreaterThanOrEqual,
        Cond::LtU => IntCC::UnsignedLessThan,
        Cond::LeU => IntCC::UnsignedLessThanOrEqual,
        Cond::GtU => IntCC::UnsignedGreaterThan,
        Cond::GeU => IntCC::UnsignedGreaterThanOrEqual,
    }
}

pub(super) fn float_condition(cond: FloatCond) -> FloatCC {
    match cond {
        FloatCond::Eq => FloatCC::Equal,
        FloatCond::Ne => FloatCC::NotEqual,
        FloatCond::Lt => FloatCC::LessThan,
        FloatCond::Le => FloatCC::LessThanOrEqual,
        FloatCond::Gt => FloatCC::GreaterThan,
        FloatCond::Ge => FloatCC::GreaterThanOrEqual,
    }
}
