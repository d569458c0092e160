//! Compiling functions: each through the pipeline and the back end, several at a time.

use crate::backend::Workspace;
use crate::queue::Queue;
use crate::{
    Backend, Cause, Compilation, CompileError, CompiledFunction, Form, Goal, Mode, Settings, Tier,
};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use tare_ir::module::{FunctionKind, LoopId};
use tare_ir::{EntityRef, FuncId, Graph, Op, Pos, TrapKind};
use tare_passes::{Context, Observer, Remarks};
use tare_runtime::instance::Placement;

/// Compiles one module's functions for one placement.
pub struct Compiler {
    context: Arc<Context>,
    pub(crate) placement: Placement,
    settings: Settings,
    backend: Backend,
    /// For functions that a profile says never run.
    cheap_backend: Backend,
    skips_baseline: Vec<OnceLock<bool>>,
    created: Instant,
}

/// What one compile makes: a function, or its entry at a loop for on-stack replacement (OSR).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Unit {
    pub function: FuncId,
    pub osr: Option<LoopId>,
}

impl From<FuncId> for Unit {
    fn from(function: FuncId) -> Unit {
        Unit { function, osr: None }
    }
}

/// Hears of a function's callees as soon as they are known, so that other threads can start on them.
type Found<'a> = &'a dyn Fn(&[(FuncId, f32)]);

/// A function this large is rarely inlined and takes long, so it starts before a caller asks for it.
const LARGE: u32 = 4000;
/// Cranelift recurses in places.
const WORKER_STACK: usize = 32 << 20;

impl Compiler {
    /// For code that is not to be run, use [`Placement::nominal`].
    pub fn new(context: Arc<Context>, placement: Placement, settings: &Settings) -> Compiler {
        let backend = Backend::new(settings.backend_opt, context.options().verify);
        let cheap_backend = Backend::new(crate::BackendOpt::None, context.options().verify);
        let mut settings = settings.clone();
        settings.precompiled.take_if(|code| !code.fits(context.module(), &placement));
        // Warnings about commands are drawn from the inliner's decisions.
        settings.remarks.extend((!context.options().control.is_empty()).then(|| "inline".into()));
        let skips_baseline = vec![OnceLock::new(); context.module().functions.len()];
        Compiler {
            context,
            placement,
            settings,
            backend,
            cheap_backend,
            skips_baseline,
            created: Instant::now(),
        }
    }

    /// The module and its options.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The back end.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The threads worth using. One takes longer to start than a few small functions to compile.
    pub fn jobs(&self) -> usize {
        let functions = &self.context.module().functions;
        let useful = functions.len().min(
            1 + functions.values().map(|function| function.size as usize).sum::<usize>() / 200,
        );
        let allowed = (self.settings.jobs > 0).then_some(self.settings.jobs);
        allowed
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
            .min(useful)
    }

    /// A thread with stack enough to compile on.
    pub fn worker() -> std::thread::Builder {
        std::thread::Builder::new().name("compile".into()).stack_size(WORKER_STACK)
    }

    /// The function that is large, and half as large again as any other, if there is one.
    pub(crate) fn giant(&self) -> Option<FuncId> {
        let functions = &self.context.module().functions;
        let (largest, size) = functions
            .iter()
            .map(|(id, function)| (id, function.size))
            .max_by_key(|&(_, size)| size)?;
        let stands_out =
            functions.iter().all(|(id, function)| id == largest || function.size / 2 * 3 < size);
        (size > LARGE && stands_out).then_some(largest)
    }

    /// The functions that can be entered other than by a direct call, and those to be printed.
    pub fn roots(&self) -> Vec<FuncId> {
        let (functions, control) =
            (self.context.module().functions.iter(), &self.context.options().control);
        let functions = functions.filter(|(_, function)| {
            matches!(function.kind, FunctionKind::Defined | FunctionKind::Absent)
        });
        let is_root = |function: &tare_ir::module::Function| {
            function.escapes
                || function.bench
                || control.prints(function)
                || function.size > LARGE && function.callers > 0
        };
        functions.filter(|(_, function)| is_root(function)).map(|(id, _)| id).collect()
    }

