//! `--run`, with which a command is about the compiles of one run instead of the whole module.

use super::entry::entry;
use super::fixture_args::FixtureArgs;
use super::output::warn;
use super::progress::Progress;
use super::run_args::RunArgs;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use tare_bench::{Launch, RunBench, Subject, Variant};
use tare_jit::{Config, Session, TierUp};

#[derive(clap::Args)]
#[command(
    mut_group("RunArgs", |options| options.requires("run")),
    mut_group("FixtureArgs", |options| options.requires("run"))
)]
pub struct RehearsalArgs {
    /// Run the program once with ARGS, and take only what that run compiled, with its feedback
    #[arg(long)]
    pub run: bool,
    /// With --run, go on even if the program fails
    #[arg(long, requires = "run")]
    ignore_failure: bool,
    #[command(flatten)]
    pub options: RunArgs,
    #[command(flatten)]
    pub fixture: FixtureArgs,
}

impl RehearsalArgs {
    /// Makes `config` that of a repeatable run in the tier of `tare run`, unless the options say otherwise.
    pub fn apply(&self, config: &mut Config, subject: &Subject, args: &[OsString]) -> Result<()> {
        (config.tier, config.tier_up) = (config.default_tier(subject.module()), TierUp::Repeatable);
        self.options.apply(config, args)
    }

    /// The files that the run reads through these options.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.options.preload.iter().map(|(_, path)| path).chain(&self.fixture.stdin)
    }

    /// The run that the options describe.
    pub fn program(&self, subject: &Subject, args: &[OsString]) -> Result<RunBench> {
        let (invoke, timeout) = (self.options.invoke.as_deref(), self.options.timeout);
        let launch = Launch { seed: 0, timeout, fixture: self.fixture.fixture(&self.options) };
        let mut program =
            RunBench::new(subject.clone(), entry(invoke, subject.module(), args)?, launch);
        (program.returns_status, program.ignores_failure) = (invoke.is_none(), self.ignore_failure);
        Ok(program)
    }
}

/// Runs the program once, with its output captured, and gives the session that it ran in.
pub fn rehearse(program: &RunBench, variant: &Variant) -> Result<Session> {
    let progress = Progress::new("running the program");
    let (session, warnings) = program.rehearse(variant)?;
    drop(progress);
    warnings.into_iter().for_each(warn);
    Ok(session)
}
