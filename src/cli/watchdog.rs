//! `--timeout`.

use anyhow::Context;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;
use tare_runtime::sys::Interrupter;

/// The exit status, as that of `timeout(1)`.
pub const STATUS: u8 = 124;

#[derive(Debug)]
pub struct TimedOut(pub Duration);

impl std::fmt::Display for TimedOut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "timed out after {:?} (see --timeout)", self.0)
    }
}

impl std::error::Error for TimedOut {}

/// Interrupts a program when its time is up, unless this is dropped first.
pub struct Watchdog {
    _alive: Sender<()>,
}

impl Watchdog {
    pub fn start(limit: Duration, interrupter: Interrupter) -> anyhow::Result<Watchdog> {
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
            super::output::note(format_args!("error: {}", TimedOut(limit)));
            std::process::exit(STATUS.into());
        };
        std::thread::Builder::new().spawn(watch).context("cannot start a thread for --timeout")?;
        Ok(Watchdog { _alive: alive })
    }
}
