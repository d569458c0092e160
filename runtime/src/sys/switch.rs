//! The few instructions that move between the host's stack and the guest's.

use super::activation::{HOST_RESERVE, serve};
use std::arch::naked_asm;

/// Calls `trampoline(callee, values)` on the stack that ends at `top`. Gives false if that
/// returned, and true if it was abandoned through [`escape`] with what is stored in `host_sp`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn enter(
    callee: usize,
    values: *mut u128,
    trampoline: usize,
    top: usize,
    host_sp: *mut usize,
) -> bool {
    naked_asm!(
        "push rbp", "push rbx", "push r12", "push r13", "push r14", "push r15",
        "mov [r8], rsp",
        "mov rbx, rsp",
        "mov rsp, rcx",
        // A null frame pointer ends every walk of the guest's stack.
        "xor ebp, ebp",
        "call rdx",
        "mov rsp, rbx",
        "xor eax, eax",
        "jmp {leave}",
        leave = sym leave,
    )
}

/// Makes [`enter`] return true. No Rust frame may be on the guest's stack.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn escape(host_sp: usize) -> ! {
    naked_asm!("mov rsp, rdi", "mov eax, 1", "jmp {leave}", leave = sym leave)
}

#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!("pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", "ret")
}

/// Stands in for C's `exit`, so that the program ends as by `proc_exit`, with its reports.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn exit_stub(status: u32) -> ! {
    naked_asm!("push rbp", "call {note}", "mov rdi, rax", "jmp {escape}", note = sym super::activation::note_exit, escape = sym escape)
}

/// Calls `work(context)` on the stack that ends at `top`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_on(
    context: *mut &mut dyn FnMut(),
    work: unsafe extern "C" fn(*mut &mut dyn FnMut()),
    top: usize,
) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "and rdx, -16",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        "ret"
    )
}

/// Compiled code calls this as `(instance, service, immediates, values)`. It makes sure of enough
/// stack for the host, and abandons the guest once [`serve`] has returned and asks for that.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn service_stub() {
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
