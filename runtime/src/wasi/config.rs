//! A program's WASI configuration: its arguments, environment, preopened folders and standard
//! streams.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::streams::{Input, Output};

/// What a program may see. By default: this process's standard streams, and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The arguments. By convention the first is the program's name.
    pub args: Vec<OsString>,
    /// The environment variables. If a name is there twice, the later value counts.
    pub env: Vec<(OsString, OsString)>,
    /// Each host folder that the program may read and write, and the program's name for it.
    pub dirs: Vec<(PathBuf, OsString)>,
    /// Where standard input comes from.
    pub stdin: Input,
    /// Where standard output goes.
    pub stdout: Output,
    /// Where standard error goes.
    pub stderr: Output,
    /// Whether the clocks advance only when they are read or waited for. They do while instructions
    /// are counted, too.
    pub has_virtual_clock: bool,
    /// Whether random numbers are the same in every run. They are while instructions are counted, too.
    pub has_fixed_seed: bool,
    /// A blocked call that gets a signal while this flag is set ends with
    /// [`Stop::Interrupted`](super::Stop::Interrupted). Other signals go unnoticed.
    pub interrupt: Arc<AtomicBool>,
}
