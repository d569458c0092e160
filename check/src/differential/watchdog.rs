//! Stopping a run that a miscompile has made endless.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;
use tare_runtime::sys::Interrupter;

/// Generated inputs run for about a millisecond.
const PATIENCE: Duration = Duration::from_secs(5);

/// One thread for all the runs of a case. It ends when this is dropped.
pub(super) struct Watchdog(Sender<Interrupter>);

impl Watchdog {
    pub fn start() -> Watchdog {
        let (sender, receiver) = channel::<Interrupter>();
        std::thread::spawn(move || {
            let (mut watched, mut wait) = (None, PATIENCE);
            loop {
                match receiver.recv_timeout(wait) {
                    Ok(next) => (watched, wait) = (Some(next), PATIENCE),
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        watched.iter().for_each(Interrupter::request);
                        wait = Duration::from_millis(10);
                    }
                }
            }
        });
        Watchdog(sender)
    }

    /// Starts the clock anew, for this program.
    pub fn watch(&self, interrupter: &Interrupter) {
        self.0.send(interrupter.clone()).expect("the thread lasts as long as the sender");
    }
}
