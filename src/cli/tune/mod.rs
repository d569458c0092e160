//! `tare tune`. Each run of a trial is this binary again, with the trial's options and `--trial`.

mod lab;
mod outcome;
mod saved;
mod workload;

use super::compiler_args::one_of;
use super::config_file::Flag;
use super::fixture_args::FixtureArgs;
use super::output::{Usage, check_outputs, deliver, note};
use super::run_args::ConfigArgs;
use crate::Registry;
use anyhow::{Context, Result, bail};
use lab::Processes;
use outcome::Outcome;
use saved::Saved;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use tare_bench::INSTRUCTIONS;
use tare_bench::tune::{Aim, Confirmation, JUDGING_PAIRS, Lab, Meter, Search, State, confirm};
use tare_runtime::sys::{Callgrind, Postponement};
use workload::Workload;

const AIMS: &[(&str, Aim)] =
    &[("whole", Aim::Whole), ("run", Aim::Run), ("compile", Aim::Compile), ("size", Aim::Size)];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare tune app.wasm input.txt --dir . --check other.txt -o tuned.toml
  tare tune app.wasm 10 --prof instructions --budget 600 --page trials.html
  tare tune a.wasm 10 --also 'b.wasm 10' --check-also 'c.wasm 10'
  tare run app.wasm input.txt --dir . --config tuned.toml

The search starts from the options that are given. Exit status: 1 if a trial changed what a program does.")]
pub struct TuneCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    file: PathBuf,
    /// The program's arguments; those that start with `-` go after `--`
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    /// The file for --config. The search keeps its state beside it, and goes on from there next time
    #[arg(short, long, value_name = "FILE", default_value = "tuned.toml")]
    output: PathBuf,
    /// Tune on this program and these arguments too
    #[arg(long, value_name = "'FILE ARGS'")]
    also: Vec<String>,
    /// Confirm the winner with these arguments, which the search never sees
    #[arg(long, value_name = "'ARGS'", allow_hyphen_values = true)]
    check: Vec<String>,
    /// The same with another program
    #[arg(long, value_name = "'FILE ARGS'")]
    check_also: Vec<String>,
    /// About the time to take, confirming included
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    budget: u32,
    /// What to make small: the whole run; the run without compiling; compiling; or the optimized code
    #[arg(long = "for", value_name = "AIM", default_value = "whole", value_parser = one_of(AIMS))]
    aim: Aim,
    /// Steer by instructions, counted under Valgrind, instead of by the clock
    #[arg(long, value_name = "NAME", value_parser = [INSTRUCTIONS])]
    prof: Option<String>,
    /// Write a web page that plots each trial's compile against its run
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
    /// Measure even in a debug build
    #[arg(long)]
    allow_debug: bool,
    /// Only measure one run, and write the measurement to this file
    #[arg(long, hide = true)]
    trial: Option<PathBuf>,
    #[command(flatten)]
    options: ConfigArgs,
    #[command(flatten)]
    fixture: FixtureArgs,
}

/// `given` are the command's flags, with those of its `--config`.
pub fn run(command: &TuneCommand, given: Vec<Flag>, registry: &Registry) -> Result<ExitCode> {
    if let Some(path) = &command.trial {
        return workload::trial(command, path, registry).map(|()| ExitCode::SUCCESS);
    }
    command.check_usage(registry)?;
    let workload = Workload::new(command, given, registry)?;
    let saved = Saved::beside(&command.output, &workload)?;
    let files = workload.inputs.iter().map(|input| &input.file);
    check_outputs(
        [&command.output, &saved.path].into_iter().chain(&command.page),
        command.options.inputs().chain(files).chain(&command.fixture.stdin),
    )?;
    let earlier = saved.read()?;
    let written =
        earlier.as_ref().filter(|_| command.output.exists()).map(|(state, _)| state.best.clone());
    let (mut state, faults) =
        earlier.unwrap_or_else(|| (State::starting_from(workload.start.clone()), Vec::new()));

    // After Ctrl-C, the best setting so far is still written.
    let _postponement = Postponement::new().context("cannot watch for signals")?;
    let mut lab = Processes::new(&workload, &saved, faults)?;
    let found = tune(&mut lab, &workload, &mut state);
    let (faults, elapsed) = lab.finish();
    let outcome = match found {
        Ok((gains, confirmation)) => {
            Outcome { gains, confirmation: Some(confirmation), state, faults, elapsed }
        }
        // The earlier run's file has a verdict, and this one has found nothing better.
        Err(_) if Postponement::is_signalled() && written.as_ref() == Some(&state.best) => {
            note(format_args!(
                "The search was interrupted, and {} stays as it was.",
                command.output.display()
            ));
            return Ok(ExitCode::FAILURE);
        }
        Err(_) if Postponement::is_signalled() && !state.trials.is_empty() => {
            Outcome { gains: Vec::new(), confirmation: None, state, faults, elapsed }
        }
        Err(error) => {
            faults.iter().for_each(|(_, report)| note(report));
            return Err(error);
        }
    };
    saved.write(&outcome.state, &outcome.faults)?;
    deliver(Some(&command.output), outcome.file(&workload))?;
    command.page.iter().try_for_each(|path| deliver(Some(path), outcome.page(&workload)))?;
    super::output::show(&outcome.report(&workload))?;
    Ok(ExitCode::from(u8::from(!outcome.faults.is_empty())))
}

