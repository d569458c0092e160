//! Sampling one thread's stack from a timer's signal. The signal comes at any instruction, so there
//! is no bias towards safepoints.

use super::signals::{SignalStack, unblock};
use super::snapshot::{MAX_FRAMES, Snapshot};
use super::{Mapping, unwind};
use crate::profile::{Label, Samples, StackTree};
use libc::{c_int, c_void, siginfo_t, ucontext_t};
use std::cell::{Cell, RefCell};
use std::io;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

const PERIOD: libc::timespec =
    libc::timespec { tv_sec: 0, tv_nsec: Sampler::PERIOD.as_nanos() as _ };
/// The stack that Rust gives a thread's signal handlers is too small for the unwinder.
const SIGNAL_STACK: usize = 256 << 10;

/// What is sampled while no compiled code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nothing.
    Program,
    /// The host's own Rust and C frames.
    Everything,
}

/// Samples the thread that made it 1,000 times a second on the clock, while it is resumed.
pub struct Sampler {
    shared: Rc<Shared>,
    resumed: Option<Instant>,
    elapsed: Duration,
    _signal_stack: (SignalStack, Mapping),
}

struct Shared {
    scope: Scope,
    timer: libc::timer_t,
    /// The handler leaves the rest alone unless this is set.
    is_on: AtomicBool,
    storage: RefCell<(StackTree, Vec<Label>)>,
}

thread_local! {
    static CURRENT: Cell<*const Shared> = const { Cell::new(null()) };
}

impl Sampler {
    /// The time between two samples.
    pub const PERIOD: Duration = Duration::from_millis(1);

    /// A paused sampler. A thread can have one at a time. It takes over `SIGPROF` for good.
    pub fn new(scope: Scope) -> io::Result<Sampler> {
        if !CURRENT.get().is_null() {
            return Err(io::Error::other("this thread is being sampled already"));
        }
        unwind::warm_up();
        let storage = RefCell::new((StackTree::new(), Vec::with_capacity(MAX_FRAMES + 1)));

        let stack = Mapping::usable(SIGNAL_STACK, None)?;
        let _signal_stack = (SignalStack::set(stack.start(), SIGNAL_STACK), stack);
        let shared = Rc::new(Shared {
            scope,
            timer: start_timer()?,
            is_on: AtomicBool::new(false),
            storage,
        });
        CURRENT.set(Rc::as_ptr(&shared));
        Ok(Sampler { shared, resumed: None, elapsed: Duration::ZERO, _signal_stack })
    }

    /// Starts to keep samples. The timer runs throughout, so even short spells get their share.
    pub fn resume(&mut self) {
        self.resumed.get_or_insert_with(Instant::now);
        self.shared.is_on.store(true, SeqCst);
    }

    /// Stops keeping them.
    pub fn pause(&mut self) {
        self.shared.is_on.store(false, SeqCst);
        self.elapsed += self.resumed.take().map_or(Duration::ZERO, |start| start.elapsed());
    }

    /// Stops, and names the frames.
    pub fn finish(mut self) -> Samples {
        self.pause();
        let (shared, elapsed) = (self.shared.clone(), self.elapsed);
        drop(self);
        shared.storage.borrow().0.samples(unwind::function_names, elapsed)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        CURRENT.set(null());
        // SAFETY: the timer is ours. A signal that is still on its way finds no sampler.
        unsafe { libc::timer_delete(self.shared.timer) };
    }
}

fn start_timer() -> io::Result<libc::timer_t> {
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
        if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) != 0 {
            return Err(io::Error::last_os_error());
        }
        let times = libc::itimerspec { it_interval: PERIOD, it_value: PERIOD };
        libc::timer_settime(timer, 0, &times, null_mut());
        Ok(timer)
    }
}

unsafe extern "C" fn handle(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the pointer is set only while a sampler holds what it points to.
    let shared = unsafe { CURRENT.get().as_ref() };
    let Some(shared) = shared.filter(|shared| shared.is_on.load(SeqCst)) else { return };
    let (tree, frames) = &mut *shared.storage.borrow_mut();
    // While the thread waits for a processor, the timer's signals merge into one, which stands for all.
    // SAFETY: the timer is ours, and this call is safe in a signal handler.
    let periods = 1 + unsafe { libc::timer_getoverrun(shared.timer) }.max(0) as u64;
    // SAFETY: the kernel passes the context that this handler interrupted.
    unsafe {
        Snapshot::new(tree, frames).take(
            &*context.cast::<ucontext_t>(),
            shared.scope == Scope::Everything,
            periods,
        )
    };
}
