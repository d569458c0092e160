//! The services that the runtime gives programs.

use crate::{Effect, Type, spelled};

spelled! {
    /// A service of the runtime. A `str` is a `ref`.
    Builtin {
        /// (str)
        PrintText = "print_text",
        /// (i64)
        PrintSigned = "print_signed",
        /// (i64)
        PrintUnsigned = "print_unsigned",
        /// (i64) Prints all 64 bits, so zero-extend a narrower value.
        PrintHex = "print_hex",
        /// (f32, digits: i32) With negative digits, the shortest text that reads back the same.
        PrintF32 = "print_f32",
        /// (f64, digits: i32)
        PrintF64 = "print_f64",
        /// (str, str) -> str
        Concat = "concat",
        /// (str, str) -> i32
        TextEquals = "text_equals",
        /// (str) -> i64
        ParseI64 = "parse_i64",
        /// () -> a new array of the program's arguments, without its name
        Args = "args",
        /// () -> i64, a monotonic clock
        Nanos = "nanos",
        /// (f64, f64) -> f64, as Rust's `%`
        FloatRem = "float_rem",
        /// (nanoseconds: i64)
        Sleep = "sleep",
    }
}

impl Builtin {
    /// The types of the inputs and of the result.
    pub fn signature(self) -> (&'static [Type], Type) {
        use Type::*;
        match self {
            Builtin::PrintText => (&[Ref], None),
            Builtin::PrintSigned | Builtin::PrintUnsigned | Builtin::PrintHex | Builtin::Sleep => {
                (&[I64], None)
            }
            Builtin::PrintF32 => (&[F32, I32], None),
            Builtin::PrintF64 => (&[F64, I32], None),
            Builtin::Concat => (&[Ref, Ref], Ref),
            Builtin::TextEquals => (&[Ref, Ref], I32),
            Builtin::ParseI64 => (&[Ref], I64),
            Builtin::Args => (&[], Ref),
            Builtin::Nanos => (&[], I64),
            Builtin::FloatRem => (&[F64, F64], F64),
        }
    }

    #[inline]
    pub(crate) fn effect(self) -> Effect {
        match self {
            // Work being timed must not move across the clock, and the others can trap.
            Builtin::Nanos | Builtin::ParseI64 | Builtin::Concat | Builtin::Args => Effect::Opaque,
            _ => Effect::Observe,
        }
    }
}
