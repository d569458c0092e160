//! The one way to compile a function: build, optimize, lower, generate.

use super::backend::{CodeGenerator, Workspace};
use super::baseline::Counting;
use super::feedback::Feedback;
use crate::{
    Backend, Cause, Code, CompileError, CompileTask, CompiledFunction, Config, Form, Lowered,
    MachineStage, Precompiled,
};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;
use tare_ir::module::LoopId;
use tare_ir::{EntityRef, FuncId, Graph, Module};
use tare_passes::{Driver, MachinePass, Observer, OptionsError, PassError, Remarks, catch_panic};
use tare_runtime::instance::Placement;
use tare_runtime::profile::FeedbackCounters;
use tare_runtime::sys::thread_time;

/// Compiles one module's functions for one placement.
pub struct ModuleCompiler {
    config: Config,
    driver: Driver,
    placement: Placement,
    backend: CodeGenerator,

    precompiled: Option<Arc<Precompiled>>,
    feedback: Option<Arc<Feedback>>,
    skips_baseline: Vec<OnceLock<bool>>,
    created: Instant,
}

/// How far to take functions that are compiled to be looked at.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    /// Stops before the step with this index. Code is then made from the graph as it stands there.
    pub stop_before: Option<usize>,
    /// Keeps the remarks of every pass.
    pub remarks: bool,
    /// Keeps the graph.
    pub graph: bool,
    /// Keeps Cranelift's IR as text.
    pub clif: bool,
    /// Makes machine code.
    pub code: bool,
    /// Keeps the machine IR as text, on the way to that.
    pub listings: Listings,
}

/// After which passes of the direct back end its IR is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Listings {
    /// None of them.
    #[default]
    None,
    /// This one, or its place if it is off.
    After(MachinePass),
    /// Each that runs.
    All,
}

/// What one compile makes: a function, or its entry at a loop for on-stack replacement (OSR).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Unit {
    pub function: FuncId,
    pub osr: Option<LoopId>,
    /// How often the function has been optimized before.
    pub version: u8,
}

impl Unit {
    /// This one is never replaced.
    pub const LAST_VERSION: u8 = 3;
}

impl From<FuncId> for Unit {
    fn from(function: FuncId) -> Unit {
        Unit { function, osr: None, version: 0 }
    }
}

/// Hears of a function's callees as soon as they are known, so that other threads can start on them.
type Found<'a> = &'a dyn Fn(&[(FuncId, f32)]);

impl ModuleCompiler {
    /// Fails if the options name an unknown pass, or the profile is another program's.
    pub fn new(
        config: &Config,
        module: &Arc<Module>,
        placement: Placement,
    ) -> Result<ModuleCompiler, OptionsError> {
        let feedback = config.has_feedback(module).then(|| Feedback::new(module, &placement));
        let feedback = feedback.flatten().map(Arc::new);
        Ok(ModuleCompiler {
            feedback,
            ..ModuleCompiler::without_counters(config, module, placement)?
        })
    }

    /// For code that is not to be run.
    pub fn nominal(config: &Config, module: &Arc<Module>) -> Result<ModuleCompiler, OptionsError> {
        let placement = Placement::nominal(module, config.options.probes.objects);
        ModuleCompiler::without_counters(config, module, placement)
    }

    fn without_counters(
        config: &Config,
        module: &Arc<Module>,
        placement: Placement,
    ) -> Result<ModuleCompiler, OptionsError> {
        let mut config = config.clone();
        // Warnings about commands are drawn from the inliner's decisions too.
        config
            .remarks
            .extend((config.logs || !config.options.control.is_empty()).then(|| "inline".into()));
        Ok(ModuleCompiler {
            driver: config.driver(module)?,
            feedback: None,
            placement,
            backend: CodeGenerator::new(&config),
            precompiled: None,
            skips_baseline: vec![OnceLock::new(); module.functions.len()],
            created: Instant::now(),
            config,
        })
    }

    /// Gives out `code` instead of compiling, if that is of this module and placement.
    #[must_use]
    pub fn reusing(self, code: Option<Arc<Precompiled>>) -> ModuleCompiler {
        let precompiled = code.filter(|code| code.fits(self.driver.module(), &self.placement));
        ModuleCompiler { precompiled, ..self }
    }

    /// Keeps what this compiler made, for [`reusing`](Self::reusing).
    pub fn keep(&self, functions: Vec<CompiledFunction>) -> Precompiled {
        Precompiled::new(self.driver.module().clone(), self.placement.clone(), functions)
    }

    /// The pass manager, which holds the module and its options.
    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    pub(crate) fn backend(&self) -> &CodeGenerator {
        &self.backend
    }

    /// How it compiles.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The first stage: a function's new graph. One whose body is absent traps.
    pub fn build(&self, function: FuncId) -> Graph {
        CompileTask::from(function).build(&self.driver)
    }

