//! Records the compiles of a run, so that they can be done again without it, as with HotSpot's replay
//! files.
//!
//! A compile depends only on the module, the options, its [`CompileTask`], and the callees that earlier
//! compiles prepared for inlining. So replaying a run's tasks in order gives the same graphs and code.

use super::backend::Workspace;
use super::compiler::Unit;
use crate::{Compilation, CompileError, CompiledFunction, Form, Goal, ModuleCompiler};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tare_ir::module::{FunctionKind, LoopId};
use tare_ir::{FuncId, Graph, Module, Op, Pos, TrapKind};
use tare_passes::branches::FunctionProfile;
use tare_passes::{Driver, Observer};

/// What one run compiled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    baseline: Vec<u32>,
    /// The optimizing compiles, in the order that they began.
    pub tasks: Vec<CompileTask>,
}

/// One optimizing compile: what to compile, and the feedback that it reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompileTask {
    function: u32,
    /// For on-stack replacement (OSR), the loop to start at, and the loops that had not run.
    osr: Option<(u32, Vec<u32>)>,
    version: u8,
    /// The counts of each function that the compile asked about, as they were then.
    pub(super) feedback: Option<BTreeMap<u32, FunctionProfile>>,
}

impl Recording {
    /// The compiles of a run whose configuration [`records`](crate::Config::records).
    pub fn of(module: &Module, compilation: &Compilation) -> Recording {
        let is_defined = |done: &&CompiledFunction| {
            module.functions[done.function].kind == FunctionKind::Defined
        };
        let mut all: Vec<_> = compilation.functions.iter().filter(is_defined).collect();
        all.sort_by_key(|done| done.started);
        let baseline = all.iter().filter(|done| done.form == Form::Baseline);
        Recording {
            baseline: baseline.map(|done| done.function.as_u32()).collect(),
            tasks: all.iter().filter_map(|done| done.task.as_deref().cloned()).collect(),
        }
    }

    /// The functions that got baseline code.
    pub fn baseline(&self) -> impl Iterator<Item = FuncId> {
        self.baseline.iter().map(|&index| FuncId::from_u32(index))
    }
}

impl From<FuncId> for CompileTask {
    /// The whole function, without feedback.
    fn from(function: FuncId) -> CompileTask {
        CompileTask::new(function.into(), &[])
    }
}

impl CompileTask {
    pub(super) fn new(unit: Unit, unseen_loops: &[LoopId]) -> CompileTask {
        let osr = unit.osr.map(|at| (at.0, unseen_loops.iter().map(|id| id.0).collect()));
        CompileTask { function: unit.function.as_u32(), osr, version: unit.version, feedback: None }
    }

    /// The function that is compiled.
    pub fn function(&self) -> FuncId {
        FuncId::from_u32(self.function)
    }

    /// Whether it has feedback. Such a compile may use callees that an earlier one prepared.
    pub fn has_feedback(&self) -> bool {
        self.feedback.is_some()
    }

    /// Whether it makes an entry for on-stack replacement, which takes over a running call.
    pub fn is_osr(&self) -> bool {
        self.osr.is_some()
    }

    /// The function's name, and what tells this compile from its others: `f (recompile 1)`.
    pub fn name(&self, module: &Module) -> String {
        let name = &*module.functions[self.function()].name;
        match (&self.osr, self.version) {
            (Some((at, _)), _) => format!("{name} (OSR at operator {at})"),
            (None, 0) => name.clone(),
            (None, version) => format!("{name} (recompile {version})"),
        }
    }

    /// A call that has been taken over at a loop cannot change code again, so its misses are no news.
    pub(super) fn reports_misses(&self) -> bool {
        self.osr.is_none() && self.version < Unit::LAST_VERSION
    }

    /// The first stage of the compile: its new graph. A function whose body is absent traps.
    pub fn build(&self, driver: &Driver) -> Graph {
        let (module, function) = (driver.module(), self.function());
        if let Some((at, unseen)) = &self.osr {
            let unseen: Vec<_> = unseen.iter().copied().map(LoopId).collect();
            return driver.build_osr(function, LoopId(*at), &unseen);
        } else if module.functions[function].kind == FunctionKind::Defined {
            return driver.build(function);
        }
        let mut absent = Graph::new(function, module.signature(function).params());
        absent.terminate(Graph::ENTRY, Op::Trap(TrapKind::MissingBody), &[], &[], Pos::default());
        absent
    }
}

impl ModuleCompiler {
    /// The pass manager for a recorded task, which gives the passes that task's feedback.
    pub fn driver_for(&self, task: &CompileTask) -> Driver {
        let Some(feedback) = task.feedback.clone() else { return self.driver().clone() };
        let counts = move |function: FuncId| feedback.get(&function.as_u32()).cloned();
        self.driver().with_live_feedback(counts, task.reports_misses())
    }

    /// Takes the tasks that are `wanted` to `goal`, in order.
    pub fn replay(
        &self,
        tasks: &[CompileTask],
        wanted: impl Fn(&CompileTask) -> bool,
        goal: Goal,
    ) -> Result<Vec<CompiledFunction>, CompileError> {
        let mut all = Vec::new();
        self.replay_each(tasks, wanted, |task| {
            self.replay_one(task, goal, &mut ()).map(|done| all.push(done))
        })?;
        Ok(all)
    }

    /// Does `work` on each task that is `wanted`. The passes run on the other tasks too, if
    /// later ones may depend on them.
    pub(super) fn replay_each(
        &self,
        tasks: &[CompileTask],
        wanted: impl Fn(&CompileTask) -> bool,
        mut work: impl FnMut(&CompileTask) -> Result<(), CompileError>,
    ) -> Result<(), CompileError> {
        self.driver().forget_recent_callees();
        let last = tasks.iter().rposition(&wanted);
        for (index, task) in tasks.iter().enumerate() {
            if wanted(task) {
                work(task)?;
            }
            // `work` may have stopped before the last round of inlining.
            if task.has_feedback() && Some(index) < last {
                self.replay_one(task, Goal::default(), &mut ())?;
            }
        }
        Ok(())
    }

    /// Takes one task to `goal`. If it has feedback, all earlier tasks must have been replayed.
    pub fn replay_one(
        &self,
        task: &CompileTask,
        goal: Goal,
        observer: &mut dyn Observer,
    ) -> Result<CompiledFunction, CompileError> {
        let (workspace, driver) = (&mut Workspace::default(), self.driver_for(task));
        let done = self.guarded(task.function(), || {
            self.run_stages(workspace, (&driver, task), goal, observer, &|_| ())
        })?;
        Ok(CompiledFunction { task: Some(Box::new(task.clone())), ..done })
    }
}
