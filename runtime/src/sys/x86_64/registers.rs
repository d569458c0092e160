//! Reads and changes the registers that the kernel saves when it delivers a signal.

use crate::code::{Located, locate};
use crate::sys::activation::Activation;
use libc::{REG_RBP, REG_RDI, REG_RIP, REG_RSP, ucontext_t};

/// How far below its stack pointer a function may reach.
pub const RED_ZONE: usize = 128;
/// The frame pointer's number in unwind tables.
pub const DWARF_FP: libc::c_int = 6;

/// The program counter, the stack pointer and the frame pointer.
pub fn pc_sp_fp(context: &ucontext_t) -> [usize; 3] {
    [REG_RIP, REG_RSP, REG_RBP].map(|name| context.uc_mcontext.gregs[name as usize] as usize)
}

/// Has the thread abandon the guest as soon as the handler returns.
pub fn escape_after_signal(context: &mut ucontext_t, host_sp: usize) {
    context.uc_mcontext.gregs[REG_RDI as usize] = host_sp as i64;
    context.uc_mcontext.gregs[REG_RIP as usize] = super::switch::escape as *const () as i64;
}

/// The call that entered this function, if it stands before its `mov rbp, rsp` or after its
/// `pop rbp`. The frame pointer is then the caller's, and following it would skip the caller.
pub fn frameless_caller(
    activation: &Activation,
    at: Located,
    context: &ucontext_t,
) -> Option<usize> {
    const POP_RBP: u8 = 0x5d;
    const RET: u8 = 0xc3;
    const RET_AND_POP: u8 = 0xc2;
    const JUMPS: [u8; 3] = [0xe9, 0xff, 0x41];
    let [pc, sp, _] = pc_sp_fp(context);
    let slot = match at.offset {
        0 => sp,
        1 => sp + 8,
        // SAFETY: both bytes are in the function's code, which is readable.
        _ => match unsafe { ((pc - 1) as *const [u8; 2]).read() } {
            [_, RET | RET_AND_POP] => sp,
            [POP_RBP, jump] if JUMPS.contains(&jump) => sp,
            _ => return None,
        },
    };
    let is_readable = slot.is_multiple_of(8) && activation.stack.contains(&slot);
    // SAFETY: the word is aligned and within the stack.
    let call = is_readable.then(|| unsafe { (slot as *const usize).read() })?.wrapping_sub(1);
    locate(activation.store, call).map(|_| call)
}
