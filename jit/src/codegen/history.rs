//! One function's whole way through the compiler, kept to be looked at.

use crate::{Code, CompileError, CompileTask, Goal, Listings, MachineStage, ModuleCompiler};
use std::time::Duration;
use tare_ir::Graph;
use tare_passes::{Observer, PassTimes, Remark, Remarks, Step};

/// A function after each step, and the code made from it. Nothing is compacted, so a node keeps its
/// id from stage to stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct History {
    /// What was compiled.
    pub task: CompileTask,

    /// The front end, then each step that ran. The last graph is scheduled.
    pub stages: Vec<Stage>,
    /// Cranelift's IR. Its source locations index the last graph's positions.
    pub clif: String,
    /// The machine code.
    pub code: Code,
    /// The machine IR after each pass of the direct back end, if that made the code.
    pub machine: Vec<MachineStage>,
    /// The time for lowering and the back end.
    pub backend: Duration,
}

/// What one step left.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stage {
    /// The step's label, or `frontend`.
    pub label: String,
    /// The graph after it.
    pub graph: Graph,
    /// The time of this one run, with remarks on, and without the preparing of callees.
    pub time: Duration,
    /// What it said.
    pub remarks: Vec<Remark>,
}

impl ModuleCompiler {
    /// [Replays](Self::replay) the tasks that are `wanted`, with the steps before index `stop_before`
    /// and the schedule. A history is large, so each is handed to `take` as soon as it is made.
    pub fn histories(
        &self,
        tasks: &[CompileTask],
        wanted: impl Fn(&CompileTask) -> bool,
        stop_before: usize,
        mut take: impl FnMut(History),
    ) -> Result<(), CompileError> {
        let stop_before = Some(stop_before);
        let listings = Listings::All;
        let goal =
            Goal { stop_before, remarks: true, graph: false, clif: true, code: true, listings };
        self.replay_each(tasks, wanted, |task| {
            let mut recorder = Recorder::default();
            let done = self.replay_one(task, goal, &mut recorder)?;
            recorder.stages[0].time = done.frontend;
            let (clif, code) = done.clif.zip(done.code).expect("the goal asks for both");
            let (task, stages, machine) = (task.clone(), recorder.stages, done.machine);
            let backend = done.lower + done.cranelift + machine.iter().map(|it| it.time).sum();
            take(History { task, stages, clif, code, machine, backend });
            Ok(())
        })
    }
}

#[derive(Default)]
struct Recorder {
    stages: Vec<Stage>,
    times: PassTimes,
    /// How many remarks there were before the running step.
    said: usize,
}

impl Observer for Recorder {
    fn built(&mut self, graph: &Graph) {
        let (label, time) = ("frontend".into(), Duration::ZERO);
        self.stages.push(Stage { label, graph: graph.clone(), time, remarks: vec![] });
    }

    fn before(&mut self, step: &Step, graph: &Graph, remarks: &Remarks) {
        (self.said, self.times) = (remarks.made().len(), PassTimes::default());
        self.times.before(step, graph, remarks);
    }

    fn after(&mut self, step: &Step, graph: &Graph, remarks: &Remarks) {
        self.times.after(step, graph, remarks);
        self.stages.push(Stage {
            label: step.label().into(),
            graph: graph.clone(),
            time: self.times.step(step.label()),
            remarks: remarks.made()[self.said..].iter().map(|(_, remark)| remark.clone()).collect(),
        });
    }
}
