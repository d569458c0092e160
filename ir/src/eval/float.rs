//! Floating-point operations. `fneg`, `fabs` and `fcopysign` change only the sign bit. Any NaN that
//! another operation produces is quiet.

use crate::{FloatCond, FloatOp, Type};

macro_rules! rounded {
    ($float:ty, $op:expr, $a:expr, $b:expr) => {{
        let (x, y) = (<$float>::from_bits($a as _), <$float>::from_bits($b as _));
        let result = match $op {
            FloatOp::Add => x + y,
            FloatOp::Sub => x - y,
            FloatOp::Mul => x * y,
            FloatOp::Div => x / y,
            FloatOp::Min | FloatOp::Max if x.is_nan() || y.is_nan() => x + y,
            // The total order puts -0 below 0.
            FloatOp::Min => std::cmp::min_by(x, y, <$float>::total_cmp),
            FloatOp::Max => std::cmp::max_by(x, y, <$float>::total_cmp),
            FloatOp::Sqrt => x.sqrt(),
            FloatOp::Ceil => x.ceil(),
            FloatOp::Floor => x.floor(),
            FloatOp::Trunc => x.trunc(),
            FloatOp::Nearest => x.round_ties_even(),
            FloatOp::Neg | FloatOp::Abs | FloatOp::CopySign => unreachable!("these work on bits"),
        };
        let quiet = if result.is_nan() { 1 << (<$float>::MANTISSA_DIGITS - 2) } else { 0 };
        u128::from(result.to_bits() | quiet)
    }};
}

#[inline]
pub(super) fn arithmetic(op: FloatOp, ty: Type, a: u128, b: u128) -> u128 {
    let sign = 1 << (ty.bits() - 1);
    match op {
        FloatOp::Neg => a ^ sign,
        FloatOp::Abs => a & !sign,
        FloatOp::CopySign => a & !sign | b & sign,
        _ if ty == Type::F32 => rounded!(f32, op, a, b),
        _ => rounded!(f64, op, a, b),
    }
}

#[inline]
pub(super) fn compare(cond: FloatCond, ty: Type, a: u128, b: u128) -> bool {
    let (x, y) = (widen(ty, a), widen(ty, b));
    match cond {
        FloatCond::Eq => x == y,
        FloatCond::Ne => x != y,
        FloatCond::Lt => x < y,
        FloatCond::Le => x <= y,
        FloatCond::Gt => x > y,
        FloatCond::Ge => x >= y,
    }
}

/// A float of either type as an `f64`, which holds it exactly.
#[inline]
pub(super) fn widen(ty: Type, bits: u128) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}
