//! The record of compiling.

use crate::{Code, CompileError, CompileTask};
use std::ops::Range;
use std::time::{Duration, Instant};
use tare_ir::{FuncId, Graph, Pos};
use tare_passes::{MachinePass, PassTimes, Remarks};

/// One function's compile. All times but `started` are the compiling thread's CPU time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompiledFunction {
    /// The function.
    pub function: FuncId,
    /// Its machine code. An engine takes this to install it, unless a `print` command asks for it.
    pub code: Option<Code>,
    /// Its graph, if the [`Goal`](crate::Goal) or the interpreter asks for it.
    pub graph: Option<Graph>,
    /// Cranelift's IR, if the [`Goal`](crate::Goal) asks for it.
    pub clif: Option<String>,
    /// The size of its machine code.
    pub code_bytes: usize,
    /// The nodes in its scheduled graph; for baseline code, the module's estimate.
    pub nodes: usize,
    /// What the passes said.
    pub remarks: Remarks,
    /// The time of each step, if [`time_passes`](crate::Config::time_passes).
    pub passes: PassTimes,
    /// The time to build its graph.
    pub frontend: Duration,
    /// The time to lower that.
    pub lower: Duration,
    /// The time in Cranelift, if that made the code.
    pub cranelift: Duration,
    /// The passes of the direct back end, if steps are timed or the [`Goal`](crate::Goal) asks for listings.
    pub machine: Vec<MachineStage>,
    /// The time for all of it.
    pub total: Duration,
    /// When that began, after the module was loaded.
    pub started: Duration,
    /// Whether a spare thread did it, while the program went on.
    pub is_background: bool,
    /// Why.
    pub cause: Cause,
    /// Which of the function's codes it is.
    pub form: Form,
    /// What it was compiled from, if the configuration [`records`](crate::Config::records).
    pub task: Option<Box<CompileTask>>,
    /// Where its code is, once that is installed.
    pub addresses: Range<usize>,
    /// If it was optimized during the run, a hash of its code.
    pub code_hash: Option<u64>,
    /// What it calls directly, each with a guess at how likely that is.
    pub(crate) callees: Vec<(FuncId, f32)>,
}

impl CompiledFunction {
    /// The functions that its code calls directly.
    pub fn callees(&self) -> impl Iterator<Item = FuncId> {
        self.callees.iter().map(|&(callee, _)| callee)
    }

    pub(crate) fn without_code(&self) -> CompiledFunction {
        CompiledFunction { code: None, ..self.clone() }
    }
}

/// What one pass of the direct back end took, and left.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MachineStage {
    /// The pass.
    pub pass: MachinePass,
    /// Its time.
    pub time: Duration,
    /// The lines of the machine IR after it, if they were asked for, each with its position in the graph.
    pub listing: Vec<(String, Option<Pos>)>,
}

/// The codes that one function can have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Through the pipeline and a back end.
    #[default]
    Optimized,
    /// From the baseline compiler.
    Baseline,
    /// Optimized from a loop on, to take a running call over from baseline code.
    Osr,
}

/// Why a function was compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The eager tier compiles all that the program can reach.
    #[default]
    Eager,
    /// It was called, and had no code.
    Called,
    /// A spare thread expected this function to call it; without one, it is the module's giant.
    Ahead(Option<FuncId>),
    /// Its baseline code was running much.
    Hot,
    /// Its optimized code kept making calls that it did not expect.
    Stale,
}

/// The compiles of many functions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compilation {
    /// In the module's order, whichever thread finished first.
    pub functions: Vec<CompiledFunction>,
    /// Those that spare threads compiled, and that have not been needed.
    pub unused: Vec<CompiledFunction>,
    /// The failures of the optimizer on hot functions, which went on in the code that they had.
    pub failures: Vec<CompileError>,
    /// The wall-clock time that the program waited.
    pub elapsed: Duration,
    /// Each of those waits, in order, if a program ran.
    pub stalls: Vec<Stall>,
}

/// A time for which a program waited for code to be compiled and installed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stall {
    /// When it began.
    pub start: Instant,
    /// How long it took on the wall clock.
    pub time: Duration,
    /// What it was for. The eager tier's batch has no one function.
    pub code: Option<(FuncId, Form)>,
}

impl Compilation {
    /// The CPU time of all the compiles, on all threads, whether or not their code was needed.
    pub fn cpu_time(&self) -> Duration {
        self.functions.iter().chain(&self.unused).map(|function| function.total).sum()
    }

    /// The part of that in which spare threads compiled while the program went on.
    pub fn background_time(&self) -> Duration {
        self.functions
            .iter()
            .chain(&self.unused)
            .filter(|it| it.is_background)
            .map(|it| it.total)
            .sum()
    }

    /// The size of all the machine code.
    pub fn code_bytes(&self) -> usize {
        self.functions.iter().map(|function| function.code_bytes).sum()
    }
}
