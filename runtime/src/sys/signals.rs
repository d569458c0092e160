//! Faults in compiled code become traps. Every other signal goes to whoever had it before.

use super::activation::Activation;
use super::switch;
use libc::{REG_RBP, REG_RDI, REG_RIP, c_int, c_void, siginfo_t, ucontext_t};
use std::sync::OnceLock;
use tare_ir::TrapKind;

/// Asks a thread to look at its interrupter. Ignored by default, so a stray one does no harm.
pub(super) const INTERRUPT: c_int = libc::SIGURG;
const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, INTERRUPT];

static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

pub(super) fn install() {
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
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers of these types.
    let (address, registers) = unsafe {
        ((*info).si_addr() as usize, &mut (*context.cast::<ucontext_t>()).uc_mcontext.gregs)
    };
    let (pc, fp) = (registers[REG_RIP as usize] as usize, registers[REG_RBP as usize] as usize);
    let escape_to = Activation::with(|activation| {
        let code = crate::code::locate(activation.store, pc);
        let trap = match signal {
            INTERRUPT => {
                let in_c = !activation.in_host.get()
                    && activation.stack.contains(&(registers[libc::REG_RSP as usize] as usize));
                let can_stop = code.is_some() || in_c && super::termination::is_overdue();
                (can_stop && activation.store.interrupter().is_requested()).then_some(None)?
            }
            libc::SIGSEGV if activation.guard.contains(&address) && !activation.in_host.get() => {
                Some(TrapKind::StackOverflow)
            }
            _ => Some(code?.trap()?),
        };
        activation.fault.set(Some((trap, pc, fp)));
        Some(activation.host_sp.get())
    });
    match escape_to.flatten() {
        Some(host_sp) => {
            registers[REG_RDI as usize] = host_sp as i64;
            registers[REG_RIP as usize] = switch::escape as *const () as i64;
        }
        // SAFETY: these are the arguments that the kernel gave.
        None => unsafe { pass_on(signal, info, context) },
    }
}

unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|&known| known == signal);
    let Some(previous) = PREVIOUS.get().zip(index).map(|(all, index)| &all[index]) else { return };
    // SAFETY: the flags say which type the previous handler has. With the default one back, the
    // raised signal ends the process as this handler returns.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN if signal == INTERRUPT => {}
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
pub(super) struct SignalStack(libc::stack_t);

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
