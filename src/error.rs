//! The library's error type.

use tare_jit::EngineError;
use tare_runtime::Stop;

/// A failure. Its text is the message that the command line would print.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file cannot be read, or is not a valid program.
    Input,
    /// The request cannot be met, as with an unknown pass or function, or the wrong arguments.
    Refused,
    /// An import is missing, or has another type.
    Link,
    /// A pass or the back end failed.
    Compile,
    /// The program trapped. The message has the backtrace.
    Trap,
    /// The program called WASI's `proc_exit` with this status, which may be 0.
    Exit(u32),
    /// A host function failed, or output could not be written.
    Host,
}

impl Error {
    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Error {
        Error { kind, message: message.to_string() }
    }

    pub(crate) fn refused(message: impl ToString) -> Error {
        Error::new(ErrorKind::Refused, message)
    }

    pub(crate) fn of_engine(error: EngineError) -> Error {
        let kind = match error {
            EngineError::Link(_) => ErrorKind::Link,
            EngineError::Compile(_) => ErrorKind::Compile,
            EngineError::Stopped(Stop::Trap(_)) => ErrorKind::Trap,
            EngineError::Stopped(Stop::Exit(status)) => ErrorKind::Exit(status),
            EngineError::Stopped(_) => ErrorKind::Host,
            _ => ErrorKind::Refused,
        };
        Error::new(kind, error)
    }

    pub(crate) fn of_bench(error: tare_bench::Error) -> Error {
        match error {
            tare_bench::Error::Program(_) => Error::new(ErrorKind::Compile, error),
            _ => Error::refused(error),
        }
    }
}
