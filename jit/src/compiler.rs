//! Compiling functions: each through the pipeline and the back end, several at a time.

use crate::backend::Workspace;
use crate::queue::Queue;
use crate::{Backend, BackendOpt, Code};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tare_ir::module::FunctionKind;
use tare_ir::{FuncId, Graph, Op, Pos, TrapKind};
use tare_passes::{Context, Observer, PassError, PassTimes, Remarks};
use tare_runtime::instance::Placement;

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

/// How functions are compiled, beyond the passes. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// What runs the graphs.
    pub mode: Mode,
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
}

/// A fault of the compiler or of a pass.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// A pass failed.
    #[error(transparent)]
    Pass(#[from] PassError),
    /// Cranelift failed.
    #[error("the back end failed on `{function}`: {cause}")]
    #[allow(missing_docs)]
    Backend { function: String, cause: String },
}

/// One function's compile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompiledFunction {
    /// The function.
    pub function: FuncId,
    /// Its machine code. An engine takes this to install it, unless a `print` command asks for it.
    pub code: Option<Code>,
    /// Its graph, if the [`Goal`] or the interpreter asks for it.
    pub graph: Option<Graph>,
    /// Cranelift's IR, if the [`Goal`] asks for it.
    pub clif: Option<String>,
    /// The size of its machine code.
    pub code_bytes: usize,
    /// The nodes in its scheduled graph.
    pub nodes: usize,
    /// What the passes said.
    pub remarks: Remarks,
    /// The time of each step, if [`Settings::time_passes`].
    pub passes: PassTimes,
    /// The time to build its graph.
    pub frontend: Duration,
    /// The time to translate that for Cranelift.
    pub lower: Duration,
    /// Cranelift's time.
    pub cranelift: Duration,
    /// The time for all of it.
    pub total: Duration,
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

/// The compiles of many functions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compilation {
    /// In the module's order, whichever thread finished first.
    pub functions: Vec<CompiledFunction>,
    /// The time on the clock.
    pub elapsed: Duration,
}

impl Compilation {
    /// The size of all the machine code.
    pub fn code_bytes(&self) -> usize {
        self.functions.iter().map(|function| function.code_bytes).sum()
    }
}

/// Compiles one module's functions for one placement.
pub struct Compiler {
    context: Arc<Context>,
    placement: Placement,
    settings: Settings,
    backend: Backend,
}

/// A function this large is rarely inlined and takes long, so it starts before a caller asks for it.
const LARGE: u32 = 4000;
/// Cranelift recurses in places.
const WORKER_STACK: usize = 32 << 20;

impl Compiler {
    /// For code that is not to be run, use [`Placement::nominal`].
    pub fn new(context: Arc<Context>, placement: Placement, settings: &Settings) -> Compiler {
        let backend = Backend::new(settings.backend_opt, context.options().verify);
        let mut settings = settings.clone();
        // Warnings about commands are drawn from the inliner's decisions.
        settings.remarks.extend((!context.options().control.is_empty()).then(|| "inline".into()));
        Compiler { context, placement, settings, backend }
    }

    /// The module and its options.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The back end.
    pub fn backend(&self) -> &Backend {
        &self.backend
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
        let request = |functions: &[FuncId]| {
            let wanted = functions.iter().filter(|&&function| !is_done(function));
            queue.add(wanted.map(|&function| (module.functions[function].size, function)));
        };
        request(roots);
        let work = || {
            let (mut workspace, mut results) = (Workspace::new(), Vec::new());
            while let Some((function, _claim)) = queue.take() {
                results.push((function, self.compile(&mut workspace, function, goal, &request)));
            }
            results
        };
        let jobs = if self.settings.jobs == 0 {
            std::thread::available_parallelism().map_or(1, usize::from)
        } else {
            self.settings.jobs
        };
        // A thread takes longer to start than a few small functions to compile.
        let jobs = jobs.min(
            1 + module.functions.values().map(|function| function.size as usize).sum::<usize>()
                / 200,
        );
        let mut results = std::thread::scope(|scope| {
            let spawn = |_| {
                std::thread::Builder::new().stack_size(WORKER_STACK).spawn_scoped(scope, work).ok()
            };
            let others: Vec<_> = (1..jobs.min(module.functions.len())).filter_map(spawn).collect();
            let mut results = work();
            results.extend(others.into_iter().flat_map(|other| {
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }));
            results
        });
        results.sort_unstable_by_key(|&(function, _)| function);
        let functions = results.into_iter().map(|(_, result)| result).collect::<Result<_, _>>()?;
        Ok(Compilation { functions, elapsed: start.elapsed() })
    }

    /// Tells `found` the callees as soon as they are known, so that other threads can start on them.
    fn compile(
        &self,
        workspace: &mut Workspace,
        function: FuncId,
        goal: Goal,
        found: &dyn Fn(&[FuncId]),
    ) -> Result<CompiledFunction, CompileError> {
        let (start, module) = (Instant::now(), self.context.module());
        let mut graph = self.build(function);
        let remarks = Remarks::of(&self.settings.remarks);
        let mut done = CompiledFunction {
            function,
            remarks,
            frontend: start.elapsed(),
            ..CompiledFunction::default()
        };

        let (steps, mut unobserved) = (self.context.pipeline().steps().len(), ());
        let observer: &mut dyn Observer =
            if self.settings.time_passes { &mut done.passes } else { &mut unobserved };
        self.context.run_steps(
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

        let mut callees = Vec::new();
        for block in graph.reverse_postorder() {
            done.nodes += graph.params(block).len() + graph.body(block).len() + 1;
            callees.extend(
                graph
                    .body(block)
                    .iter()
                    .chain([&graph.terminator(block)])
                    .filter_map(|&node| graph.op(node).callee()),
            );
        }
        callees.retain(|&callee| {
            matches!(module.functions[callee].kind, FunctionKind::Defined | FunctionKind::Absent)
        });
        found(&callees);

        if goal.clif || goal.code {
            let lowering = Instant::now();
            let lowered = self.backend.lower(module, &self.placement, &graph);
            drop(graph);
            done.lower = lowering.elapsed();
            done.clif = goal.clif.then(|| lowered.to_string());
            let generating = Instant::now();
            done.code = goal
                .code
                .then(|| self.backend.generate_in(workspace, module, lowered))
                .transpose()?;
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
