//! All that decides how a program is compiled and run.

use serde_json::Value;
use std::sync::Arc;
use tare_ir::Module;
use tare_ir::text::DumpOption;
use tare_passes::{Driver, Options, OptionsError, Pipeline, Registry};
use tare_runtime::RunConfig;

/// With fewer nodes, optimizing all that runs takes only a few milliseconds.
const LARGE_MODULE: u64 = 2000;

/// One way to compile and run. Every command, benchmark and check, and the library, makes one of
/// these. Start from the default and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The passes to choose from.
    pub registry: Registry,
    /// Which of them run, and how.
    pub options: Options,
    /// Whether Cranelift optimizes too.
    pub backend_opt: BackendOpt,
    /// Cranelift's register allocator.
    pub regalloc: Regalloc,
    /// Whether code does without the processor's features that Valgrind lacks, such as AVX-512.
    pub is_countable: bool,
    /// The number of threads that compile; 0 for one on each processor.
    pub jobs: usize,
    /// What runs the graphs.
    pub mode: Mode,
    /// When they are compiled. The interpreter is always eager.
    pub tier: Tier,
    /// In the adaptive tier, the steps that a function runs as baseline code, for each of its
    /// nodes, before the program stops to optimize it.
    pub compile_threshold: u32,
    /// Puts gaps, drawn from this seed, between functions: a loop's speed depends on its address.
    pub padding_seed: Option<u64>,
    /// The passes whose remarks are wanted; `all` stands for every one.
    pub remarks: Vec<String>,
    /// Whether the inliner's decisions are kept for a log of what does get compiled.
    pub logs: bool,
    /// Whether each step is timed.
    pub time_passes: bool,
    /// The program's surroundings.
    pub run: RunConfig,
    /// Modules to start first, each with the name that it is imported by.
    pub preload: Vec<(String, Arc<Module>)>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            registry: Registry::default(),
            options: Options::default(),
            backend_opt: BackendOpt::default(),
            regalloc: Regalloc::default(),
            is_countable: false,
            jobs: 0,
            mode: Mode::default(),
            tier: Tier::default(),
            // By then baseline code has lost about the time that optimizing takes.
            compile_threshold: 64_000,
            padding_seed: None,
            remarks: Vec::new(),
            logs: false,
            time_passes: false,
            run: RunConfig::default(),
            preload: Vec::new(),
        }
    }
}

impl Config {
    /// This configuration with the options that the dump of `module` recorded; see
    /// [`Options::apply_dump`].
    pub fn with_dump(
        &self,
        module: &Module,
        recorded: &[DumpOption],
    ) -> Result<Config, OptionsError> {
        let mut config = self.clone();
        config.options.apply_dump(module, recorded, &self.registry)?;
        Ok(config)
    }

    /// A pass manager for `module`.
    pub fn driver(&self, module: &Arc<Module>) -> Result<Driver, OptionsError> {
        Driver::new(module.clone(), &self.registry, &self.options)
    }

    /// The pipeline; without a module, before any step is left out for the kind of input.
    pub fn pipeline(&self, module: Option<&Module>) -> Result<Pipeline, OptionsError> {
        Pipeline::new(&self.registry, &self.options, module)
    }

    /// The tier that starts soonest and still answers all that this asks.
    pub fn quickest_tier(&self, module: &Module) -> Tier {
        let Options { verify, control, .. } = &self.options;
        let nodes: u64 = module.functions.values().map(|function| u64::from(function.size)).sum();
        let is_default = self.options.is_default()
            && (self.backend_opt, self.regalloc) == Default::default()
            && !self.registry.has_own_passes();
        if *verify || self.time_passes || !self.remarks.is_empty() || !control.is_empty() {
            Tier::Eager
        } else if !is_default || self.logs || nodes < LARGE_MODULE {
            Tier::Lazy
        } else {
            Tier::Adaptive
        }
    }

    /// Whether a failure of the optimizer must end the run, even where older code could go on.
    pub(crate) fn seeks_faults(&self) -> bool {
        self.options.verify || self.options.pass_limit.is_some()
    }

    /// What a benchmark's result records, beside the pipeline; see [`Options::describe`].
    pub fn describe(&self, digest: impl Fn(&str) -> String) -> Value {
        // With no `..`, a new field must be thought of here.
        let Config {
            options,
            backend_opt,
            regalloc,
            is_countable: _,
            jobs,
            mode,
            run,
            tier: _,
            registry: _,
            compile_threshold: _,
            padding_seed: _,
            remarks: _,
            logs: _,
            time_passes: _,
            preload: _,
        } = self;
        let word = |value: &dyn std::fmt::Debug| format!("{value:?}").to_lowercase();
        let mut all = options.describe(digest);
        all["backend_opt"] = word(backend_opt).into();
        all["regalloc"] = (*regalloc != Regalloc::default()).then_some("single-pass").into();
        all["engine"] = word(mode).into();
        all["jobs"] = (*jobs).into();
        all["gc_stress"] = run.gc_stress.into();
        all
    }
}

/// Whether Cranelift's own optimizer runs. It redoes part of our work, which hides what a pass is
/// worth and takes a fifth of a compile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendOpt {
    /// Only instruction selection and register allocation.
    #[default]
    None,
    /// All of it.
    Speed,
}

/// The algorithm of Cranelift's register allocator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Regalloc {
    /// Splits and evicts until the code is good.
    #[default]
    Backtracking,
    /// Decides once for each instruction: a quicker compile, and slower code.
    SinglePass,
}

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

/// When functions are compiled to machine code, from the soonest to the latest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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
