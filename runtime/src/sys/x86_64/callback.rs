//! The machine code through which C calls back into a program.
//!
//! There is a fixed array of thunks, so no code is generated at run time. Each thunk loads its own
//! index and jumps to a common entry stub, `door`, which saves the argument registers and calls the
//! runtime.

use super::switch::escape;
use crate::sys::activation::HOST_RESERVE;
use crate::sys::c_arguments::{COUNT, FLOATS};
use crate::sys::callbacks::called_back;
use std::arch::naked_asm;
use tare_ir::Builtin;

/// `mov eax, index` and a jump with 32 bits.
const THUNK_BYTES: usize = 10;

pub fn thunk_address(index: usize) -> usize {
    thunks as *const () as usize + index * THUNK_BYTES
}

#[unsafe(naked)]
unsafe extern "C" fn thunks() {
    naked_asm!(
        ".set .Ltare_thunk, 0",
        ".rept {count}",
        ".byte 0xb8",
        ".long .Ltare_thunk",
        ".byte 0xe9",
        ".long 2f - . - 4",
        ".set .Ltare_thunk, .Ltare_thunk + 1",
        ".endr",
        "2: jmp {door}",
        count = const Builtin::MAX_CALLBACKS,
        door = sym door,
    )
}

/// The thunks' common entry stub. It has unwind information, so that an unwinder can get through it
/// and C's frames to the program's.
#[unsafe(naked)]
unsafe extern "C" fn door() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, 8 * {count}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + 8 * {floats} + 8 * \\n], xmm\\n",
        ".endr",
        "mov r10, rsp",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9",
        "mov [r10], \\register",
        "add r10, 8",
        ".endr",
        // Rust's frames cannot be abandoned, so the stack must not run out under them.
        "cmp byte ptr [rsp - {reserve}], 0",
        "mov edi, eax",
        "mov rsi, rsp",
        "call {called_back}",
        "mov rdi, rax",
        "test rax, rax",
        "jnz {escape}",
        "mov rax, [rsp]",
        "movq xmm0, qword ptr [rsp + 8 * {floats}]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        count = const COUNT,
        floats = const FLOATS,
        reserve = const HOST_RESERVE / 8,
        called_back = sym called_back,
        escape = sym escape,
    )
}