/// Searches, takes back what buys nothing, and confirms the rest. Gives each line's gain, and the verdict.
fn tune(
    lab: &mut Processes,
    workload: &Workload,
    state: &mut State,
) -> Result<(Vec<(String, f64)>, Confirmation)> {
    let (command, groups) = (workload.command, workload.groups());
    // Two runs of the start show that each program's output repeats, and how long confirming will take.
    lab.observe(state, "running the start")?;
    for &group in &groups {
        lab.run(&[&workload.start; 2], group, Meter::Clock)?;
    }
    let timing = if command.aim == Aim::Size {
        Duration::ZERO
    } else {
        lab.elapsed() * JUDGING_PAIRS as u32
    };
    let counting = if command.prof.is_some() {
        lab.elapsed() * lab::COUNTING_SLOWDOWN / 2
    } else {
        Duration::ZERO
    };

    let timed_against = command.prof.is_some().then_some(&workload.start);
    let mut search = Search { lab, meter: command.meter(), timed_against, state };
    search.improve(&workload.knobs()?, command.budget(), timing + counting)?;
    let gains = search.take_back()?;
    if state.best == workload.start {
        return Ok((
            gains,
            Confirmation { findings: Vec::new(), doubt: Some("no change gained".into()) },
        ));
    }
    lab.observe(state, "confirming")?;
    let meters = if command.aim == Aim::Size {
        &[Meter::Exact][..]
    } else {
        &[command.meter(), Meter::Clock]
    };
    Ok((gains, confirm(lab, &workload.start, state, &groups, meters)?))
}

impl TuneCommand {
    fn check_usage(&self, registry: &Registry) -> Result<()> {
        self.options.config(registry, &self.args)?;
        if self.output.metadata().is_ok_and(|file| !file.is_file()) {
            bail!(Usage(format!(
                "cannot write {}: it must be a plain file, since the state is kept beside it",
                self.output.display()
            )));
        }
        if self.options.run.engine == Some(tare_jit::Mode::Interp) {
            bail!(Usage("`tune` is for machine code; leave out `--engine interp`".into()));
        }
        if self.prof.is_some() && self.aim == Aim::Size {
            bail!(Usage(
                "the size of code is exact already; leave out `--prof instructions`".into()
            ));
        }
        if self.prof.is_some() && self.options.run.tier_up == Some(tare_jit::TierUp::Background) {
            bail!(Usage(
                "counts do not repeat with background threads; leave out `--tier-up background`"
                    .into()
            ));
        }
        self.prof
            .iter()
            .try_for_each(|_| Callgrind::version().map(drop))
            .map_err(anyhow::Error::msg)?;
        if cfg!(debug_assertions) && !self.allow_debug {
            bail!(
                "this is a debug build, whose times say little; build with --release, or pass --allow-debug"
            );
        }
        Ok(())
    }

    fn meter(&self) -> Meter {
        if self.prof.is_some() || self.aim == Aim::Size { Meter::Exact } else { Meter::Clock }
    }

    fn aim_name(&self) -> &'static str {
        AIMS.iter().find(|(_, aim)| *aim == self.aim).expect("it was parsed from there").0
    }

    fn budget(&self) -> Duration {
        Duration::from_secs(self.budget.into())
    }
}
