//! Vector operations, lane by lane.

use super::{convert::convert, float};
use crate::{Conversion, FloatCond, FloatOp, Type, VectorKind, VectorOp};
use VectorKind::*;

/// Lanes of one width.
#[derive(Clone, Copy)]
struct Lanes(u32);

impl Lanes {
    fn count(self) -> u32 {
        128 / self.0
    }

    fn unsigned(self, vector: u128, lane: u32) -> i128 {
        (vector << (128 - self.0 * (lane + 1)) >> (128 - self.0)) as i128
    }

    fn signed(self, vector: u128, lane: u32) -> i128 {
        (vector << (128 - self.0 * (lane + 1))) as i128 >> (128 - self.0)
    }

    fn build(self, lane_value: impl Fn(u32) -> i128) -> u128 {
        (0..self.count()).fold(0, |vector, lane| {
            vector | (self.unsigned(lane_value(lane) as u128, 0) as u128) << (self.0 * lane)
        })
    }

    fn clamp_signed(self, value: i128) -> i128 {
        value.clamp(-(1 << (self.0 - 1)), (1 << (self.0 - 1)) - 1)
    }

    fn clamp_unsigned(self, value: i128) -> i128 {
        value.clamp(0, (1 << self.0) - 1)
    }
}

pub(super) fn evaluate(op: VectorOp, a: u128, b: u128, c: u128) -> u128 {
    let (lanes, lane, scalar) =
        (Lanes(op.shape().lane_bits()), u32::from(op.lane()), op.shape().scalar());
    let pick =
        |vector, index: i128| if index < 16 { lanes.unsigned(vector, index as u32) } else { 0 };
    match op.kind() {
        Not => !a,
        And => a & b,
        AndNot => a & !b,
        Or => a | b,
        Xor => a ^ b,
        BitSelect => a & c | b & !c,
        AnyTrue => (a != 0).into(),
        AllTrue => (0..lanes.count()).all(|i| lanes.unsigned(a, i) != 0).into(),
        Bitmask => (0..lanes.count()).map(|i| u128::from(lanes.signed(a, i) < 0) << i).sum(),
        Splat => lanes.build(|_| a as i128),
        Extract | ExtractU => lanes.unsigned(a, lane) as u128,
        ExtractS => lanes.signed(a, lane) as u128,
        Replace => lanes.build(|i| if i == lane { b as i128 } else { lanes.unsigned(a, i) }),
        Swizzle => lanes.build(|i| pick(a, lanes.unsigned(b, i))),
        Shuffle => lanes.build(|i| {
            pick(if lanes.unsigned(c, i) < 16 { a } else { b }, lanes.unsigned(c, i) % 16)
        }),
        kind => lanes.build(|i| {
            converted_lane(kind, a, i).unwrap_or_else(|| match scalar.is_float() {
                true => float_lane(kind, scalar, [a, b].map(|it| lanes.unsigned(it, i) as u128)),
                false => int_lane(kind, lanes, a, b, i),
            })
        }),
    }
}

