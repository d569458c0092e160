//! Compiling many functions, several at a time, and what they call.

use super::backend::Workspace;
use super::queue::Queue;
use crate::{Compilation, CompileError, Goal, Mode, ModuleCompiler};
use std::time::Instant;
use tare_ir::FuncId;
use tare_ir::module::FunctionKind;

/// A function this large is rarely inlined and takes long, so it starts before a caller asks for it.
const LARGE: u32 = 4000;
/// Cranelift recurses in places.
const WORKER_STACK: usize = 32 << 20;

impl ModuleCompiler {
    /// The threads worth using. One takes longer to start than a few small functions to compile.
    pub fn jobs(&self) -> usize {
        let functions = &self.driver().module().functions;
        let useful = functions.len().min(
            1 + functions.values().map(|function| function.size as usize).sum::<usize>() / 200,
        );
        let allowed = (self.config().jobs > 0).then_some(self.config().jobs);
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
        let functions = &self.driver().module().functions;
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
            (self.driver().module().functions.iter(), &self.driver().options().control);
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
        let is_jit = self.config().mode == Mode::Jit;
        let goal = Goal { graph: !is_jit, code: is_jit, ..Goal::default() };
        self.compile_all(roots, is_done, goal, &|_| ())
    }

    /// Compiles just `functions`, which are defined and in the module's order. `finished` hears of each.
    pub fn inspect(
        &self,
        functions: &[FuncId],
        goal: Goal,
        finished: &(dyn Fn(FuncId) + Sync),
    ) -> Result<Compilation, CompileError> {
        let is_other = |function| functions.binary_search(&function).is_err();
        self.compile_all(functions, &is_other, goal, finished)
    }

    fn compile_all(
        &self,
        roots: &[FuncId],
        is_done: &(dyn Fn(FuncId) -> bool + Sync),
        goal: Goal,
        finished: &(dyn Fn(FuncId) + Sync),
    ) -> Result<Compilation, CompileError> {
        let (start, module) = (Instant::now(), self.driver().module());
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
            let (mut workspace, mut results) = (Workspace::default(), Vec::new());
            while let Some((function, _claim)) = queue.take() {
                results.push((
                    function,
                    self.compile(&mut workspace, function.into(), goal, &mut (), &found),
                ));
                finished(function);
            }
            results
        };
        let mut results = std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.jobs())
                .filter_map(|_| ModuleCompiler::worker().spawn_scoped(scope, work).ok())
                .collect();
            let mut results = work();
            results.extend(others.into_iter().flat_map(|other| {
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }));
            results
        });
        results.sort_unstable_by_key(|&(function, _)| function);
        let functions = results.into_iter().map(|(_, result)| result).collect::<Result<_, _>>()?;
        Ok(Compilation { functions, elapsed: start.elapsed(), ..Compilation::default() })
    }
}
