//! `tare run`.

use super::diagnostics::{report, warn_of_debug_info};
use super::entry::entry;
use super::input::Input;
use super::output::{TimedOut, check_outputs, note, print, warn};
use super::profile::{ProfileArgs, Profiling};
use super::run_args::ConfigArgs;
use crate::{Compiler, Registry, Source};
use anyhow::{Result, bail};
use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use tare_jit::{EngineError, Mode, Session, Tier, TierUp};
use tare_runtime::sys::process_time;
use tare_runtime::{Stop, Value, exit_code};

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
    let start = process_time();
    // A profile needs the names when the run is over, by when the file may have been built again.
    let source = match file.is_file() && !profile.is_given() && feedback_out.is_none() {
        true => Source::from_file(file)?,
        false => Input::read(file)?.load()?,
    };
    let loading = process_time() - start;

    profile.prepare(&mut config, &source.0.module)?;
    if !run.link.is_empty() && source.0.module.has_bytecode() {
        warn(format_args!(
            "`--link` leaves the sandbox: {} can call native code, which can do all that you can",
            source.0.module.name
        ));
    }
    // Valgrind runs one thread at a time, in an order that varies.
    if profile.counts() {
        (config.jobs, config.records) = (1, true);
        config.tier_up = run.tier_up.unwrap_or(TierUp::Repeatable);
    }
    config.run.wasi.has_virtual_clock =
        config.tier_up == TierUp::Repeatable && run.tier() != Some(Tier::Eager);
    let tier = run.tier().or(feedback_out.as_ref().map(|_| Tier::Adaptive));
    let (compiler, mut watchdog) = (Compiler { config, tier, ..Compiler::default() }, None);

    let session = compiler.session(&source, |engine| {
        let started = run.timeout.map(|timeout| timeout.start(engine.store().interrupter()));
        watchdog = started.transpose().map_err(EngineError::Refused)?;
        Ok(())
    });
    let outcome = session.map_err(anyhow::Error::from);
    // The process is about to end, which frees a large program sooner than taking it apart.
    let outcome = outcome
        .map(ManuallyDrop::new)
        .and_then(|mut session| command.execute(&mut session, loading, || drop(watchdog.take())));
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

impl RunCommand {
    /// Runs the program with its profilers, and reports. `ended` is called before the reports are made.
    fn execute(
        &self,
        session: &mut Session,
        loading: Duration,
        ended: impl FnOnce(),
    ) -> Result<Vec<Value>> {
        let (ConfigArgs { run, compiler: compiler_args }, module) =
            (&self.options, session.instance().module().clone());
        if self.feedback_out.is_some() && session.engine.feedback(session.id).is_none() {
            let cause = session.compiler().config().target.why_no_baseline().unwrap_or(NO_FEEDBACK);
            bail!(
                "{}: there is no feedback to write: {cause}. `--prof branches` works on any run",
                module.name
            );
        }
        let config = session.compiler().config();
        if config.options.probes.branches
            && config.tier == Tier::Adaptive
            && config.mode == Mode::Jit
        {
            note(
                "Baseline code cannot take branch probes, so this run optimizes each function at its first call.",
            );
        }
        // The compiler reports once it is done, which only in the eager tier is before the program starts.
        let is_eager = config.tier == Tier::Eager || config.mode == Mode::Interp;
        let entry = entry(run.invoke.as_deref(), &module, &self.args)?;
        entry.iter().try_for_each(|&(function, _)| session.prepare_call(function))?;
        let report_if = |is_due: bool, session: &Session| match is_due {
            true => report(compiler_args, session.compiler(), session.compilation(), Some(loading)),
            false => Ok(()),
        };
        report_if(is_eager, session)?;
        let mut profiling = self.profile.start(session)?;
        let outcome = session.start(entry.as_ref().map(|entry| entry.0)).and_then(|()| {
            entry.map_or(Ok(Vec::new()), |(function, args)| session.call(function, &args))
        });
        profiling.iter_mut().for_each(Profiling::stop_counting);
        ended();
        let outcome = report_if(!is_eager, session).and(outcome.map_err(anyhow::Error::from));
        if let Some(path) = &self.feedback_out {
            super::branches::write(path, &session.engine.feedback(session.id).unwrap_or_default())?;
        }
        match profiling {
            Some(profiling) => profiling.finish(session, outcome),
            None => outcome,
        }
    }
}

const NO_FEEDBACK: &str = "only the adaptive tier's baseline code counts, for WebAssembly without a profile or branch probes";
