//! Turning an `i64` into any of WebAssembly's number types and back, so that a generator which
//! computes with integers can store and pass them all. No conversion makes a NaN.

pub(super) const NUMBERS: [&str; 5] = ["i32", "i64", "f32", "f64", "v128"];

/// An expression of type `ty`. A vector's lanes all differ, so that a misplaced one shows.
pub(super) fn from_i64(ty: &str, word: &str) -> String {
    match ty {
        "i64" => word.into(),
        "f32" | "f64" => format!("({ty}.convert_i64_s {word})"),
        "v128" => format!("(i8x16.add (i64x2.splat {word}) (v128.const i32x4 1 20 300 4000))"),
        _ => format!("(i32.wrap_i64 {word})"),
    }
}

/// An `i64` that depends on all the bits of `value`, which is evaluated once.
pub(super) fn to_i64(ty: &str, value: &str) -> String {
    match ty {
        "i64" => value.into(),
        "f32" => format!("(i64.extend_i32_u (i32.reinterpret_f32 {value}))"),
        "f64" => format!("(i64.reinterpret_f64 {value})"),
        "v128" => format!(
            "(i64x2.extract_lane 0 (i8x16.swizzle (i16x8.extadd_pairwise_i8x16_u {value}) (v128.const i8x16 0 2 4 6 8 10 12 14 0 0 0 0 0 0 0 0)))"
        ),
        _ => format!("(i64.extend_i32_s {value})"),
    }
}
