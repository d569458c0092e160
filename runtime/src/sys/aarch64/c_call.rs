//! Calling C functions with arguments that are known only at run time.

use crate::sys::c_arguments::{COUNT, FLOATS};
use std::arch::naked_asm;

/// The integer arguments that are passed in registers.
pub const INT_REGISTERS: usize = 8;

/// On Linux, a variadic function takes its arguments as any other does, so it needs no thunk.
pub fn variadic_thunk(_function: usize) -> Option<Vec<u8>> {
    None
}

/// Calls `function` with the words. The result replaces the first integer or float.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_words(function: usize, words: *mut u64) {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "str x1, [sp, -16]!",
        "mov x16, x0",
        "mov x17, x1",
        // The words for the stack are even in number, and the last two go first.
        "ldr x9, [x17, 8 * {count}]",
        "2: cbz x9, 3f",
        "add x10, x17, x9, lsl 3",
        "ldp x11, x12, [x10, 8 * {count} - 8]",
        "stp x11, x12, [sp, -16]!",
        "sub x9, x9, 2",
        "b 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "ldr x\\n, [x17, 8 * \\n]",
        "ldr d\\n, [x17, 8 * {floats} + 8 * \\n]",
        ".endr",
        "blr x16",
        "ldr x17, [x29, -16]",
        "str x0, [x17]",
        "str d0, [x17, 8 * {floats}]",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ret",
        count = const COUNT,
        floats = const FLOATS,
    )
}
