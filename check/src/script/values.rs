//! A script's arguments and expected results.

use tare_ir::{HeapType as Sort, Type};
use tare_runtime::Value;
use wast::core::{AbstractHeapType, HeapType, NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::token::{F32, F64};
use wast::{WastArg, WastRet};

pub(super) fn argument(arg: &WastArg) -> Option<Value> {
    let WastArg::Core(arg) = arg else { return None };
    Some(match arg {
        WastArgCore::I32(number) => (*number).into(),
        WastArgCore::I64(number) => (*number).into(),
        WastArgCore::F32(number) => Value::new(Type::F32, number.bits.into()),
        WastArgCore::F64(number) => Value::new(Type::F64, number.bits.into()),
        WastArgCore::V128(vector) => {
            Value::new(Type::V128, u128::from_le_bytes(vector.to_le_bytes()))
        }
        WastArgCore::RefNull(ty) => Value::new(reference_type(ty)?, 0),
        WastArgCore::RefExtern(number) => external(*number),
        WastArgCore::RefHost(number) => Value::internalized(number + 1),
    })
}

pub(super) fn compare(found: &[Value], expected: &[WastRet]) -> Result<(), String> {
    let fits = |(&found, expected): (&Value, &WastRet)| matches!(expected, WastRet::Core(expected) if matches(found, expected));
    if found.len() == expected.len() && found.iter().zip(expected).all(fits) {
        return Ok(());
    }
    let expected: Vec<_> = expected.iter().map(describe).collect();
    Err(format!("expected [{}], got {found:?}", expected.join(", ")))
}

fn describe(expected: &WastRet) -> String {
    let WastRet::Core(expected) = expected else { return format!("{expected:?}") };
    let value = match *expected {
        WastRetCore::F32(NanPattern::Value(number)) => Value::new(Type::F32, number.bits.into()),
        WastRetCore::F64(NanPattern::Value(number)) => Value::new(Type::F64, number.bits.into()),
        WastRetCore::I32(number) => number.into(),
        WastRetCore::I64(number) => number.into(),
        _ => return format!("{expected:?}"),
    };
    format!("{value:?}")
}

fn matches(found: Value, expected: &WastRetCore) -> bool {
    let (ty, bits) = (found.ty(), found.bits());
    match expected {
        WastRetCore::I32(number) => found == (*number).into(),
        WastRetCore::I64(number) => found == (*number).into(),
        WastRetCore::F32(pattern) => ty == Type::F32 && is_f32(bits, pattern),
        WastRetCore::F64(pattern) => ty == Type::F64 && is_f64(bits, pattern),
        WastRetCore::V128(pattern) => ty == Type::V128 && is_vector(bits, pattern),
        WastRetCore::RefNull(heap) => {
            bits == 0
                && heap.as_ref().map_or(ty.is_reference(), |heap| reference_type(heap) == Some(ty))
        }
        WastRetCore::RefExtern(Some(number)) => found == external(*number),
        WastRetCore::RefExtern(None) => ty == Type::ExternRef && bits != 0,
        WastRetCore::RefFunc(None) => ty == Type::FuncRef && bits != 0,
        WastRetCore::RefHost(number) => found == Value::internalized(number + 1),
        WastRetCore::RefAny => found.sort().is_some(),
        WastRetCore::RefEq => found.sort().is_some_and(|sort| sort != Sort::Any),
        WastRetCore::RefStruct => found.sort() == Some(Sort::Struct),
        WastRetCore::RefArray => found.sort() == Some(Sort::Array),
        WastRetCore::RefI31 => found.sort() == Some(Sort::I31),
        WastRetCore::Either(choices) => choices.iter().any(|choice| matches(found, choice)),
        _ => false,
    }
}

fn is_vector(bits: u128, pattern: &V128Pattern) -> bool {
    let bytes = bits.to_le_bytes();
    match pattern {
        V128Pattern::I8x16(lanes) => lanes.iter().flat_map(|lane| lane.to_le_bytes()).eq(bytes),
        V128Pattern::I16x8(lanes) => lanes.iter().flat_map(|lane| lane.to_le_bytes()).eq(bytes),
        V128Pattern::I32x4(lanes) => lanes.iter().flat_map(|lane| lane.to_le_bytes()).eq(bytes),
        V128Pattern::I64x2(lanes) => lanes.iter().flat_map(|lane| lane.to_le_bytes()).eq(bytes),
        V128Pattern::F32x4(lanes) => {
            lanes.iter().zip(0..).all(|(lane, index)| is_f32(bits >> (32 * index), lane))
        }
        V128Pattern::F64x2(lanes) => {
            lanes.iter().zip(0..).all(|(lane, index)| is_f64(bits >> (64 * index), lane))
        }
    }
}

fn is_f32(bits: u128, pattern: &NanPattern<F32>) -> bool {
    is_float((bits as u32).into(), 0x7fc0_0000, pattern, |number| number.bits.into())
}

fn is_f64(bits: u128, pattern: &NanPattern<F64>) -> bool {
    is_float(bits as u64, 0x7ff8 << 48, pattern, |number| number.bits)
}

fn is_float<T>(
    bits: u64,
    quiet_nan: u64,
    pattern: &NanPattern<T>,
    bits_of: impl Fn(&T) -> u64,
) -> bool {
    match pattern {
        // Of either sign, which is the bit above the exponent.
        NanPattern::CanonicalNan => bits & !quiet_nan.next_power_of_two() == quiet_nan,
        NanPattern::ArithmeticNan => bits & quiet_nan == quiet_nan,
        NanPattern::Value(number) => bits == bits_of(number),
    }
}

/// Shifted by one, since 0 is null.
fn external(number: u32) -> Value {
    Value::new(Type::ExternRef, u128::from(number) + 1)
}

fn reference_type(heap: &HeapType) -> Option<Type> {
    use AbstractHeapType::*;
    match heap {
        HeapType::Abstract { ty: Func | NoFunc, .. } => Some(Type::FuncRef),
        HeapType::Abstract { ty: Extern | NoExtern, .. } => Some(Type::ExternRef),
        HeapType::Abstract { .. } => Some(Type::Ref),
        _ => Option::None,
    }
}
