//! `tare run`.

use super::compiler_args::{CompilerArgs, context};
use super::input::Input;
use super::output::{check_outputs, print};
use super::profile::ProfileArgs;
use super::run_args::RunArgs;
use super::watchdog::{TimedOut, Watchdog};
use crate::Registry;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use tare_ir::Module;
use tare_jit::{Engine, EngineError, Tier};
use tare_runtime::Stop;

/// With fewer nodes, optimizing all that runs takes only a few milliseconds.
const LARGE_MODULE: u64 = 2000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare run nbody 100000                         a sample, with an argument
  tare run app.wasm --dir . -- --verbose        a WASI command, with a folder and its own flag
  tare run lib.wat --invoke add 2 -3            one exported function
  tare run app.tare --inline never --print-inlining")]
pub struct RunCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    file: PathBuf,
    /// The program's arguments; those that start with `-` go after `--`
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    compiler: CompilerArgs,
}

pub fn run(command: &RunCommand, registry: &Registry) -> Result<ExitCode> {
    let RunCommand { file, args, run, profile, compiler } = command;
    check_outputs(
        profile.outputs().chain(&compiler.log_compilation),
        run.inputs().chain(compiler.inputs()).chain([file]),
    )?;
    let mut options = compiler.options(registry)?;
    let module = Input::read(file)?.load()?;
    profile.prepare(&mut options.probes, &module, run.engine == "interp")?;
    let mut settings = run.settings(compiler.settings());
    if run.tier().is_none() {
        settings.tier = default_tier(command, registry, &module);
    }
    let mut engine = Engine::new(&run.config(&module.name, args), &settings)?;
    let watchdog = run
        .timeout
        .map(|limit| Watchdog::start(limit, engine.store().interrupter().clone()))
        .transpose()?;
    let mut profiling = None;
    let mut execute = || -> Result<_> {
        run.preload(&mut engine, registry, &options)?;
        let context = context(module.clone(), registry, &options)?;
        let id = engine.load(context.clone())?;
        let entry = run.entry(&module, args)?;
        entry.iter().try_for_each(|&(function, _)| engine.prepare_call(id, function))?;
        // The compiler reports once it is done, which only in the eager tier is before the program starts.
        let report_if = |is_eager, engine: &Engine| match (settings.tier == Tier::Eager) == is_eager
        {
            true => super::diagnostics::report(compiler, &context, engine.compilation(id)),
            false => Ok(()),
        };
        report_if(true, &engine)?;
        profiling = profile.start(&engine, id)?;
        let outcome = engine.start_up(id, entry.as_ref().map(|entry| entry.0)).and_then(|()| {
            entry.map_or(Ok(Vec::new()), |(function, args)| engine.call(id, function, &args))
        });
        report_if(false, &engine)?;
        Ok(outcome?)
    };
    let outcome = execute();
    drop(watchdog);
    let outcome = match profiling {
        Some(profiling) => profiling.finish(&engine, outcome),
        None => outcome,
    };
    let results = outcome.map_err(|error| match (error.downcast_ref(), run.timeout) {
        (Some(EngineError::Stopped(Stop::Interrupted)), Some(limit)) => TimedOut(limit).into(),
        _ => error,
    })?;
    if run.invoke.is_none() {
        return Ok(results
            .first()
            .and_then(|status| status.as_i32())
            .map_or(ExitCode::SUCCESS, |status| ExitCode::from(status as u8)));
    }
    print(results.iter().map(|result| format!("{result}\n")).collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}

/// The tier that starts soonest and still answers all that the options ask.
fn default_tier(command: &RunCommand, registry: &Registry, module: &Module) -> Tier {
    let nodes: u64 = module.functions.values().map(|function| u64::from(function.size)).sum();
    if command.compiler.is_about_whole_program() {
        Tier::Eager
    } else if command.compiler.is_about_optimizer()
        || command.profile.is_on()
        || registry.has_own_passes
        || nodes < LARGE_MODULE
    {
        Tier::Lazy
    } else {
        Tier::Adaptive
    }
}
