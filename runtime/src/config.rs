//! What a program's run is given.

use crate::wasi;

/// A program's surroundings. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunConfig {
    /// The arguments. A store needs the program's name first, which a session puts there.
    pub args: Vec<std::ffi::OsString>,
    /// The environment, folders and standard input. Its arguments and output are set from here.
    pub wasi: wasi::Config,
    /// Where standard output goes.
    pub stdout: wasi::Output,
    /// Libraries in which to look for `extern "C"` functions, after those that `#[link]` names.
    pub libraries: Vec<std::ffi::OsString>,
    /// The most bytes that live objects may take. By default 2 GiB, or what the system grants.
    pub max_heap: Option<usize>,
    /// The size of the stack in bytes, at least [`MIN_STACK`](RunConfig::MIN_STACK). The
    /// interpreter's limits grow in proportion.
    pub max_stack: usize,
    /// Whether an imported function that nothing provides traps when called, rather than failing to link.
    pub trap_unknown_imports: bool,
    /// Whether to collect at every allocation.
    pub gc_stress: bool,
    /// Whether to name compiled code for Linux `perf`, in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// Whether to give it the code and its lines too, in `jit-PID.dump` in the current folder.
    pub jitdump: bool,
    /// Whether each object has room for the object profile's counts. A session sets this from its probes.
    #[doc(hidden)]
    pub keeps_records: bool,
}

impl RunConfig {
    /// The size of the stack unless another is chosen.
    pub const DEFAULT_STACK: usize = 17 << 20;
    /// The smallest stack that has room for baseline code and for calls to the host.
    pub const MIN_STACK: usize = 1 << 20;
}

impl Default for RunConfig {
    fn default() -> RunConfig {
        RunConfig {
            args: Vec::new(),
            wasi: wasi::Config::default(),
            stdout: wasi::Output::Inherit,
            libraries: Vec::new(),
            max_heap: None,
            max_stack: RunConfig::DEFAULT_STACK,
            trap_unknown_imports: false,
            gc_stress: false,
            perf_map: false,
            jitdump: false,
            keeps_records: false,
        }
    }
}
