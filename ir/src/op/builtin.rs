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
        /// () What is printed from here on is gathered, for one of the next three.
        BeginText = "begin_text",
        /// () -> str
        EndText = "end_text",
        /// () Traps with that text.
        Panic = "panic",
        /// () The same, as a failed assertion.
        FailAssertion = "fail_assertion",
        /// (str, str) -> i32: -1, 0 or 1, by their bytes
        CompareText = "compare_text",
        /// (bytes, start: i64, count: i64) -> i32. The range must be within the array.
        IsUtf8 = "is_utf8",
        /// (bytes, start: i64, count: i64) -> str, with U+FFFD for what is not UTF-8
        TextFrom = "text_from",
        /// (address: i64, bytes: i32) -> i64, zero-extended. It reads C's memory, unchecked.
        Peek = "peek",
        /// (address: i64, bytes: i32, value: i64)
        Poke = "poke",
        /// (funcref) -> i64, the address by which C calls that function. The function may not allocate.
        Callback = "callback",
        /// (exception) Keeps the backtrace of a throw that is only a jump, in case its handler throws it on.
        NoteThrow = "note_throw",
    }
}

impl Builtin {
    /// The types of the inputs and of the result.
    pub fn signature(self) -> (&'static [Type], Type) {
        use Type::*;
        match self {
            Builtin::PrintText | Builtin::NoteThrow => (&[Ref], None),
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
            Builtin::BeginText | Builtin::Panic | Builtin::FailAssertion => (&[], None),
            Builtin::EndText => (&[], Ref),
            Builtin::CompareText => (&[Ref, Ref], I32),
            Builtin::IsUtf8 => (&[Ref, I64, I64], I32),
            Builtin::TextFrom => (&[Ref, I64, I64], Ref),
            Builtin::Peek => (&[I64, I32], I64),
            Builtin::Poke => (&[I64, I32, I64], None),
            Builtin::Callback => (&[FuncRef], I64),
        }
    }

    /// How many functions of a program C can call back.
    pub const MAX_CALLBACKS: usize = 256;

    /// Whether its result is a new `str`.
    pub fn makes_text(self) -> bool {
        matches!(self, Builtin::Concat | Builtin::EndText | Builtin::TextFrom)
    }

    #[inline]
    pub(crate) fn effect(self) -> Effect {
        match self {
            // Work being timed must not move across the clock, and the others can trap.
            Builtin::Nanos | Builtin::ParseI64 | Builtin::Concat | Builtin::Args => Effect::Opaque,
            Builtin::EndText | Builtin::Panic | Builtin::FailAssertion | Builtin::Callback => {
                Effect::Opaque
            }
            // These read or write what the program can also load and store.
            Builtin::IsUtf8 | Builtin::TextFrom | Builtin::Peek | Builtin::Poke => Effect::Opaque,
            _ => Effect::Observe,
        }
    }
}
