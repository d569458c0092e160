//! The signals that end a process, such as Ctrl-C's, delayed until some last work is done.
//!
//! The handler only records the signal and wakes a thread, which does that work and then raises the
//! signal again. A profiled run uses this to stop its program and report; `child` uses it to end
//! child processes.

use super::Interrupter;
use libc::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// After this, a C function that has not returned is abandoned.
const C_TIMEOUT: Duration = Duration::from_millis(500);
/// After this, the process ends without its report.
pub(super) const LIMIT: Duration = Duration::from_secs(10);

static RECEIVED: AtomicI32 = AtomicI32::new(0);
static WAKE: AtomicI32 = AtomicI32::new(-1);
static OVERDUE: AtomicBool = AtomicBool::new(false);

/// Delays `SIGINT`, `SIGTERM` and `SIGHUP`. When this is dropped, one that has come takes effect.
/// Signals belong to the process, so only its command line should make one.
#[derive(Debug)]
pub struct Termination(Vec<c_int>);

impl Termination {
    /// From now on, those signals interrupt the program. Any that is ignored stays so.
    pub fn delay(interrupter: Interrupter) -> io::Result<Termination> {
        let stop_program = move || {
            let start = Instant::now();
            while start.elapsed() < LIMIT {
                OVERDUE.store(start.elapsed() > C_TIMEOUT, SeqCst);
                interrupter.request();
                std::thread::sleep(Duration::from_millis(5));
            }
        };
        on_signal(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP], stop_program).map(Termination)
    }
}

impl Drop for Termination {
    fn drop(&mut self) {
        for &signal in &self.0 {
            // SAFETY: this is the action that the signal had.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        end_if_signalled();
    }
}

/// Has a new thread run `last_work` and then end the process, when one of `signals` arrives. Gives
/// the signals that it caught, which are those that had their default action.
pub(super) fn on_signal(
    signals: &[c_int],
    last_work: impl FnOnce() + Send + 'static,
) -> io::Result<Vec<c_int>> {
    let (mut woken, wake) = io::pipe()?;
    WAKE.store(wake.into_raw_fd(), SeqCst);
    std::thread::Builder::new().spawn(move || {
        if woken.read_exact(&mut [0]).is_ok() {
            last_work();
            end_if_signalled();
        }
    })?;
    Ok(signals.iter().copied().filter(|&signal| catch(signal)).collect())
}

pub(super) fn is_signalled() -> bool {
    RECEIVED.load(SeqCst) != 0
}

/// Whether the process is about to end, and has waited long enough for a C function.
pub(super) fn is_overdue() -> bool {
    OVERDUE.load(SeqCst)
}

/// Installs the handler if the signal has its default action.
fn catch(signal: c_int) -> bool {
    // SAFETY: all zeros is an empty `sigaction`, and `handle` has the type for these flags.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action);
        let is_default = action.sa_sigaction == libc::SIG_DFL;
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
        is_default && libc::sigaction(signal, &action, null_mut()) == 0
    }
}

extern "C" fn handle(signal: c_int) {
    if RECEIVED.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        // SAFETY: the pipe is never closed, and has room for its one byte.
        unsafe { libc::write(WAKE.load(SeqCst), [0u8].as_ptr().cast(), 1) };
    }
}

pub(super) fn end_if_signalled() {
    let signal = RECEIVED.load(SeqCst);
    if signal != 0 {
        // SAFETY: the default action ends the process, as the sender asked.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
