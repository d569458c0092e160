//! Switches between the host's stack and the guest's. `enter` saves the callee-saved registers and
//! the host's stack pointer, and `escape` restores them to abandon the guest.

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
        "stp x29, x30, [sp, -160]!",
        "stp x19, x20, [sp, 16]",
        "stp x21, x22, [sp, 32]",
        "stp x23, x24, [sp, 48]",
        "stp x25, x26, [sp, 64]",
        "stp x27, x28, [sp, 80]",
        "stp d8, d9, [sp, 96]",
        "stp d10, d11, [sp, 112]",
        "stp d12, d13, [sp, 128]",
        "stp d14, d15, [sp, 144]",
        "mov x19, sp",
        "str x19, [x4]",
        "mov sp, x3",
        // A null frame pointer ends every walk of the guest's stack.
        "mov x29, xzr",
        "blr x2",
        "mov sp, x19",
        "mov w0, 0",
        "b {leave}",
        leave = sym leave,
    )
}

/// Makes [`enter`] return true. No Rust frame may be on the guest's stack.
#[unsafe(naked)]
pub unsafe extern "C" fn escape(host_sp: usize) -> ! {
    naked_asm!("mov sp, x0", "b {escaped}", escaped = sym escape_from_throw)
}

/// Where the throw stub goes on if nothing catches, with the host's stack pointer as the handler's.
#[unsafe(naked)]
pub unsafe extern "C" fn escape_from_throw() -> ! {
    naked_asm!("mov w0, 1", "b {leave}", leave = sym leave)
}

#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(
        "ldp x19, x20, [sp, 16]",
        "ldp x21, x22, [sp, 32]",
        "ldp x23, x24, [sp, 48]",
        "ldp x25, x26, [sp, 64]",
        "ldp x27, x28, [sp, 80]",
        "ldp d8, d9, [sp, 96]",
        "ldp d10, d11, [sp, 112]",
        "ldp d12, d13, [sp, 128]",
        "ldp d14, d15, [sp, 144]",
        "ldp x29, x30, [sp], 160",
        "ret",
    )
}

/// Calls `work(context, the stack pointer so far)` on the stack that ends at `top`.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(
    context: *mut &mut dyn FnMut(usize),
    work: unsafe extern "C" fn(*mut &mut dyn FnMut(usize), usize),
    top: usize,
) {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "and sp, x2, -16",
        "mov x16, x1",
        "mov x1, x29",
        "blr x16",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ret",
    )
}