    /// Compiles `roots` and all that they still call after inlining, except what `is_done`.
    pub fn compile_from(
        &self,
        roots: &[FuncId],
        is_done: &(dyn Fn(FuncId) -> bool + Sync),
    ) -> Result<Compilation, CompileError> {
        let is_jit = self.settings.mode == Mode::Jit;
        self.compile_all(roots, is_done, Goal { graph: !is_jit, code: is_jit, ..Goal::default() })
    }

    /// Compiles one function to machine code, on this thread.
    pub fn compile_one(&self, function: FuncId) -> Result<CompiledFunction, CompileError> {
        self.compile_to_run(&mut Workspace::new(), function.into(), &|_| ())
    }

    /// The same, telling `found` of its callees.
    pub(crate) fn compile_to_run(
        &self,
        workspace: &mut Workspace,
        unit: Unit,
        found: Found,
    ) -> Result<CompiledFunction, CompileError> {
        // The guest may be waiting for this on another thread, so a panic must become an answer.
        let compile =
            || self.compile(workspace, unit, Goal { code: true, ..Goal::default() }, found);
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(compile)).unwrap_or_else(|_| {
            let function =
                self.context.module().functions[unit.function].name.escape_debug().to_string();
            Err(CompileError::Backend { function, cause: "it panicked".into() })
        })
    }

    /// Whether functions start as baseline code, which has no probes and clamps no address.
    pub(crate) fn has_baseline(&self) -> bool {
        self.settings.tier == Tier::Adaptive
            && self.context.options().probes == tare_ir::Probes::default()
            && self.context.module().has_bytecode()
            && self.placement.memory_capacity().is_none()
            && crate::baseline::is_supported()
    }

    /// Whether the function's first call would wait for the optimizer.
    pub(crate) fn skips_baseline(&self, function: FuncId) -> bool {
        *self.skips_baseline[function.index()]
            .get_or_init(|| self.compile_baseline(function, 0).is_none())
    }

    /// The function's baseline code, if it is to have some.
    pub(crate) fn compile_baseline(
        &self,
        function: FuncId,
        deep_stack: usize,
    ) -> Option<CompiledFunction> {
        let (start, module) = (Instant::now(), self.context.module());
        let bytecode = self.has_baseline().then(|| module.bytecode(function))??;
        let code =
            crate::baseline::compile(module, &self.placement, function, &bytecode, deep_stack)?;
        Some(CompiledFunction {
            function,
            form: Form::Baseline,
            cause: Cause::Called,
            nodes: module.functions[function].size as usize,
            code_bytes: code.bytes.len(),
            code: Some(code),
            started: start - self.created,
            total: start.elapsed(),
            ..CompiledFunction::default()
        })
    }

    /// Compiles just `functions`, which are defined and in the module's order.
    pub fn inspect(&self, functions: &[FuncId], goal: Goal) -> Result<Compilation, CompileError> {
        self.compile_all(functions, &|function| functions.binary_search(&function).is_err(), goal)
    }

    fn compile_all(
        &self,
        roots: &[FuncId],
        is_done: &(dyn Fn(FuncId) -> bool + Sync),
        goal: Goal,
    ) -> Result<Compilation, CompileError> {
        let (start, module) = (Instant::now(), self.context.module());
        let queue = Queue::new(module.functions.len());
        let request = |functions: &mut dyn Iterator<Item = FuncId>| {
            queue.add(
                functions
                    .filter(|&function| !is_done(function))
                    .map(|function| (module.functions[function].size, function)),
            );
        };
        request(&mut roots.iter().copied());
        let found =
            |callees: &[(FuncId, f32)]| request(&mut callees.iter().map(|&(callee, _)| callee));
        let work = || {
            let (mut workspace, mut results) = (Workspace::new(), Vec::new());
            while let Some((function, _claim)) = queue.take() {
                results
                    .push((function, self.compile(&mut workspace, function.into(), goal, &found)));
            }
            results
        };
        let mut results = std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.jobs())
                .filter_map(|_| Compiler::worker().spawn_scoped(scope, work).ok())
                .collect();
            let mut results = work();
            results.extend(others.into_iter().flat_map(|other| {
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }));
            results
        });
        results.sort_unstable_by_key(|&(function, _)| function);
        let functions = results.into_iter().map(|(_, result)| result).collect::<Result<_, _>>()?;
        Ok(Compilation { functions, unused: Vec::new(), elapsed: start.elapsed() })
    }

    fn compile(
        &self,
        workspace: &mut Workspace,
        Unit { function, osr }: Unit,
        goal: Goal,
        found: Found,
    ) -> Result<CompiledFunction, CompileError> {
        let precompiled = self
            .settings
            .precompiled
            .as_ref()
            .filter(|_| !goal.graph && !goal.clif && osr.is_none());
        if let Some(done) = precompiled.and_then(|code| code.get(function)) {
            found(&done.callees);
            return Ok(done.clone());
        }
        let (start, module) = (Instant::now(), self.context.module());
        let mut graph =
            osr.map_or_else(|| self.build(function), |at| self.context.build_osr(function, at));
        let remarks = Remarks::of(&self.settings.remarks);
        let mut done = CompiledFunction {
            function,
            remarks,
            form: if osr.is_some() { Form::Osr } else { Form::Optimized },
            frontend: start.elapsed(),
            started: start - self.created,
            ..CompiledFunction::default()
        };

        let (steps, mut unobserved) = (self.context.pipeline().steps().len(), ());
        let observer: &mut dyn Observer =
            if self.settings.time_passes { &mut done.passes } else { &mut unobserved };
        // With baseline code, nothing needs a cheap compile, and what comes here has proved hot.
        let is_cold = self.context.is_cold(function) && !self.has_baseline();
        let run_steps = if is_cold { Context::run_steps } else { Context::run_steps_when_hot };
        run_steps(
            &self.context,
            &mut graph,
            0..goal.stop_before.unwrap_or(steps),
            &mut done.remarks,
            observer,
        )?;
        if goal.graph {
            done.graph.insert(graph.clone()).compact();
        }
        if !graph.is_scheduled() {
            self.context.run_steps(&mut graph, steps - 1..steps, &mut done.remarks, observer)?;
        }

        let blocks = graph.reverse_postorder();
        done.nodes = blocks
            .iter()
            .map(|&block| graph.params(block).len() + graph.body(block).len() + 1)
            .sum();
        done.callees = crate::callees::callees(module, &graph, &blocks);
        found(&done.callees);

        if goal.clif || goal.code {
            let lowering = Instant::now();
            let lowered = self.backend.lower(module, &self.placement, &graph);
            drop(graph);
            done.lower = lowering.elapsed();
            done.clif = goal.clif.then(|| lowered.to_string());
            let backend = if is_cold { &self.cheap_backend } else { &self.backend };
            let generating = Instant::now();
            done.code =
                goal.code.then(|| backend.generate_in(workspace, module, lowered)).transpose()?;
            done.cranelift = generating.elapsed();
            done.code_bytes = done.code.as_ref().map_or(0, |code| code.bytes.len());
        }
        done.total = start.elapsed();
        Ok(done)
    }

    fn build(&self, function: FuncId) -> Graph {
        let module = self.context.module();
        if module.functions[function].kind == FunctionKind::Defined {
            return self.context.build(function);
        }
        let mut absent = Graph::new(function, module.signature(function).params());
        absent.terminate(Graph::ENTRY, Op::Trap(TrapKind::MissingBody), &[], &[], Pos::default());
        absent
    }
}