fn int_lane(kind: VectorKind, lanes: Lanes, a: u128, b: u128, i: u32) -> i128 {
    let (x, y) = (lanes.signed(a, i), lanes.signed(b, i));
    let (ux, uy) = (lanes.unsigned(a, i), lanes.unsigned(b, i));
    let (half, count, shift) = (Lanes(lanes.0 / 2), lanes.count(), b as u32 % lanes.0);
    let wide = || Lanes(lanes.0 * 2).signed(if i < count / 2 { a } else { b }, i % (count / 2));
    let mask = |holds: bool| -i128::from(holds);
    match kind {
        Eq => mask(x == y),
        Ne => mask(x != y),
        LtS => mask(x < y),
        LeS => mask(x <= y),
        GtS => mask(x > y),
        GeS => mask(x >= y),
        LtU => mask(ux < uy),
        LeU => mask(ux <= uy),
        GtU => mask(ux > uy),
        GeU => mask(ux >= uy),
        Add => x + y,
        Sub => x - y,
        Mul => x * y,
        Neg => -x,
        Abs => x.abs(),
        MinS => x.min(y),
        MaxS => x.max(y),
        MinU => ux.min(uy),
        MaxU => ux.max(uy),
        AddSatS => lanes.clamp_signed(x + y),
        SubSatS => lanes.clamp_signed(x - y),
        AddSatU => lanes.clamp_unsigned(ux + uy),
        SubSatU => lanes.clamp_unsigned(ux - uy),
        AverageU => (ux + uy + 1) / 2,
        Popcnt => ux.count_ones().into(),
        Q15Mul => lanes.clamp_signed((x * y + 0x4000) >> 15),
        Dot => (2 * i..2 * i + 2).map(|j| half.signed(a, j) * half.signed(b, j)).sum(),
        Shl => x << shift,
        ShrS => x >> shift,
        ShrU => ux >> shift,
        NarrowS => lanes.clamp_signed(wide()),
        NarrowU => lanes.clamp_unsigned(wide()),
        ExtendLowS => half.signed(a, i),
        ExtendLowU => half.unsigned(a, i),
        ExtendHighS => half.signed(a, count + i),
        ExtendHighU => half.unsigned(a, count + i),
        AddPairsS => half.signed(a, 2 * i) + half.signed(a, 2 * i + 1),
        AddPairsU => half.unsigned(a, 2 * i) + half.unsigned(a, 2 * i + 1),
        _ => unreachable!("{kind:?} has no integer shape"),
    }
}

fn float_lane(kind: VectorKind, ty: Type, [x, y]: [u128; 2]) -> i128 {
    let arithmetic = |op| float::arithmetic(op, ty, x, y) as i128;
    let holds = |cond| float::compare(cond, ty, x, y);
    let mask = |cond| -i128::from(holds(cond));
    match kind {
        Eq => mask(FloatCond::Eq),
        Ne => mask(FloatCond::Ne),
        Lt => mask(FloatCond::Lt),
        Le => mask(FloatCond::Le),
        Gt => mask(FloatCond::Gt),
        Ge => mask(FloatCond::Ge),
        Add => arithmetic(FloatOp::Add),
        Sub => arithmetic(FloatOp::Sub),
        Mul => arithmetic(FloatOp::Mul),
        Div => arithmetic(FloatOp::Div),
        Neg => arithmetic(FloatOp::Neg),
        Abs => arithmetic(FloatOp::Abs),
        Sqrt => arithmetic(FloatOp::Sqrt),
        Min => arithmetic(FloatOp::Min),
        Max => arithmetic(FloatOp::Max),
        Ceil => arithmetic(FloatOp::Ceil),
        Floor => arithmetic(FloatOp::Floor),
        Trunc => arithmetic(FloatOp::Trunc),
        Nearest => arithmetic(FloatOp::Nearest),
        PMin => (if holds(FloatCond::Gt) { y } else { x }) as i128,
        PMax => (if holds(FloatCond::Lt) { y } else { x }) as i128,
        _ => unreachable!("{kind:?} has no float shape"),
    }
}

/// Lane `i` of the result, if `kind` converts. Lanes that the input lacks are zero.
fn converted_lane(kind: VectorKind, a: u128, i: u32) -> Option<i128> {
    use Type::{F32, F64, I32};
    let (conversion, from, to) = match kind {
        TruncSatS => (Conversion::TruncSatS, F32, I32),
        TruncSatU => (Conversion::TruncSatU, F32, I32),
        TruncSatZeroS => (Conversion::TruncSatS, F64, I32),
        TruncSatZeroU => (Conversion::TruncSatU, F64, I32),
        ConvertS => (Conversion::FloatS, I32, F32),
        ConvertU => (Conversion::FloatU, I32, F32),
        ConvertLowS => (Conversion::FloatS, I32, F64),
        ConvertLowU => (Conversion::FloatU, I32, F64),
        Demote => (Conversion::Demote, F64, F32),
        Promote => (Conversion::Promote, F32, F64),
        _ => return None,
    };
    let source = Lanes(from.bits());
    let input = if i < source.count() { source.unsigned(a, i) } else { 0 };
    Some(convert(conversion, from, to, input as u128).expect("these conversions never trap") as i128)
}