    /// The second: these steps of the pipeline.
    pub fn optimize(
        &self,
        graph: &mut Graph,
        steps: Range<usize>,
        remarks: &mut Remarks,
        observer: &mut dyn Observer,
    ) -> Result<(), PassError> {
        self.driver.run_steps(graph, steps, remarks, observer)
    }

    /// The third: a scheduled graph in the low-level IR.
    pub fn lower(&self, graph: &Graph) -> Lowered {
        let opts = self.driver.codegen_opts(graph.function());
        self.backend.lower(self.driver.module(), &self.placement, graph, opts)
    }

    /// The last: machine code.
    pub fn generate(&self, lowered: Lowered) -> Result<Code, CompileError> {
        self.guarded(lowered.metadata.function.unwrap_or_default(), || {
            self.backend.generate(self.driver.module(), lowered)
        })
    }

    /// Compiles one function to machine code, on this thread.
    pub fn compile_one(&self, function: FuncId) -> Result<CompiledFunction, CompileError> {
        self.compile_to_run(&mut Workspace::default(), function.into(), &|_| ())
    }

    /// The same, telling `found` of its callees.
    pub(crate) fn compile_to_run(
        &self,
        workspace: &mut Workspace,
        unit: Unit,
        found: Found,
    ) -> Result<CompiledFunction, CompileError> {
        self.compile(workspace, unit, Goal { code: true, ..Goal::default() }, &mut (), found)
    }

    /// Turns a panic into an error that names the function. The guest may be waiting for it on another thread.
    pub(super) fn guarded<T>(
        &self,
        function: FuncId,
        work: impl FnOnce() -> Result<T, CompileError>,
    ) -> Result<T, CompileError> {
        catch_panic(work).unwrap_or_else(|message| {
            let function = self.driver.module().functions[function].name.escape_debug().to_string();
            Err(CompileError::Backend { function, cause: format!("it panicked: {message}") })
        })
    }

    /// Whether functions start as baseline code.
    pub(crate) fn has_baseline(&self) -> bool {
        self.config.has_baseline(self.driver.module())
    }

    pub(crate) fn feedback(&self) -> Option<&Feedback> {
        self.feedback.as_deref()
    }

    /// About the nodes that the function will have once its hot calls are inlined.
    pub(crate) fn expected_size(&self, function: FuncId) -> u32 {
        let own = self.driver.module().functions[function].size;
        self.feedback().map_or(own, |feedback| feedback.expected_size(function))
    }

    /// Whether the function's first call would wait for the optimizer.
    pub(crate) fn skips_baseline(&self, function: FuncId) -> bool {
        *self.skips_baseline[function.index()]
            .get_or_init(|| self.baseline_code(function, 0, None).is_none())
    }

    /// Makes the function's baseline code as a run does, but for counters that do not exist.
    pub fn replay_baseline(&self, function: FuncId) -> Option<Code> {
        let has_feedback = self.driver.options().has_feedback;
        let mut counting = has_feedback.then(|| Counting::new(FeedbackCounters::PLACES));
        self.baseline_code(function, 0, counting.as_mut())
    }

    fn baseline_code(
        &self,
        function: FuncId,
        deep_stack: usize,
        counting: Option<&mut Counting>,
    ) -> Option<Code> {
        let (module, probes) = (self.driver.module(), self.driver.instrumentation());
        let bytecode = self.has_baseline().then(|| probes.bytecode(function))??;
        super::baseline::compile(module, &self.placement, function, &bytecode, deep_stack, counting)
    }

    /// The function's baseline code, if it is to have some. A frame below `deep_stack` gives a sample.
    pub(crate) fn compile_baseline(
        &self,
        function: FuncId,
        deep_stack: usize,
    ) -> Option<CompiledFunction> {
        let (started, start) = (self.created.elapsed(), thread_time());
        let module = self.driver.module();
        let counted = self.feedback.as_ref().and_then(|feedback| {
            feedback.counting(function, |counting| {
                self.baseline_code(function, deep_stack, Some(counting))
            })
        });
        let code = counted.or_else(|| self.baseline_code(function, deep_stack, None))?;
        Some(CompiledFunction {
            function,
            form: Form::Baseline,
            cause: Cause::Called,
            nodes: module.functions[function].size as usize,
            code_bytes: code.bytes.len(),
            code: Some(code),
            started,
            total: thread_time() - start,
            ..CompiledFunction::default()
        })
    }

