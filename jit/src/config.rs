//! All that decides how a program is compiled and run.

use crate::Architecture;
use serde_json::Value;
use std::sync::Arc;
use tare_ir::Module;
use tare_ir::text::DumpOption;
use tare_passes::{CodegenOpt, Driver, Options, OptionsError, Pipeline, Registry};
use tare_runtime::RunConfig;

/// With fewer nodes, optimizing all that runs takes only a few milliseconds.
const LARGE_MODULE: u64 = 2000;
const HEAD_START: u32 = 32;

/// One way to compile and run. Every command, benchmark and check, and the library, makes one of
/// these. Start from the default and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The passes to choose from.
    pub registry: Registry,
    /// Which of them run, and how.
    pub options: Options,
    /// The processor to make code for. Only the host's can run, and this build must [have](Architecture::why_missing) it.
    pub target: Architecture,
    /// The back end for the functions that either can take. Without one it is the direct back end,
    /// unless one of Cranelift's two options is changed.
    pub backend: Option<Backend>,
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
    /// A spare thread may start on a function at the threshold divided by this.
    pub head_start: u32,
    /// Who compiles while the program runs.
    pub tier_up: TierUp,
    /// Whether each compile keeps its [task](crate::CompileTask), so that it can be replayed.
    pub records: bool,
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
            target: Architecture::HOST,
            backend: None,
            backend_opt: BackendOpt::default(),
            regalloc: Regalloc::default(),
            is_countable: false,
            jobs: 0,
            mode: Mode::default(),
            tier: Tier::default(),
            // By then baseline code has lost about the time that optimizing takes.
            compile_threshold: 32_000,
            head_start: HEAD_START,
            tier_up: TierUp::default(),
            records: false,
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
        let mut driver =
            Driver::new(module.clone(), &self.registry, &self.options_for(Some(module)))?;
        // With baseline code, a function is optimized only once it has proved hot.
        driver.optimizes_cold = self.has_baseline(module);
        Ok(driver)
    }

    /// The pipeline; without a module, before any step is left out for the kind of input.
    pub fn pipeline(&self, module: Option<&Module>) -> Result<Pipeline, OptionsError> {
        Pipeline::new(&self.registry, &self.options_for(module), module)
    }

    fn options_for(&self, module: Option<&Module>) -> Options {
        let mut options = self.options.clone();
        options.has_feedback = module.is_some_and(|module| self.has_feedback(module));
        options
    }

    /// The tier of a run that names none. It depends on the program, and not on what watches or tunes
    /// the compiler. The exception is a pass limit, which needs a pipeline that does not depend on timing.
    pub fn default_tier(&self, module: &Module) -> Tier {
        let nodes: u64 = module.functions.values().map(|function| u64::from(function.size)).sum();
        match self.options.pass_limit {
            Some(_) if self.options.verify => Tier::Eager,
            _ if self.target.why_no_baseline().is_some() => Tier::Lazy,
            None if nodes >= LARGE_MODULE && module.has_bytecode() => Tier::Adaptive,
            _ => Tier::Lazy,
        }
    }

    /// Whether the module's functions start as baseline code. Branch probes exist only for graphs.
    pub fn has_baseline(&self, module: &Module) -> bool {
        (self.tier, self.mode) == (Tier::Adaptive, Mode::Jit)
            && !self.options.probes.branches
            && module.has_bytecode()
            && self.target.why_no_baseline().is_none()
    }

    /// Whether baseline code collects a profile for the optimizer.
    pub(crate) fn has_feedback(&self, module: &Module) -> bool {
        self.has_baseline(module)
            && self.options.profile.is_none()
            && self.options.disabled.iter().all(|name| name != CodegenOpt::Feedback.name())
    }

    /// Whether the program's own thread does all the compiling during the run, at moments that repeat.
    pub fn is_repeatable(&self) -> bool {
        self.tier_up == TierUp::Repeatable && self.tier != Tier::Eager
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
            target,
            backend: _,
            backend_opt,
            regalloc,
            is_countable: _,
            jobs,
            mode,
            run,
            tier,
            tier_up,
            compile_threshold,
            head_start,
            registry: _,
            records: _,

            padding_seed: _,
            remarks: _,
            logs: _,
            time_passes: _,
            preload: _,
        } = self;
        let word = |value: &dyn std::fmt::Debug| format!("{value:?}").to_lowercase();
        let mut all = options.describe(digest);
        all["target"] = (*target != Architecture::HOST).then_some(target.name()).into();
        all["backend"] = word(&self.usual_backend()).into();
        all["backend_opt"] = word(backend_opt).into();
        all["regalloc"] = (*regalloc != Regalloc::default()).then_some("single-pass").into();
        all["engine"] = word(mode).into();
        if *tier != Tier::Eager {
            (all["tier"], all["tier_up"]) = (word(tier).into(), word(tier_up).into());
        }
        if *tier == Tier::Adaptive {
            all["compile_threshold"] = (*compile_threshold).into();
            all["head_start"] = (*head_start != HEAD_START).then_some(*head_start).into();
        }
        all["jobs"] = (*jobs).into();
        all["gc_stress"] = run.gc_stress.into();
        all
    }
}

/// What makes machine code of a lowered function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// tare's own machine IR and its passes. It needs AVX2 and BMI2, and leaves the functions that
    /// have vector operations to Cranelift.
    Direct,
    /// Cranelift.
    Cranelift,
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
    /// baseline compiler cannot take are compiled lazily.
    Adaptive,
}

/// Who compiles in the lazy and adaptive tiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TierUp {
    /// Spare threads compile while the program goes on. What gets optimized, and with which feedback,
    /// then depends on the race between them.
    #[default]
    Background,
    /// The program stops to compile, at a number of steps that is about where a spare thread would have
    /// finished. Its random numbers come from a fixed seed.
    Repeatable,
}
