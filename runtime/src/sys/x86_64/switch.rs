//! Switches between the host's stack and the guest's. `enter` saves the callee-saved registers and
//! the host's stack pointer, and `escape` restores them to abandon the guest, much as `setjmp` and
//! `longjmp` do.

use std::arch::naked_asm;

/// Calls `trampoline(callee, values)` on the stack that ends at `top`. Gives false if that
/// returned, and true if it was abandoned through [`escape`] with what is stored in `host_sp`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(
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
pub unsafe extern "C" fn escape(host_sp: usize) -> ! {
    naked_asm!("mov rsp, rdi", "mov eax, 1", "jmp {leave}", leave = sym leave)
}

#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!("pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", "ret")
}

/// Calls `work(context, the stack pointer so far)` on the stack that ends at `top`.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(
    context: *mut &mut dyn FnMut(usize),
    work: unsafe extern "C" fn(*mut &mut dyn FnMut(usize), usize),
    top: usize,
) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "and rdx, -16",
        "mov rsp, rdx",
        "mov rax, rsi",
        "mov rsi, rbp",
        "call rax",
        "leave",
        "ret"
    )
}

/// Where the throw stub goes on if nothing catches, with the host's stack pointer as the handler's.
pub use escape as escape_from_throw;
