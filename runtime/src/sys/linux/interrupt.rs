//! Stops a running program from another thread, by setting a flag and sending a signal to the
//! program's thread. Compiled code therefore needs no polling, and pays nothing for being
//! interruptible.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
