//! Integer operations. Results may have bits beyond their type, which the caller drops.

use crate::{Cond, DivOp, IntOp, TrapKind, Type};

#[inline]
pub(super) fn arithmetic(op: IntOp, ty: Type, a: u128, b: u128) -> u128 {
    let (x, y, width) = (a as u64, b as u64, ty.bits());
    let count = y as u32 & (width - 1);
    u128::from(match op {
        IntOp::Add => x.wrapping_add(y),
        IntOp::Sub => x.wrapping_sub(y),
        IntOp::Mul => x.wrapping_mul(y),
        IntOp::MulHighS => ((i128::from(ty.signed(a)) * i128::from(ty.signed(b))) >> width) as u64,
        IntOp::MulHighU => ((a * b) >> width) as u64,
        IntOp::And => x & y,
        IntOp::Or => x | y,
        IntOp::Xor => x ^ y,
        IntOp::Shl => x << count,
        IntOp::ShrS => (ty.signed(a) >> count) as u64,
        IntOp::ShrU => x >> count,
        IntOp::Rotl => (a << count | a >> (width - count)) as u64,
        IntOp::Rotr => (a >> count | a << (width - count)) as u64,
        IntOp::Clz => (x.leading_zeros() - (64 - width)).into(),
        IntOp::Ctz => x.trailing_zeros().min(width).into(),
        IntOp::Popcnt => x.count_ones().into(),
        IntOp::Extend8 => x as i8 as u64,
        IntOp::Extend16 => x as i16 as u64,
        IntOp::Extend32 => x as i32 as u64,
    })
}

#[inline]
pub(super) fn compare(cond: Cond, ty: Type, a: u128, b: u128) -> bool {
    let (x, y) = (ty.signed(a), ty.signed(b));
    match cond {
        Cond::Eq => a == b,
        Cond::Ne => a != b,
        Cond::LtS => x < y,
        Cond::LeS => x <= y,
        Cond::GtS => x > y,
        Cond::GeS => x >= y,
        Cond::LtU => a < b,
        Cond::LeU => a <= b,
        Cond::GtU => a > b,
        Cond::GeU => a >= b,
    }
}

pub(super) fn divide(op: DivOp, ty: Type, a: u128, b: u128) -> Result<u128, TrapKind> {
    let (x, y) = (ty.signed(a), ty.signed(b));
    match op {
        _ if b == 0 => Err(TrapKind::DivideByZero),
        DivOp::DivS if a == 1 << (ty.bits() - 1) && y == -1 => Err(TrapKind::IntegerOverflow),
        DivOp::DivS => Ok((x / y) as u128),
        DivOp::RemS => Ok(x.wrapping_rem(y) as u128),
        DivOp::DivU => Ok((a as u64 / b as u64).into()),
        DivOp::RemU => Ok((a as u64 % b as u64).into()),
    }
}
