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
}

/// How functions are compiled, beyond the passes. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// What runs the graphs.
    pub mode: Mode,
    /// When they are compiled. The interpreter is always eager.
    pub tier: Tier,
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
