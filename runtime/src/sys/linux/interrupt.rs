//! Stops a running program from another thread, by setting a flag and sending a signal to the
//! program's thread. Compiled code therefore needs no polling, and pays nothing for being
//! interruptible.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// A handle on the thread that made a store.
#[derive(Clone, Debug)]
pub struct Interrupter {
    requested: Arc<AtomicBool>,
    thread: libc::pid_t,
}

impl Default for Interrupter {
    fn default() -> Interrupter {
        super::signals::install();
        // SAFETY: `gettid` has no preconditions.
        Interrupter { requested: Arc::default(), thread: unsafe { libc::gettid() } }
    }
}

impl Interrupter {
    /// Asks the store's program, and any that it runs later, to stop. Compiled code has no polls:
    /// it stops when the signal finds it outside a native call, so repeat this until it has.
    pub fn request(&self) {
        self.requested.store(true, Relaxed);
        // SAFETY: the signal is harmless to any thread of this process, should the id be stale.
        unsafe {
            libc::syscall(libc::SYS_tgkill, libc::getpid(), self.thread, super::signals::INTERRUPT)
        };
    }

    /// Whether a stop was asked for.
    #[inline]
    pub fn is_requested(&self) -> bool {
        self.requested.load(Relaxed)
    }

    pub(crate) fn flag(&self) -> &Arc<AtomicBool> {
        &self.requested
    }
}

/// A limit on how long a program may run.
#[derive(Clone, Copy, Debug)]
pub struct Timeout {
    /// The time after which the program is interrupted.
    pub limit: Duration,
    /// Called with the limit, on another thread, for every half second that the program ignores the
    /// interruption. A pass or a C function that hangs cannot be interrupted.
    pub on_hang: fn(Duration),
}

/// A running [`Timeout`]. Dropping it cancels the timeout.
pub struct Watchdog {
    _cancel: Sender<()>,
}

impl Timeout {
    /// Starts a thread that interrupts the program when its time is up.
    pub fn start(self, interrupter: &Interrupter) -> Result<Watchdog, String> {
        let ((_cancel, cancelled), interrupter) = (channel(), interrupter.clone());
        let watch = move || {
            let (mut wait, mut requests) = (self.limit, 0_u64);
            while cancelled.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                interrupter.request();
                (wait, requests) = (Duration::from_millis(5), requests + 1);
                if requests.is_multiple_of(100) {
                    (self.on_hang)(self.limit);
                }
            }
        };
        let thread = std::thread::Builder::new().spawn(watch);
        thread.map_err(|error| format!("cannot start a thread for --timeout: {error}"))?;
        Ok(Watchdog { _cancel })
    }
}
