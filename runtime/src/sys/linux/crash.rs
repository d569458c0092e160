//! Reports a crash or a stack overflow inside a C function, from a signal handler. The interrupted
//! code may hold `malloc`'s lock, so nothing here allocates.

use super::unwind;
use crate::code::{Caller, MachineFrames, locate};
use crate::sys::activation::Activation;
use crate::{Frame, Trap};
use libc::c_int;
use std::fmt::{self, Write};
use tare_ir::TrapKind;

/// The registers from which the frames of the compiled code that called C can be walked.
pub fn caller(pc: usize, fp: usize) -> (usize, usize) {
    let mut registers = (pc, fp);
    // After a wild jump, the unwinder itself would fault.
    if unwind::file_at(pc).is_some() {
        unwind::walk(pc, |frame| {
            registers = (frame.pc, frame.fp);
            frame.function.is_some()
        });
    }
    registers
}

/// Whether abandoning the code at `pc` might leave `malloc` locked for good.
pub(super) fn may_hold_allocator(pc: usize) -> bool {
    let file = |address| unwind::file_at(address).map(|file| file.dli_fbase);
    file(pc) == file(libc::malloc as *const () as usize)
}

/// Prints a stack-overflow trap as the command line would, and exits with the same status.
pub(super) fn exit_with_overflow(activation: &Activation, pc: usize, fp: usize) -> ! {
    _ = report(activation, format_args!("trap: {}", TrapKind::StackOverflow), pc, fp);
    // SAFETY: unlike `exit`, this takes no lock.
    unsafe { libc::_exit(128 + libc::SIGABRT) }
}

/// Ends the process as a trap would, where there is no program to stop.
pub fn exit_with(cause: &str) -> ! {
    _ = writeln!(Stderr, "error: {cause}");
    // SAFETY: as above.
    unsafe { libc::_exit(128 + libc::SIGABRT) }
}

/// Prints the C function and the backtrace at which a fatal signal arrived.
pub(super) fn report_signal(activation: &Activation, signal: c_int, pc: usize, fp: usize) {
    let what = match signal {
        libc::SIGSEGV => "segmentation fault",
        libc::SIGBUS => "bus error",
        libc::SIGILL => "illegal instruction",
        libc::SIGFPE => "arithmetic fault",
        libc::SIGABRT => "abort",
        _ => return,
    };
    _ = report(activation, format_args!("{what}"), pc, fp);
}

fn report(activation: &Activation, what: fmt::Arguments, pc: usize, fp: usize) -> fmt::Result {
    // This much is out even if C has wrecked the stack that comes to be read next.
    write!(Stderr, "error: {what} in ")?;
    let (pc, fp) = caller(pc, fp);
    let compiled = MachineFrames(activation.walker(pc, fp));
    let (name, frames): (_, &dyn Caller) = match activation.interpreted {
        Some((name, frames)) => (Some(name), frames),
        None => (
            locate(activation.store, pc).and_then(|call| {
                Some(call.instance.module().functions[call.c_callee()?].name.as_str())
            }),
            &compiled,
        ),
    };
    match name {
        Some(name) => writeln!(Stderr, "the C function `{}`", name.escape_debug())?,
        None => writeln!(Stderr, "a C function")?,
    }
    let mut index = 0;
    frames.visit_sites(&mut |module, site, inlined| {
        _ = writeln!(Stderr, "{index:4}: {}", Frame::brief(module, site, inlined));
        index += 1;
        index < Trap::MAX_FRAMES
    });
    Ok(())
}

/// Standard error without its lock.
struct Stderr;

impl Write for Stderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        rustix::io::write(rustix::stdio::stderr(), text.as_bytes()).map(drop).or(Err(fmt::Error))
    }
}
