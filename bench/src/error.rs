//! Why a benchmark gave no result.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

/// Why a benchmark gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request cannot be measured or compared, or a fork or a file failed. The text says why.
    #[error("{0}")]
    Refused(String),
    /// The program under test did not load, compile or run.
    #[error("{0}")]
    Program(String),
}

impl Error {
    pub(crate) fn refused(cause: impl ToString) -> Self {
        Self::Refused(cause.to_string())
    }

    pub(crate) fn program(cause: impl ToString) -> Self {
        Self::Program(cause.to_string())
    }

    pub(crate) fn file(path: &std::path::Path, cause: impl ToString) -> Self {
        Self::Refused(format!("{}: {}", path.display(), cause.to_string()))
    }
}

/// The most of a process's standard error that a message repeats.
const MAX_QUOTED_BYTES: usize = 2000;

/// The end of a process's output, formatted to follow an error message on lines of its own.
pub(crate) fn last_words(said: &[u8]) -> String {
    match String::from_utf8_lossy(&said[said.len().saturating_sub(MAX_QUOTED_BYTES)..]).trim() {
        "" => String::new(),
        words => format!("\n{words}"),
    }
}

/// Like [`last_words`], for output that was written to a file.
pub(crate) fn last_words_in(log: &mut File) -> String {
    let mut tail = vec![];
    let length = log.metadata().map_or(0, |file| file.len());
    let start = SeekFrom::Start(length.saturating_sub(MAX_QUOTED_BYTES as u64));
    log.seek(start)
        .and_then(|_| log.read_to_end(&mut tail))
        .map_or(String::new(), |_| last_words(&tail))
}
