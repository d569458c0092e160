//! Tells whether an option changes a program's code, by compiling again what one run compiled. That spares
//! a trial, and unlike a trial's cost it is exact.

use crate::{Error, RunBench, Variant};
use tare_jit::{Code, Goal, ModuleCompiler, Recording, TierUp};

/// The compiles of one run, and the code that they gave.
pub struct Replay {
    program: RunBench,
    recording: Recording,
    code: Vec<Option<Code>>,
}

impl Replay {
    /// Runs the program once.
    pub fn record(program: &RunBench, mut variant: Variant) -> Result<Replay, Error> {
        variant.config.tier_up = TierUp::Repeatable;
        let recording = program.rehearse(&variant)?.0.recording();
        let compiler = variant.compiler(&program.subject)?;
        let code = compile(&compiler, &recording).collect();
        Ok(Replay { program: program.clone(), recording, code })
    }

    /// Whether any of the compiles gives other code under `variant`.
    pub fn differs_under(&self, variant: &Variant) -> Result<bool, Error> {
        let compiler = variant.compiler(&self.program.subject)?;
        Ok(compile(&compiler, &self.recording).zip(&self.code).any(|(new, old)| new != *old))
    }
}

/// A compile that fails gives no code. A trial then reports that.
fn compile(compiler: &ModuleCompiler, recording: &Recording) -> impl Iterator<Item = Option<Code>> {
    let goal = Goal { code: true, ..Goal::default() };
    recording.tasks.iter().map(move |task| compiler.replay_one(task, goal, &mut ()).ok()?.code)
}
