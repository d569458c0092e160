//! The machine code through which C calls back into a program: a fixed array of thunks, each of which
//! loads its own index and jumps to `door`.

use super::switch::escape;
use crate::sys::activation::HOST_RESERVE;
use crate::sys::c_arguments::{COUNT, FLOATS};
use crate::sys::callbacks::called_back;
use std::arch::naked_asm;
use tare_ir::Builtin;

/// Two instructions.
const THUNK_BYTES: usize = 8;

pub fn thunk_address(index: usize) -> usize {
    thunks as *const () as usize + index * THUNK_BYTES
}

#[unsafe(naked)]
unsafe extern "C" fn thunks() {
    naked_asm!(
        ".set .Ltare_thunk, 0",
        ".rept {count}",
        "mov w9, .Ltare_thunk",
        "b 2f",
        ".set .Ltare_thunk, .Ltare_thunk + 1",
        ".endr",
        "2: b {door}",
        count = const Builtin::MAX_CALLBACKS,
        door = sym door,
    )
}

/// Saves the argument registers and calls the runtime. It has unwind information, so that an unwinder can
/// get through it and C's frames to the program's.
#[unsafe(naked)]
unsafe extern "C" fn door() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "sub sp, sp, 8 * {count}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "str x\\n, [sp, 8 * \\n]",
        "str d\\n, [sp, 8 * {floats} + 8 * \\n]",
        ".endr",
        // Rust's frames cannot be abandoned, so the stack must not run out under them.
        "sub x16, sp, {reserve}",
        "ldrb w16, [x16]",
        "mov w0, w9",
        "mov x1, sp",
        "bl {called_back}",
        "cbz x0, 2f",
        "b {escape}",
        "2: ldr x0, [sp]",
        "ldr d0, [sp, 8 * {floats}]",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        count = const COUNT,
        floats = const FLOATS,
        reserve = const HOST_RESERVE / 8,
        called_back = sym called_back,
        escape = sym escape,
    )
}
