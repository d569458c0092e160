//! The assembly stubs through which compiled code calls the runtime, throws an exception or exits.
//!
//! Rust frames cannot be abandoned, so the stubs probe the stack first. An overflow then happens while it
//! can still become a trap.

use super::switch::escape;
use crate::sys::activation::{HOST_RESERVE, note_exit, serve, throw};
use std::arch::naked_asm;

/// Stands in for C's `exit`, so that the program ends as by `proc_exit`, with its reports.
#[unsafe(naked)]
pub unsafe extern "C" fn exit_stub(status: u32) -> ! {
    naked_asm!("bl {note}", "b {escape}", note = sym note_exit, escape = sym escape)
}

/// Compiled code calls this with four arguments. It adds its frame as the fifth, and abandons the guest if
/// the service asks for that.
#[unsafe(naked)]
pub unsafe extern "C" fn service_stub() {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "sub x16, sp, {reserve}",
        "ldrb w16, [x16]",
        "mov x4, x29",
        "bl {serve}",
        "cbnz x0, 2f",
        "ldp x29, x30, [sp], 16",
        "ret",
        "2: b {escape}",
        reserve = const HOST_RESERVE,
        serve = sym serve,
        escape = sym escape,
    )
}

/// The C function through which compiled code asks for a [`Service`](crate::instance::Service).
pub fn service_address() -> usize {
    service_stub as *const () as usize
}

/// Compiled code calls this with an exception, and goes on wherever [`throw`] says. A handler takes
/// the exception in `x0`, and expects nothing of the other registers.
#[unsafe(naked)]
unsafe extern "C" fn throw_stub() {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "sub x16, sp, {reserve}",
        "ldrb w16, [x16]",
        "sub sp, sp, 32",
        "str x0, [sp, 24]",
        "mov x1, x29",
        "mov x2, sp",
        "bl {throw}",
        "ldp x16, x17, [sp]",
        "ldp x29, x0, [sp, 16]",
        "mov sp, x17",
        "br x16",
        reserve = const HOST_RESERVE,
        throw = sym throw,
    )
}

pub fn throw_address() -> usize {
    throw_stub as *const () as usize
}
