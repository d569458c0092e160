//! Conversions between scalar types.

use super::float::widen;
use crate::{Conversion, TrapKind, Type};

pub(super) fn convert(
    conversion: Conversion,
    from: Type,
    to: Type,
    a: u128,
) -> Result<u128, TrapKind> {
    let float = |value: i128| match to {
        Type::F32 => u128::from((value as f32).to_bits()),
        _ => u128::from((value as f64).to_bits()),
    };
    Ok(match conversion {
        Conversion::Wrap | Conversion::ExtendU | Conversion::Reinterpret => a,
        Conversion::ExtendS => from.signed(a) as u128,
        Conversion::FloatS => float(from.signed(a).into()),
        Conversion::FloatU => float(a as i128),
        Conversion::Promote => widen(from, a).to_bits().into(),
        Conversion::Demote => (widen(from, a) as f32).to_bits().into(),
        Conversion::TruncS | Conversion::TruncU | Conversion::TruncSatS | Conversion::TruncSatU => {
            let value = widen(from, a);
            let signed = matches!(conversion, Conversion::TruncS | Conversion::TruncSatS);
            let least = if signed { -(1i128 << (to.bits() - 1)) } else { 0 };
            let clamped = (value as i128).clamp(least, least + (1 << to.bits()) - 1);
            if conversion.can_trap() && value.is_nan() {
                return Err(TrapKind::InvalidConversion);
            }
            if conversion.can_trap() && clamped != value as i128 {
                return Err(TrapKind::IntegerOverflow);
            }
            clamped as u128
        }
    })
}
