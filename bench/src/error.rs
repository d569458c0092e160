//! Why a benchmark gave no result.

/// Why a benchmark gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What was asked for cannot be measured or compared; the text says why.
    #[error("{0}")]
    Refused(String),
    /// The program under test did not load, compile or run.
    #[error("{0}")]
    Program(String),
    /// A fork reported an error of its own.
    #[error("{0}")]
    InFork(String),
    /// A fork did not start, died, or is not a tare.
    #[error("the fork {program} {fault}")]
    Fork {
        /// The binary.
        program: String,
        /// What it did.
        fault: String,
    },
    /// A file could not be read or written.
    #[error("{path}: {cause}")]
    File {
        /// The file.
        path: String,
        /// What went wrong.
        cause: String,
    },
}

impl Error {
    pub(crate) fn refused(cause: impl ToString) -> Self {
        Self::Refused(cause.to_string())
    }

    pub(crate) fn program(cause: impl ToString) -> Self {
        Self::Program(cause.to_string())
    }

    pub(crate) fn file(path: &std::path::Path, cause: impl ToString) -> Self {
        Self::File { path: path.display().to_string(), cause: cause.to_string() }
    }
}
