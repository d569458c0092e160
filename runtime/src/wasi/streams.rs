//! The choices for a program's standard input, output and error: inherited, a file, or a buffer in
//! memory.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Where standard input comes from.
#[derive(Clone, Debug, Default)]
pub enum Input {
    /// This process's own standard input.
    #[default]
    Inherit,
    /// An open file, from where it stands.
    File(Arc<std::fs::File>),
    /// These bytes, from their start for each program.
    Bytes(Arc<[u8]>),
}

/// Where standard output or standard error goes.
#[derive(Clone, Debug, Default)]
pub enum Output {
    /// This process's own stream.
    #[default]
    Inherit,
    /// A buffer in memory.
    Capture(Capture),
}

impl Output {
    /// Writes and flushes `bytes`. Here [`Output::Inherit`] means standard output.
    pub fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Inherit => {
                let mut stdout = io::stdout().lock();
                stdout.write_all(bytes)?;
                stdout.flush()
            }
            Self::Capture(capture) => capture.append(bytes),
        }
    }
}

/// A buffer that collects output. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    /// Removes and returns what has been written so far.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.lock())
    }

    pub(super) fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut buffer = self.lock();
        buffer.try_reserve(bytes.len())?;
        buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
