//! `tare run`.

use super::diagnostics::{report, warn_of_debug_info};
use super::entry::entry;
use super::input::Input;
use super::output::{TimedOut, check_outputs, print, warn};
use super::profile::{ProfileArgs, Profiling};
use super::run_args::ConfigArgs;
use crate::{Compiler, Registry};
use anyhow::{Result, bail};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use tare_jit::{EngineError, Session, Tier};
use tare_runtime::{Stop, exit_code};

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
    /// Use the adaptive tier, and write what it counted as a profile for --profile-use
    #[arg(long, value_name = "FILE")]
    feedback_out: Option<PathBuf>,
    #[command(flatten)]
    options: ConfigArgs,
    #[command(flatten)]
    profile: ProfileArgs,
}

pub fn run(command: &RunCommand, registry: &Registry) -> Result<ExitCode> {
    let RunCommand { file, args, feedback_out, options, profile } = command;
    let ConfigArgs { run, compiler: compiler_args } = options;
    check_outputs(
        profile.outputs().chain(&compiler_args.log_compilation).chain(feedback_out),
        options.inputs().chain([file]),
    )?;
    if profile.counts() {
        super::profile::enter_valgrind()?;
    }
    let mut config = options.config(registry, args)?;
    let source = Input::read(file)?.load()?;
    profile.prepare(&mut config, &source.0.module)?;
    if !run.link.is_empty() && source.0.module.has_bytecode() {
        warn(format_args!(
            "`--link` leaves the sandbox: {} can call native code, which can do all that you can",
            source.0.module.name
        ));
    }
    // These ask about optimized code, though the configuration may not show it.
    let inspects_optimized_code =
        profile.is_on() || compiler_args.inline.is_some() || !compiler_args.inline_limit.is_empty();
    // Instruction counts are taken with eager compilation, so that they leave out the compiler, and
    // with one thread, since Valgrind runs only one at a time.
    config.jobs = if profile.counts() { 1 } else { config.jobs };
    let tier =
        run.tier()
            .or(feedback_out.as_ref().map(|_| Tier::Adaptive))
            .or(profile.counts().then_some(Tier::Eager))
            .or(inspects_optimized_code
                .then(|| config.quickest_tier(&source.0.module).min(Tier::Lazy)));
    let (compiler, mut watchdog) = (Compiler { config, tier, ..Compiler::default() }, None);

    let session = compiler.session(&source, |engine| {
        let started = run.timeout.map(|timeout| timeout.start(engine.store().interrupter()));
        watchdog = started.transpose().map_err(EngineError::Refused)?;
        Ok(())
    });
    let outcome = session.map_err(anyhow::Error::from).and_then(|mut session| {
        if feedback_out.is_some() && session.engine.feedback(session.id).is_none() {
    bail!("{}: there is no feedback to write: only the adaptive tier's baseline code counts, for WebAssembly without a profile or a counting profiler. `--prof branches` works on any run", source.0.module.name);
}
let entry = entry(run.invoke.as_deref(), &source.0.module, args)?;
        entry.iter().try_for_each(|&(function, _)| session.prepare_call(function))?;
        // The compiler reports once it is done, which only in the eager tier is before the program starts.
        let report_if = |is_eager, session: &Session| match (session.compiler().config().tier
            == Tier::Eager)
            == is_eager
        {
            true => report(compiler_args, session.compiler().driver(), session.compilation()),
            false => Ok(()),
        };
        report_if(true, &session)?;
        let mut profiling = profile.start(&session)?;
        let outcome = session.start(entry.as_ref().map(|entry| entry.0)).and_then(|()| {
            entry.map_or(Ok(Vec::new()), |(function, args)| session.call(function, &args))
        });
        profiling.iter_mut().for_each(Profiling::stop_counting);
        let outcome = report_if(false, &session).and(outcome.map_err(anyhow::Error::from));
        drop(watchdog.take());
if let Some((path, feedback)) = feedback_out.as_ref().zip(feedback_out.as_ref().and_then(|_| session.engine.feedback(session.id))) {
    super::branches::write(path, &feedback)?;
}
        match profiling {
            Some(profiling) => profiling.finish(&session, outcome),
            None => outcome,
        }
    });
    warn_of_debug_info(&source.0.module);
    let results = outcome.map_err(|error| match (error.downcast_ref(), run.time_limit()) {
        (Some(EngineError::Stopped(Stop::Interrupted)), Some(limit)) => TimedOut(limit).into(),
        _ => error,
    })?;
    if run.invoke.is_none() {
        let status = results.first().and_then(|status| status.as_i32()).unwrap_or(0);
        return Ok(exit_code(status as u32).into());
    }
    print(results.iter().map(|result| format!("{result}\n")).collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}
