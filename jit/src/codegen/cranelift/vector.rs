//! Vector operations. A vector value has the type `i8x16`, and each operation bitcasts it to and
//! from its own lane type, which costs no instruction.

use super::scalar::{float_condition, int_condition};
use super::translate::Translator;
use crate::codegen::low::{Node, Op};
use VectorKind::*;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{self, F32X4, F64X2, I8X16, I16X8, I32X4, I64X2};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, Value};
use tare_ir::{Cond, FloatCond, FloatOp, Shape, Type, VectorForm, VectorKind, VectorOp};

impl Translator<'_> {
    pub(super) fn vector(&mut self, node: &Node, op: VectorOp) -> Value {
        let (kind, ty) = (op.kind(), lanes(op.shape()));
        let inputs = node.inputs().iter().take(2).map(|&input| {
            match (self.value(input), self.low.ty(input)) {
                (vector, Type::V128) => self.cast(vector, input_lanes(kind, ty)),
                (scalar, _) if op.form() != VectorForm::Shift && ty.lane_bits() < 32 => {
                    self.builder.ins().ireduce(ty.lane_type(), scalar)
                }
                (scalar, _) => scalar,
            }
        });
        let inputs: smallvec::SmallVec<[Value; 2]> = inputs.collect();
        let (x, y) = (inputs[0], inputs[inputs.len() - 1]);
        let result = match kind {
            Shuffle => {
                let Op::VectorConst(order) = self.low.nodes[node.inputs()[2]].op else {
                    unreachable!("a shuffle's order is constant")
                };
                let order = self.low.vectors[order as usize];
                let order =
                    self.builder.func.dfg.immediates.push(order.to_le_bytes().as_slice().into());
                self.builder.ins().shuffle(x, y, order)
            }
            BitSelect => {
                let mask = self.value(node.inputs()[2]);
                self.builder.ins().bitselect(mask, x, y)
            }
            Splat => self.builder.ins().splat(ty, x),
            Replace => self.builder.ins().insertlane(x, y, op.lane()),
            Extract | ExtractS | ExtractU => self.builder.ins().extractlane(x, op.lane()),
            _ if ty.lane_type().is_float() => self.float_lanes(kind, ty, x, y),
            _ => self.int_lanes(kind, ty, x, y),
        };
        match kind {
            ExtractS => self.builder.ins().sextend(types::I32, result),
            ExtractU | AnyTrue | AllTrue => self.builder.ins().uextend(types::I32, result),
            Extract | Bitmask => result,
            _ => self.cast(result, I8X16),
        }
    }

    fn cast(&mut self, vector: Value, ty: ir::Type) -> Value {
        if self.builder.func.dfg.value_type(vector) == ty {
            return vector;
        }
        self.builder.ins().bitcast(
            ty,
            MemFlagsData::new().with_endianness(Endianness::Little),
            vector,
        )
    }

    fn int_lanes(&mut self, kind: VectorKind, ty: ir::Type, x: Value, y: Value) -> Value {
        if let Some(cond) = Cond::from_name(kind.name()) {
            return self.builder.ins().icmp(int_condition(cond), x, y);
        }
        let ins = self.builder.ins();
        match kind {
            Swizzle => ins.swizzle(x, y),
            Not => ins.bnot(x),
            And => ins.band(x, y),
            AndNot => ins.band_not(x, y),
            Or => ins.bor(x, y),
            Xor => ins.bxor(x, y),
            AnyTrue => ins.vany_true(x),
            AllTrue => ins.vall_true(x),
            Bitmask => ins.vhigh_bits(types::I32, x),
            Add => ins.iadd(x, y),
            Sub => ins.isub(x, y),
            Mul => ins.imul(x, y),
            Neg => ins.ineg(x),
            Abs => ins.iabs(x),
            MinS => ins.smin(x, y),
            MaxS => ins.smax(x, y),
            MinU => ins.umin(x, y),
            MaxU => ins.umax(x, y),
            AddSatS => ins.sadd_sat(x, y),
            AddSatU => ins.uadd_sat(x, y),
            SubSatS => ins.ssub_sat(x, y),
            SubSatU => ins.usub_sat(x, y),
            AverageU => ins.avg_round(x, y),
            Popcnt => ins.popcnt(x),
            Q15Mul => ins.sqmul_round_sat(x, y),
            Shl => ins.ishl(x, y),
            ShrS => ins.sshr(x, y),
            ShrU => ins.ushr(x, y),
            NarrowS => ins.snarrow(x, y),
            NarrowU => ins.unarrow(x, y),
            ExtendLowS => ins.swiden_low(x),
            ExtendLowU => ins.uwiden_low(x),
            ExtendHighS => ins.swiden_high(x),
            ExtendHighU => ins.uwiden_high(x),
            TruncSatS => ins.fcvt_to_sint_sat(ty, x),
            TruncSatU => ins.fcvt_to_uint_sat(ty, x),
            _ => self.compound(kind, ty, x, y),
        }
    }

    /// Operations that take several Cranelift instructions. They follow the patterns that
    /// Cranelift's instruction selector recognizes.
    fn compound(&mut self, kind: VectorKind, ty: ir::Type, x: Value, y: Value) -> Value {
        let mut product = |extend| {
            let [x, y] = [x, y].map(|factor| self.int_lanes(extend, ty, factor, factor));
            self.builder.ins().imul(x, y)
        };
        let [low, high] = match kind {
            Dot => [product(ExtendLowS), product(ExtendHighS)],
            AddPairsS => [ExtendLowS, ExtendHighS].map(|extend| self.int_lanes(extend, ty, x, x)),
            AddPairsU => [ExtendLowU, ExtendHighU].map(|extend| self.int_lanes(extend, ty, x, x)),
            TruncSatZeroS | TruncSatZeroU => {
                let wide = self.int_lanes(
                    if kind == TruncSatZeroS { TruncSatS } else { TruncSatU },
                    I64X2,
                    x,
                    x,
                );
                let zero = self.vector_constant(I64X2, 0);
                let ins = self.builder.ins();
                return if kind == TruncSatZeroS {
                    ins.snarrow(wide, zero)
                } else {
                    ins.uunarrow(wide, zero)
                };
            }
            _ => unreachable!("{kind:?} has no integer lowering"),
        };
        self.builder.ins().iadd_pairwise(low, high)
    }

    fn float_lanes(&mut self, kind: VectorKind, ty: ir::Type, x: Value, y: Value) -> Value {
        let scalar_name = format!("f{}", kind.name());
        if let Some(op) = FloatOp::from_name(&scalar_name) {
            return self.float_arithmetic(op, x, y);
        }
        let ins = self.builder.ins();
        match (kind, FloatCond::from_name(&scalar_name)) {
            (_, Some(cond)) => ins.fcmp(float_condition(cond), x, y),
            (ConvertS, _) => ins.fcvt_from_sint(ty, x),
            (ConvertU, _) => ins.fcvt_from_uint(ty, x),
            (Demote, _) => ins.fvdemote(x),
            (Promote, _) => ins.fvpromote_low(x),
            (ConvertLowS, _) => {
                let wide = ins.swiden_low(x);
                self.builder.ins().fcvt_from_sint(ty, wide)
            }
            (ConvertLowU, _) => {
                let wide = ins.uwiden_low(x);
                self.builder.ins().fcvt_from_uint(ty, wide)
            }
            (PMin | PMax, _) => {
                let takes_y = if kind == PMin {
                    ins.fcmp(FloatCC::LessThan, y, x)
                } else {
                    ins.fcmp(FloatCC::LessThan, x, y)
                };
                let mask = self.cast(takes_y, ty);
                self.builder.ins().bitselect(mask, y, x)
            }
            _ => unreachable!("{kind:?} has no float lowering"),
        }
    }
}

fn lanes(shape: Shape) -> ir::Type {
    match shape {
        Shape::I16x8 => I16X8,
        Shape::I32x4 => I32X4,
        Shape::I64x2 => I64X2,
        Shape::F32x4 => F32X4,
        Shape::F64x2 => F64X2,
        _ => I8X16,
    }
}

/// How an operation that gives `result` reads its inputs.
fn input_lanes(kind: VectorKind, result: ir::Type) -> ir::Type {
    match kind {
        NarrowS | NarrowU => result.merge_lanes().expect("narrow lanes have wider ones"),
        ExtendLowS | ExtendLowU | ExtendHighS | ExtendHighU | AddPairsS | AddPairsU | Dot => {
            result.split_lanes().expect("wide lanes have narrower ones")
        }
        TruncSatS | TruncSatU | Promote => F32X4,
        TruncSatZeroS | TruncSatZeroU | Demote => F64X2,
        ConvertS | ConvertU | ConvertLowS | ConvertLowU => I32X4,
        _ => result,
    }
}
