//! A timer whose signal interrupts one thread at regular intervals, for sampling profilers. The signal
//! comes at any instruction, so the samples have no bias towards safepoints.

use super::Mapping;
use super::signals::{SignalStack, unblock};
use libc::{c_int, c_void, siginfo_t, ucontext_t};
use std::cell::Cell;
use std::io;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;
use std::time::Duration;

/// The stack that Rust gives a thread's signal handlers is too small for the unwinder.
const SIGNAL_STACK: usize = 256 << 10;

/// Takes the samples.
pub(super) trait Tick {
    /// Runs in the signal handler, so it must not allocate or lock. While the thread waits for a
    /// processor, the timer's signals merge into one, which stands for `periods` of them.
    ///
    /// # Safety
    /// `context` must be the one that the running handler interrupted.
    unsafe fn tick(&self, context: &ucontext_t, periods: u64);
}

/// Interrupts the thread that made it until it is dropped.
pub(super) struct Timer {
    id: libc::timer_t,
    _listener: Rc<dyn Tick>,
    _signal_stack: (SignalStack, Mapping),
}

thread_local! {
    static CURRENT: Cell<Option<(NonNull<dyn Tick>, libc::timer_t)>> = const { Cell::new(None) };
}

impl Timer {
    /// A thread can have one timer at a time. It takes over `SIGPROF` for good. The first signal comes
    /// at a random time within the period, so that work shorter than a period gets its share.
    pub fn start(period: Duration, listener: Rc<dyn Tick>) -> io::Result<Timer> {
        if CURRENT.get().is_some() {
            return Err(io::Error::other("this thread is being sampled already"));
        }
        let stack = Mapping::usable(SIGNAL_STACK, None)?;
        let _signal_stack = (SignalStack::set(stack.start(), SIGNAL_STACK), stack);
        let id = create()?;
        CURRENT.set(Some((NonNull::from(&*listener), id)));
        let period = period.as_nanos() as i64;
        let [it_interval, it_value] = [period, fastrand::i64(1..=period)]
            .map(|tv_nsec| libc::timespec { tv_sec: 0, tv_nsec });
        // SAFETY: the timer is ours.
        unsafe {
            libc::timer_settime(id, 0, &libc::itimerspec { it_interval, it_value }, null_mut())
        };
        Ok(Timer { id, _listener: listener, _signal_stack })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours. A signal that is pending arrives before this call returns.
        unsafe { libc::timer_delete(self.id) };
        CURRENT.set(None);
    }
}

fn create() -> io::Result<libc::timer_t> {
    // SAFETY: all zeros is an empty `sigaction` and `sigevent`, and `handle` has the type that
    // `SA_SIGINFO` asks for.
    unsafe {
        let (mut action, mut event): (libc::sigaction, libc::sigevent) = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(libc::SIGPROF, &action, null_mut());
        unblock(&[libc::SIGPROF]);

        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGPROF);
        event.sigev_notify_thread_id = libc::gettid();
        let mut timer = null_mut();
        // A timer on CPU time fires only at the scheduler's ticks, often 250 a second.
        match libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) {
            0 => Ok(timer),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

unsafe extern "C" fn handle(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    let Some((listener, timer)) = CURRENT.get() else { return };
    // SAFETY: the pointer is set only while a timer holds what it points to. `timer_getoverrun` is safe
    // in a signal handler, and the kernel passes the context that this handler interrupted.
    unsafe {
        let periods = 1 + libc::timer_getoverrun(timer).max(0) as u64;
        listener.as_ref().tick(&*context.cast::<ucontext_t>(), periods);
    }
}
