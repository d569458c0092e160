//! The assembly stubs through which compiled code calls the runtime, throws an exception or exits.
//!
//! Rust frames cannot be abandoned, so the stack must not overflow under them. The stubs for
//! services and throws therefore probe the stack first, which raises any overflow while it can
//! still become a trap.

use super::switch::escape;
use crate::sys::activation::{HOST_RESERVE, note_exit, serve, throw};
use std::arch::naked_asm;

/// Stands in for C's `exit`, so that the program ends as by `proc_exit`, with its reports.
#[unsafe(naked)]
pub unsafe extern "C" fn exit_stub(status: u32) -> ! {
    naked_asm!("push rbp", "call {note}", "mov rdi, rax", "jmp {escape}", note = sym note_exit, escape = sym escape)
}

/// Compiled code calls this with four arguments. It makes sure of enough stack for the host,
/// adds its frame, and abandons the guest if the service asks for that.
#[unsafe(naked)]
pub unsafe extern "C" fn service_stub() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "cmp byte ptr [rsp - {reserve}], 0",
        "mov r8, rbp",
        "call {serve}",
        "mov rdi, rax",
        "test rax, rax",
        "jnz {escape}",
        "pop rbp",
        "ret",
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
/// the exception in `rax`, and expects nothing of the other registers.
#[unsafe(naked)]
unsafe extern "C" fn throw_stub() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "cmp byte ptr [rsp - {reserve}], 0",
        "push rdi",
        "sub rsp, 24",
        "mov rsi, rbp",
        "mov rdx, rsp",
        "call {throw}",
        "pop rcx",
        "pop rdi",
        "pop rbp",
        "pop rax",
        "mov rsp, rdi",
        "jmp rcx",
        reserve = const HOST_RESERVE,
        throw = sym throw,
    )
}

pub fn throw_address() -> usize {
    throw_stub as *const () as usize
}
