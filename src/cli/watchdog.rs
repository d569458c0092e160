//! `--timeout`.

use super::output::{TIMED_OUT, TimedOut, note};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;
use tare_runtime::sys::{Callgrind, Interrupter};

/// Interrupts a program when its time is up, unless this is dropped first.
pub struct Watchdog {
    _alive: Sender<()>,
}

impl Watchdog {
    pub fn start(limit: Duration, interrupter: Interrupter) -> Result<Watchdog, String> {
        let (alive, dropped) = channel();
        let watch = move || {
            let waits = std::iter::once(limit).chain([Duration::from_millis(5); 100]);
            for wait in waits {
                if dropped.recv_timeout(wait) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
                interrupter.request();
            }
            // A pass or a C function that hangs cannot be interrupted.
            note(format_args!("error: {}", TimedOut(limit)));
            tare_runtime::sys::end_children();
            std::process::exit(TIMED_OUT.into());
        };
        std::thread::Builder::new()
            .spawn(watch)
            .map_err(|error| format!("cannot start a thread for --timeout: {error}"))?;
        Ok(Watchdog { _alive: alive })
    }
}

/// `limit`, or while instructions are counted, as much longer as that can make a program.
pub fn stretched(limit: Duration) -> Duration {
    if Callgrind::get().is_some() { limit * 200 } else { limit }
}
