//! The ways in which a program can fail.

use crate::spelled;

spelled! {
    /// Why a program trapped.
    TrapKind {
        Unreachable = "unreachable",
        MemoryOutOfBounds = "memory_out_of_bounds",
        TableOutOfBounds = "table_out_of_bounds",
        /// An indirect call past the end of its table.
        UndefinedElement = "undefined_element",
        /// An indirect call through a null entry.
        UninitializedElement = "uninitialized_element",
        SignatureMismatch = "signature_mismatch",
        DivideByZero = "divide_by_zero",
        IntegerOverflow = "integer_overflow",
        InvalidConversion = "invalid_conversion",
        StackOverflow = "stack_overflow",
        IndexOutOfBounds = "index_out_of_bounds",
        UnwrapNone = "unwrap_none",
        AssertionFailed = "assertion_failed",
        InvalidLength = "invalid_length",
        InvalidNumber = "invalid_number",
        OutOfHeap = "out_of_heap",
        /// A call to a function whose body an `.ir` file left out.
        MissingBody = "missing_body",
        NullReference = "null_reference",
        CastFailure = "cast_failure",
        /// An exception that no handler took.
        UncaughtException = "uncaught_exception",
        UnalignedAtomic = "unaligned_atomic",
        /// A wait on a memory that is not shared.
        UnsharedWait = "unshared_wait",
        /// A wait with no time limit, which no other thread could end.
        EndlessWait = "endless_wait",
        Panic = "panic",
        /// A part of a `str` that starts or ends inside a character.
        SplitCharacter = "split_character",
    }
}

impl std::fmt::Display for TrapKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // WebAssembly's traps read as in its test suite.
        f.write_str(match self {
            TrapKind::Unreachable => "unreachable executed",
            TrapKind::MemoryOutOfBounds => "out of bounds memory access",
            TrapKind::TableOutOfBounds => "out of bounds table access",
            TrapKind::UndefinedElement => "undefined element",
            TrapKind::UninitializedElement => "uninitialized element",
            TrapKind::SignatureMismatch => "indirect call type mismatch",
            TrapKind::DivideByZero => "integer divide by zero",
            TrapKind::IntegerOverflow => "integer overflow",
            TrapKind::InvalidConversion => "invalid conversion to integer",
            TrapKind::StackOverflow => "call stack exhausted (see --max-stack)",
            TrapKind::IndexOutOfBounds => "index out of bounds",
            TrapKind::UnwrapNone => "called `unwrap` on `None`",
            TrapKind::AssertionFailed => "assertion failed",
            TrapKind::InvalidLength => "array length is negative or too large",
            TrapKind::InvalidNumber => "text is not an i64",
            TrapKind::OutOfHeap => "out of heap (see --max-heap)",
            TrapKind::NullReference => "null reference",
            TrapKind::CastFailure => "cast failure",
            TrapKind::UncaughtException => "uncaught exception",
            TrapKind::UnalignedAtomic => "unaligned atomic",
            TrapKind::UnsharedWait => "expected shared memory",
            TrapKind::EndlessWait => {
                "atomic wait without a timeout: there is no other thread to end it"
            }
            TrapKind::Panic => "panicked",
            TrapKind::SplitCharacter => "the range starts or ends inside a character",
            TrapKind::MissingBody => "call to a function whose body is not in this file",
        })
    }
}
