//! One function's whole way through the compiler, kept to be looked at.

use crate::{Code, CompileError, Compiler};
use std::ops::Range;
use std::time::{Duration, Instant};
use tare_ir::{FuncId, Graph};
use tare_passes::{Observer, PassTimes, Remark, Remarks, Step};

/// A function after each step, and the code made from it. Nothing is compacted, so a node keeps its
/// id from stage to stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capture {
    /// The front end, then each step that ran. The last graph is scheduled.
    pub stages: Vec<Stage>,
    /// Cranelift's IR. Its source locations index the last graph's positions.
    pub clif: String,
    /// The machine code.
    pub code: Code,
    /// The time for lowering and Cranelift.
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

impl Compiler {
    /// Compiles a defined function with the steps before index `stop_before`, and the schedule.
    pub fn capture(&self, function: FuncId, stop_before: usize) -> Result<Capture, CompileError> {
        let (context, start) = (self.context(), Instant::now());
        let mut graph = context.build(function);
        let time = start.elapsed();
        let built = Stage { label: "frontend".into(), graph: graph.clone(), time, remarks: vec![] };
        let mut recorder = Recorder { stages: vec![built], times: PassTimes::default(), said: 0 };
        let mut remarks = Remarks::of(&["all".into()]);
        let mut run = |graph: &mut Graph, steps: Range<usize>| {
            context.run_steps(graph, steps, &mut remarks, &mut recorder)
        };
        run(&mut graph, 0..stop_before)?;
        if !graph.is_scheduled() {
            let steps = context.pipeline().steps().len();
            run(&mut graph, steps - 1..steps)?;
        }

        let start = Instant::now();
        let lowered = self.backend().lower(context.module(), &self.placement, &graph);
        let lowering = start.elapsed();
        let (clif, start) = (lowered.to_string(), Instant::now());
        let code = self.backend().generate(context.module(), lowered)?;
        Ok(Capture { stages: recorder.stages, clif, code, backend: lowering + start.elapsed() })
    }
}

struct Recorder {
    stages: Vec<Stage>,
    times: PassTimes,
    /// How many remarks there were before the running step.
    said: usize,
}

impl Observer for Recorder {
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
