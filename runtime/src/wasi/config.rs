//! A program's WASI configuration: its arguments, environment, preopened folders and standard
//! streams.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::interrupt::Interrupt;
use super::streams::{Input, Output};

/// What a program may see. By default: this process's standard streams, and nothing else.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Config {
    pub(super) args: Vec<OsString>,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) dirs: Vec<(PathBuf, OsString)>,
    pub(super) stdin: Input,
    pub(super) stdout: Output,
    pub(super) stderr: Output,
    pub(super) interrupt: Interrupt,
}

impl Config {
    /// Adds an argument. By convention the first is the program's name.
    pub fn arg(mut self, arg: impl Into<OsString>) -> Self {
        self.args.push(arg.into());
        self
    }

    /// Sets an environment variable, replacing an earlier value.
    pub fn env(mut self, key: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        let key = key.into();
        self.env.retain(|(earlier, _)| *earlier != key);
        self.env.push((key, value.into()));
        self
    }

    /// Lets the program read and write everything beneath `host`, under the name `guest`.
    pub fn dir(mut self, host: PathBuf, guest: OsString) -> Self {
        self.dirs.push((host, guest));
        self
    }

    /// Chooses where standard input comes from.
    pub fn stdin(self, stdin: Input) -> Self {
        Self { stdin, ..self }
    }

    /// Chooses where standard output goes.
    pub fn stdout(self, stdout: Output) -> Self {
        Self { stdout, ..self }
    }

    /// Chooses where standard error goes.
    pub fn stderr(self, stderr: Output) -> Self {
        Self { stderr, ..self }
    }

    /// A blocked call that gets a signal while `flag` is set ends with
    /// [`Stop::Interrupted`](super::Stop::Interrupted). Other signals go unnoticed.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: Interrupt::new(flag), ..self }
    }
}
