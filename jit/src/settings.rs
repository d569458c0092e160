//! How functions are compiled and run, beyond what the passes are told.

use crate::BackendOpt;

/// What runs the optimized graphs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Machine code.
    #[default]
    Jit,
    /// The reference interpreter.
    Interp,
}

/// When functions are compiled to machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// Before the program starts: all that it can reach.
    #[default]
    Eager,
    /// Each at its first call, unless a spare thread got there first.
    Lazy,
    /// As baseline code at its first call, and optimized once it is hot. Functions that the
    /// baseline compiler cannot take, and all in a module with probes, are compiled lazily.
    Adaptive,
}

/// How functions are compiled, beyond the passes. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// What runs the graphs.
    pub mode: Mode,
    /// When they are compiled. The interpreter is always eager.
    pub tier: Tier,
    /// In the adaptive tier, the steps that a function runs as baseline code, for each of its
    /// nodes, before the program stops to optimize it.
    pub compile_threshold: u32,
    /// Whether Cranelift optimizes too.
    pub backend_opt: BackendOpt,
    /// The number of threads; 0 for one on each processor.
    pub jobs: usize,
    /// The passes whose remarks are kept; `all` stands for every one.
    pub remarks: Vec<String>,
    /// Whether each step is timed.
    pub time_passes: bool,
    /// Puts gaps, drawn from this seed, between functions: a loop's speed depends on its address.
    pub padding_seed: Option<u64>,
    /// Code to install as it is, in an instance that it fits.
    pub precompiled: Option<std::sync::Arc<crate::Precompiled>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            mode: Mode::default(),
            tier: Tier::default(),
            // By then baseline code has lost about the time that optimizing takes.
            compile_threshold: 16_000,
            backend_opt: BackendOpt::default(),
            jobs: 0,
            remarks: Vec::new(),
            time_passes: false,
            padding_seed: None,
            precompiled: None,
        }
    }
}

/// How far to take functions that are compiled to be looked at.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    /// Stops before the step with this index. Code is then made from the graph as it stands there.
    pub stop_before: Option<usize>,
    /// Keeps the graph.
    pub graph: bool,
    /// Keeps Cranelift's IR as text.
    pub clif: bool,
    /// Makes machine code.
    pub code: bool,
}
