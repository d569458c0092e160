//! Calling C functions with arguments that are known only at run time.

use crate::sys::c_arguments::{COUNT, FLOATS};
use std::arch::naked_asm;

/// The integer arguments that are passed in registers.
pub const INT_REGISTERS: usize = 6;

/// Code that goes on to `function` with 8 in `al`. That is where a variadic function learns how
/// many registers may hold floats, and Cranelift cannot set it. Other functions ignore it.
pub fn variadic_thunk(function: usize) -> Option<Vec<u8>> {
    // mov eax, 8; jmp [rip]
    Some([&[0xb8, 8, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0][..], &function.to_le_bytes()].concat())
}

/// Calls `function` by System V's rules. The result replaces the first integer or float.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_words(function: usize, words: *mut u64) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rsi",
        "push rdi",
        "mov r10, rsi",
        "mov rcx, [r10 + 8 * {count}]",
        "2: jrcxz 3f",
        "push qword ptr [r10 + 8 * rcx + 8 * {count}]",
        "dec rcx",
        "jmp 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [r10 + 8 * {floats} + 8 * \\n]",
        ".endr",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9",
        "mov \\register, [r10]",
        "add r10, 8",
        ".endr",
        "call qword ptr [rbp - 16]",
        "mov r10, [rbp - 8]",
        "mov [r10], rax",
        "movq qword ptr [r10 + 8 * {floats}], xmm0",
        "leave",
        "ret",
        count = const COUNT,
        floats = const FLOATS,
    )
}