    /// All the stages that `goal` asks for.
    pub(super) fn compile(
        &self,
        workspace: &mut Workspace,
        unit: Unit,
        goal: Goal,
        observer: &mut dyn Observer,
        found: Found,
    ) -> Result<CompiledFunction, CompileError> {
        let Unit { function, osr, .. } = unit;
        let precompiled = self.precompiled.as_ref().filter(|_| {
            !goal.graph && !goal.clif && goal.listings == Listings::None && osr.is_none()
        });
        if let Some(done) = precompiled.and_then(|code| code.get(function)) {
            found(&done.callees);
            return Ok(done.clone());
        }
        let unseen = self.feedback().zip(osr).map(|(counts, at)| counts.unseen_loops(function, at));
        let mut task = CompileTask::new(unit, &unseen.unwrap_or_default());
        let read = self.config.records.then(|| Arc::new(Mutex::new(BTreeMap::new())));
        let informed = self.feedback.clone().map(|feedback| {
            let read = read.clone();
            let counts = move |function: FuncId| {
                let counts = feedback.of(function)?;
                if let Some(Ok(mut read)) = read.as_deref().map(Mutex::lock) {
                    read.insert(function.as_u32(), counts.clone());
                }
                Some(counts)
            };
            self.driver.with_live_feedback(counts, task.reports_misses())
        });
        let driver = informed.as_ref().unwrap_or(&self.driver);
        let mut done = self.guarded(function, || {
            self.run_stages(workspace, (driver, &task), goal, observer, found)
        })?;
        if let Some(Ok(mut read)) = read.as_deref().map(Mutex::lock) {
            task.feedback = informed.map(|_| std::mem::take(&mut *read));
            done.task = Some(Box::new(task));
        }
        Ok(done)
    }

    pub(super) fn run_stages(
        &self,
        workspace: &mut Workspace,
        (driver, task): (&Driver, &CompileTask),
        goal: Goal,
        observer: &mut dyn Observer,
        found: Found,
    ) -> Result<CompiledFunction, CompileError> {
        let (started, start) = (self.created.elapsed(), thread_time());
        let (module, function, mut graph) = (driver.module(), task.function(), task.build(driver));
        let mut done = CompiledFunction {
            function,
            remarks: if goal.remarks {
                Remarks::of(&["all".into()])
            } else {
                Remarks::of(&self.config.remarks)
            },
            form: if task.is_osr() { Form::Osr } else { Form::Optimized },
            frontend: thread_time() - start,
            started,
            ..CompiledFunction::default()
        };
        if self.config.time_passes || goal.remarks {
            done.remarks.set_clock(thread_time);
        }
        observer.built(&graph);

        let steps = self.driver.pipeline().steps().len();
        let observer: &mut dyn Observer =
            if self.config.time_passes && !goal.remarks { &mut done.passes } else { observer };
        driver.run_steps(
            &mut graph,
            0..goal.stop_before.unwrap_or(steps),
            &mut done.remarks,
            observer,
        )?;
        if goal.graph {
            done.graph.insert(graph.clone()).compact();
        }
        if !graph.is_scheduled() {
            self.optimize(&mut graph, steps - 1..steps, &mut done.remarks, observer)?;
        }

        let blocks = graph.reverse_postorder();
        done.nodes = blocks
            .iter()
            .map(|&block| graph.params(block).len() + graph.body(block).len() + 1)
            .sum();
        done.callees = super::callees::callees(module, &graph, &blocks);
        found(&done.callees);

        if goal.clif || goal.code {
            let lowering = thread_time();
            let lowered = self.lower(&graph);
            done.lower = thread_time() - lowering;
            done.remarks.of_back_end(&graph, lowered.against_direct);
            drop(graph);
            done.clif = goal.clif.then(|| self.backend.clif(&lowered));
            if goal.code {
                self.generate_for(&mut done, workspace, lowered, goal.listings)?;
            }
        }
        done.total = thread_time() - start;
        Ok(done)
    }

    /// Gives `done` its code, with the times and the listings that are asked for.
    fn generate_for(
        &self,
        done: &mut CompiledFunction,
        workspace: &mut Workspace,
        lowered: Lowered,
        listings: Listings,
    ) -> Result<(), CompileError> {
        let (module, backend, mut start) = (self.driver.module(), lowered.backend(), thread_time());
        let is_watched = self.config.time_passes || listings != Listings::None;
        let mut after = |pass, lowered: &Lowered| {
            if is_watched && (lowered.runs(pass) || listings == Listings::After(pass)) {
                let time = thread_time() - start;
                let is_listed = [Listings::All, Listings::After(pass)].contains(&listings);
                let listing = if is_listed { lowered.listing(module) } else { Vec::new() };
                done.machine.push(MachineStage { pass, time, listing });
                start = thread_time();
            }
        };
        let code = self.backend.generate_in(workspace, module, lowered, &mut after)?;
        if backend == Backend::Cranelift {
            done.cranelift = thread_time() - start;
        }
        (done.code_bytes, done.code) = (code.bytes.len(), Some(code));
        Ok(())
    }
}
