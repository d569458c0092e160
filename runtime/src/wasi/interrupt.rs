//! Signals that arrive during a blocking call.
//!
//! A sampling profiler's signals must be invisible to the guest, while a timeout's must end it.
//! A flag tells them apart.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::errno::{Errno, Failure, Result, Stop};

#[derive(Debug)]
pub struct Interrupt(pub Arc<AtomicBool>);

impl Interrupt {
    /// Repeats `call` until no signal cuts it short.
    pub fn retry<T, E: Into<Failure>>(&self, mut call: impl FnMut() -> Result<T, E>) -> Result<T> {
        loop {
            match call().map_err(Into::into) {
                Err(Failure::Errno(Errno::INTR)) => self.check()?,
                result => return result,
            }
        }
    }

    pub fn check(&self) -> Result {
        if self.0.load(Ordering::Acquire) { Err(Stop::Interrupted.into()) } else { Ok(()) }
    }
}
