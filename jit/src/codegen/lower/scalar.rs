//! Constants, and operations on integers and floats.

use super::{Lowering, POINTER, TRUSTED, machine_type};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
use tare_ir::{Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp, Node, Op, Type};

impl Lowering<'_, '_> {
    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Value {
        match ty {
            Type::F32 => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            Type::F64 => self.builder.ins().f64const(Ieee64::with_bits(bits as u64)),
            Type::V128 => self.vector_constant(types::I8X16, bits),
            _ => self.builder.ins().iconst(machine_type(ty), bits as i64),
        }
    }

    pub(super) fn vector_constant(&mut self, lanes: ir::Type, bits: u128) -> Value {
        let data = self.builder.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
        self.builder.ins().vconst(lanes, data)
    }

    /// Strips `== 0` and `!= 0` from around a comparison or a type test. Returns the inner node,
    /// and whether the condition is its negation.
    pub(super) fn bare_condition(&self, mut node: Node) -> (Node, bool) {
        let (graph, mut is_negated) = (self.graph, false);
        for _ in 0..4 {
            let (Op::Compare(cond @ (Cond::Eq | Cond::Ne)), Some(inner)) =
                (graph.op(node), graph.inputs(node).next())
            else {
                break;
            };
            let is_outcome =
                matches!(graph.op(inner), Op::Compare(_) | Op::FloatCompare(_) | Op::Test(_));
            if !is_outcome || graph.bits(graph.input(node, 1)) != Some(0) || !self.spills.is_empty()
            {
                break;
            }
            (node, is_negated) = (inner, is_negated != (cond == Cond::Eq));
        }
        (node, is_negated)
    }

    pub(super) fn select(&mut self, node: Node) -> Value {
        let (condition, is_negated) = self.bare_condition(self.graph.input(node, 0));
        let [yes, no] = if is_negated { [2, 1] } else { [1, 2] }
            .map(|arm| self.value_for(node, self.graph.input(node, arm)));
        let condition = self.condition(condition);
        self.builder.ins().select(condition, yes, no)
    }

    pub(super) fn integer(&mut self, node: Node, op: IntOp) -> Value {
        let (x, ty) = (self.input(node, 0), machine_type(self.graph.ty(node)));
        let y = if op.is_unary() { x } else { self.input(node, 1) };
        let ins = self.builder.ins();
        match op {
            IntOp::Add => ins.iadd(x, y),
            IntOp::Sub => ins.isub(x, y),
            IntOp::Mul => ins.imul(x, y),
            IntOp::MulHighS if ty == types::I64 => ins.smulhi(x, y),
            IntOp::MulHighU if ty == types::I64 => ins.umulhi(x, y),
            // One 64-bit multiplication ties up no particular registers.
            IntOp::MulHighS | IntOp::MulHighU => {
                let [x, y] = [(x, 0), (y, 1)].map(|(half, index)| {
                    match (op, self.graph.input(node, index)) {
                        (IntOp::MulHighU, input) => self.wide(input),
                        (_, input) => match self.graph.int(input) {
                            Some(factor) => self.builder.ins().iconst(types::I64, factor),
                            None => self.builder.ins().sextend(types::I64, half),
                        },
                    }
                });
                let product = self.builder.ins().imul(x, y);
                let high = self.builder.ins().ushr_imm_u(product, 32);
                self.builder.ins().ireduce(ty, high)
            }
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

    pub(super) fn divide(&mut self, node: Node, op: DivOp) -> Value {
        let (x, y) = (self.input(node, 0), self.input(node, 1));
        let ins = self.builder.ins();
        match op {
            DivOp::DivS => ins.sdiv(x, y),
            DivOp::DivU => ins.udiv(x, y),
            DivOp::RemS => ins.srem(x, y),
            DivOp::RemU => ins.urem(x, y),
        }
    }

    pub(super) fn compare(&mut self, node: Node, cond: Cond) -> Value {
        let (x, y) = (self.input(node, 0), self.input(node, 1));
        let may_move = |it| {
            self.graph.ty(it).is_traced()
                && self.graph.op(it) != Op::Const
                && !self.graph.op(it).is_literal()
        };
        if self.graph.inputs(node).all(may_move) {
            // Cranelift compares where the outcome is used, perhaps after a collection. Its two stale copies
            // would still agree, but reworked code may have one of them up to date. A difference stays here.
            self.compares_references = true;
            let (difference, zero) = (self.builder.ins().bxor(x, y), self.constant(Type::I64, 0));
            return self.builder.ins().icmp(int_condition(cond), difference, zero);
        }
        self.builder.ins().icmp(int_condition(cond), x, y)
    }

    pub(super) fn float(&mut self, node: Node, op: FloatOp) -> Value {
        let x = self.input(node, 0);
        let y = if op.is_unary() { x } else { self.input(node, 1) };
        self.float_arithmetic(op, x, y)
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

    pub(super) fn float_compare(&mut self, node: Node, cond: FloatCond) -> Value {
        let (x, y) = (self.input(node, 0), self.input(node, 1));
        self.builder.ins().fcmp(float_condition(cond), x, y)
    }

    pub(super) fn convert(&mut self, node: Node, conversion: Conversion) -> Value {
        if conversion == Conversion::ExtendU {
            return self.wide(self.graph.input(node, 0));
        }
        let (x, ty) = (self.input(node, 0), machine_type(self.graph.ty(node)));
        let ins = self.builder.ins();
        match conversion {
            _ if self.graph.ty(node).is_reference() => x,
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

    /// Lowers an optimization barrier. A store keeps the input live, and an `xor` with a zero from
    /// memory makes the result opaque. Reloading the stored value instead would add
    /// store-forwarding latency to the code being timed.
    pub(super) fn black_box(&mut self, node: Node) -> Value {
        let (x, ty) = (self.input(node, 0), machine_type(self.graph.ty(node)));
        let slot = self.add_slot(16);
        self.builder.ins().stack_store(POINTER, x, slot, 0);
        self.builder.ins().sequence_point();
        let address = self.address(self.placement.zero());
        let zero = self.builder.ins().load(ty, TRUSTED, address, 0);
        self.builder.ins().bxor(x, zero)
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
