//! The signal handler, which turns faults in compiled code into traps.
//!
//! A fault is a trap if the code map lists its instruction, or if it is a stack overflow. The
//! handler then edits the saved registers, so that the thread resumes in the host instead of the
//! guest. The same mechanism stops a program that was interrupted.
//!
//! A crash inside a C function is reported with a backtrace. Every signal that does not stop the
//! program is forwarded to the handler that was installed before, so an embedder's own handlers
//! keep working.

use super::crash;
use crate::Stop;
use crate::sys::activation::{Activation, IN_HOST};
use crate::sys::arch::registers::{RED_ZONE, escape_after_signal, pc_sp_fp};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV};
use libc::{c_int, c_void, siginfo_t, ucontext_t};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tare_ir::TrapKind;

/// Asks a thread to look at its interrupter. Ignored by default, so a stray one does no harm.
pub const INTERRUPT: c_int = libc::SIGURG;
const SIGNALS: [c_int; 7] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGPIPE, INTERRUPT];

static OWNS_PROCESS: AtomicBool = AtomicBool::new(false);
static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// Installs the handlers once for the process, and unblocks their signals on this thread.
pub fn install() {
    PREVIOUS.get_or_init(|| {
        // SAFETY: all zeros is an empty `sigaction`, and `handle` has the type that `SA_SIGINFO` asks for.
        SIGNALS.map(|signal| unsafe {
            let (mut ours, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            ours.sa_sigaction = handle as *const () as usize;
            // Without `SA_RESTART`, an interruption also ends a blocking call.
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigfillset(&mut ours.sa_mask);
            libc::sigaction(signal, &ours, &mut previous);
            previous
        })
    });
    unblock(&SIGNALS);
}

/// Unblocks the signals on this thread, whatever mask it inherited.
pub fn unblock(signals: &[c_int]) {
    // SAFETY: all zeros is an empty set.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

/// Applies process-wide settings, which only a command-line program may do. Child processes can
/// then be waited for even if the parent ignored `SIGCHLD`. A thread started by C that writes to a
/// closed output ends the process, as it would in a C program.
pub fn own_the_process() {
    OWNS_PROCESS.store(true, Relaxed);
    super::allowance::spare_addresses();
    super::exit::watch_exit();
    // SAFETY: all zeros is an empty `sigaction`, and no handler is replaced.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action);
        if action.sa_sigaction == libc::SIG_IGN {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers of these types.
    let (address, registers) =
        unsafe { ((*info).si_addr() as usize, &mut *context.cast::<ucontext_t>()) };
    let [pc, sp, fp] = pc_sp_fp(registers);
    let escape_to = Activation::with(|activation| {
        let Activation { store, guard, stack, .. } = activation;
        if IN_HOST.get() {
            return None;
        }
        let code = crate::code::locate(store, pc);
        let in_c = code.is_none() && store.instances().iter().any(|instance| instance.calls_c);
        // A large frame of C can reach past the guard.
        let is_past_stack = guard.contains(&address)
            || in_c && (sp.saturating_sub(RED_ZONE + 8)..stack.start).contains(&address);
        let (trap, (pc, fp)) = match signal {
            INTERRUPT => {
                let can_stop =
                    code.is_some() || stack.contains(&sp) && super::termination::is_overdue();
                (can_stop && store.interrupter().is_requested()).then_some((None, (pc, fp)))?
            }
            SIGPIPE if in_c && is_output_closed() => {
                activation.stop.set(Some(Stop::BrokenPipe));
                (None, (pc, fp))
            }
            SIGSEGV if is_past_stack && in_c => {
                if crash::may_hold_allocator(pc) {
                    crash::exit_with_overflow(activation, pc, fp);
                }
                (Some(TrapKind::StackOverflow), crash::caller(pc, fp))
            }
            SIGSEGV if is_past_stack => (Some(TrapKind::StackOverflow), (pc, fp)),
            _ if in_c => {
                crash::report_signal(activation, signal, pc, fp);
                return None;
            }
            SIGABRT | SIGPIPE => return None,
            _ => (Some(code?.trap()?), (pc, fp)),
        };
        activation.fault.set(Some((trap, pc, fp)));
        Some(activation.host_sp.get())
    });
    // SAFETY: these calls have no preconditions, and take no lock.
    unsafe {
        let is_other_thread = OWNS_PROCESS.load(Relaxed) && libc::gettid() != libc::getpid();
        if signal == SIGPIPE && is_other_thread && is_output_closed() {
            libc::_exit(128 + SIGPIPE);
        }
    }
    match escape_to.flatten() {
        Some(host_sp) => escape_after_signal(registers, host_sp),
        // SAFETY: these are the arguments that the kernel gave.
        None => unsafe { pass_on(signal, info, context) },
    }
}

/// Whether nobody reads standard output, or standard error, any more.
fn is_output_closed() -> bool {
    let mut streams = [rustix::stdio::stdout(), rustix::stdio::stderr()]
        .map(|stream| PollFd::from_borrowed_fd(stream, PollFlags::empty()));
    let is_closed = |stream: &PollFd| stream.revents().intersects(PollFlags::ERR | PollFlags::HUP);
    poll(&mut streams, Some(&Timespec::default())).is_ok() && streams.iter().any(is_closed)
}

unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|&known| known == signal);
    let Some(previous) = PREVIOUS.get().zip(index).map(|(all, index)| &all[index]) else { return };
    // SAFETY: the flags say which type the previous handler has. With the default one back, the
    // raised signal ends the process as this handler returns.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN if signal == INTERRUPT => {}
            libc::SIG_IGN if matches!(signal, SIGPIPE | SIGABRT) => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, std::ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(
                    handler,
                )(signal, info, context);
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// This thread's stack for signal handlers, until dropped: an overflowed stack has no room for one.
pub struct SignalStack(libc::stack_t);

impl SignalStack {
    pub fn set(start: usize, len: usize) -> SignalStack {
        let ours = libc::stack_t { ss_sp: start as _, ss_flags: 0, ss_size: len };
        let mut previous = ours;
        // SAFETY: the caller's mapping outlives this value, which puts the previous stack back.
        unsafe { libc::sigaltstack(&ours, &mut previous) };
        SignalStack(previous)
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // SAFETY: this is the setting that the thread had.
        unsafe { libc::sigaltstack(&self.0, std::ptr::null_mut()) };
    }
}
