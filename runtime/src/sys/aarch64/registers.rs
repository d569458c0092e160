//! Reads and changes the registers that the kernel saves when it delivers a signal.

use crate::code::{Located, locate};
use crate::sys::activation::Activation;
use libc::ucontext_t;

/// How far below its stack pointer a function may reach: a store that makes a frame faults before it
/// moves the pointer.
pub const RED_ZONE: usize = 512;
/// The frame pointer's number in unwind tables.
pub const DWARF_FP: libc::c_int = 29;
const LINK_REGISTER: usize = 30;

/// The program counter, the stack pointer and the frame pointer.
pub fn pc_sp_fp(context: &ucontext_t) -> [usize; 3] {
    let saved = &context.uc_mcontext;
    [saved.pc, saved.sp, saved.regs[DWARF_FP as usize]].map(|value| value as usize)
}

/// Has the thread abandon the guest as soon as the handler returns.
pub fn escape_after_signal(context: &mut ucontext_t, host_sp: usize) {
    context.uc_mcontext.regs[0] = host_sp as u64;
    context.uc_mcontext.pc = super::switch::escape as *const () as u64;
}

/// The call that entered this function, if it stands before its `mov x29, sp` or after it has restored
/// `x29`. The frame pointer is then the caller's, and following it would skip the caller.
pub fn frameless_caller(
    activation: &Activation,
    at: Located,
    context: &ucontext_t,
) -> Option<usize> {
    /// `ldp x29, x30, [sp], 16`
    const LEAVE_FRAME: u32 = 0xa8c1_7bfd;
    /// Whether it is `add sp, sp, N`, with which a function pops its arguments.
    fn pops(instruction: u32) -> bool {
        instruction & 0xff80_03ff == 0x9100_03ff
    }
    let is_frameless = at.offset < 8 || {
        // SAFETY: both instructions are in the function's code, which is readable.
        let [earlier, last] = unsafe { ((pc_sp_fp(context)[0] - 8) as *const [u32; 2]).read() };
        last == LEAVE_FRAME || earlier == LEAVE_FRAME && pops(last)
    };
    let call = (context.uc_mcontext.regs[LINK_REGISTER] as usize).wrapping_sub(1);
    (is_frameless && locate(activation.store, call).is_some()).then_some(call)
}
