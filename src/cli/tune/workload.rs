//! The programs that are tuned, and the options that stay as they were given.

use super::TuneCommand;
use crate::Registry;
use crate::cli::config_file::{self, Flag};
use crate::cli::entry::entry;
use crate::cli::fixture_args::FixtureArgs;
use crate::cli::input;
use crate::cli::output::{Usage, deliver};
use crate::cli::run_args::ConfigArgs;
use anyhow::{Result, bail};
use clap::Args;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tare_bench::tune::{Aim, Group, Knob, Setting, TUNED_OPTIONS, knobs};
use tare_bench::{Launch, RunBench, Subject, Variant};
use tare_jit::{Config, TierUp};
use tare_runtime::sys::{Callgrind, Timeout};

/// The options that only print or log, which a trial does without.
const DIAGNOSTICS: [&str; 5] =
    ["print-inlining", "print-compilation", "time-passes", "remarks", "log-compilation"];

pub struct Workload<'a> {
    pub command: &'a TuneCommand,
    registry: &'a Registry,
    pub inputs: Vec<Input>,
    /// The tuned options, as they were given.
    pub start: Setting,
    /// The other options that compile and run.
    pub fixed: Vec<Flag>,
    /// `--stdin` and `--prepare`.
    pub fixture: Vec<Flag>,
}

/// A program with its arguments.
pub struct Input {
    pub file: PathBuf,
    pub args: Vec<OsString>,
    pub group: Group,
    pub subject: Subject,
}

impl<'a> Workload<'a> {
    pub fn new(
        command: &'a TuneCommand,
        given: Vec<Flag>,
        registry: &'a Registry,
    ) -> Result<Workload<'a>> {
        let split = |line: &String| {
            let words = shlex::split(line)
                .ok_or_else(|| Usage(format!("`{line}` has a quote that is not closed")))?;
            Ok::<_, Usage>(Vec::from_iter(words.into_iter().map(OsString::from)))
        };
        let own = OsString::from(&command.file);
        let mut lines = vec![(Group::Tuned, [std::slice::from_ref(&own), &command.args].concat())];
        for (group, file, given) in [
            (Group::Tuned, None, &command.also),
            (Group::Checked, Some(&own), &command.check),
            (Group::Checked, None, &command.check_also),
        ] {
            for line in given {
                lines.push((group, file.cloned().into_iter().chain(split(line)?).collect()));
            }
        }
        let mut inputs = Vec::<Input>::new();
        for (group, words) in lines {
            let Some((file, args)) = words.split_first() else {
                bail!(Usage("`--also` and `--check-also` need a FILE".into()))
            };
            let subject = inputs
                .iter()
                .find(|input| input.file == *file)
                .map_or_else(|| load(file.as_ref()), |input| Ok(input.subject.clone()))?;
            entry(command.options.run.invoke.as_deref(), subject.module(), args)?;
            inputs.push(Input { file: file.into(), args: args.into(), group, subject });
        }

        let of = |parser: clap::Command| {
            let is_known =
                |flag: &&Flag| parser.get_arguments().any(|arg| arg.get_long() == Some(&flag.name));
            Vec::from_iter(given.iter().filter(is_known).cloned())
        };
        let (tuned, mut fixed): (Vec<_>, Vec<_>) = of(config_file::parser())
            .into_iter()
            .partition(|flag| TUNED_OPTIONS.contains(&&*flag.name));
        fixed.retain(|flag| flag.name != "config" && !DIAGNOSTICS.contains(&&*flag.name));
        let start = tuned
            .iter()
            .fold(Setting::default(), |start, flag| start.with(&flag.word().to_string_lossy()));
        let fixture = of(FixtureArgs::augment_args(clap::Command::new("")));
        Ok(Workload { command, registry, inputs, start, fixed, fixture })
    }

    pub fn groups(&self) -> Vec<Group> {
        [Group::Tuned, Group::Checked]
            .into_iter()
            .filter(|&group| self.of(group).next().is_some())
            .collect()
    }

    /// The inputs of a group, with their indices.
    pub fn of(&self, group: Group) -> impl Iterator<Item = (usize, &Input)> {
        self.inputs.iter().enumerate().filter(move |(_, input)| input.group == group)
    }

    pub fn knobs(&self) -> Result<Vec<Knob>> {
        let program = |(_, input): (usize, &Input)| {
            let config =
                input.subject.configure(&self.variant(input, &Setting::default())?.config)?;
            Ok((config, input.subject.module().clone()))
        };
        Ok(knobs(
            &self.of(Group::Tuned).map(program).collect::<Result<Vec<_>>>()?,
            self.command.aim,
        )?)
    }

    /// The options that compile and run under a setting.
    fn flags(&self, setting: &Setting) -> Vec<Flag> {
        self.fixed
            .iter()
            .cloned()
            .chain(setting.lines().into_iter().map(|line| Flag::of_word(line)))
            .collect()
    }

    /// The words after a command's name that run an input under a setting, with `more` among the options.
    pub fn words(&self, input: &Input, setting: &Setting, more: &[Flag]) -> Vec<OsString> {
        let flags = self.flags(setting).into_iter().chain(self.fixture.iter().chain(more).cloned());
        let operands =
            ["--".into(), input.file.clone().into()].into_iter().chain(input.args.iter().cloned());
        flags.map(|flag| flag.word()).chain(operands).collect()
    }

    pub fn variant(&self, input: &Input, setting: &Setting) -> Result<Variant> {
        configure(
            &config_file::parse(&self.flags(setting))?,
            &input.subject,
            &input.args,
            self.registry,
        )
        .map(Variant::new)
    }

    pub fn program(&self, input: &Input) -> Result<RunBench> {
        program(self.command, &input.subject, &input.args, self.command.options.run.timeout)
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.args
            .iter()
            .try_for_each(|arg| write!(f, " {}", crate::cli::relaunch::quote(arg.clone())))
    }
}

fn load(path: &Path) -> Result<Subject> {
    let input = input::Input::read_again(path)?;
    Ok(Subject::load(&input.name, &input.bytes)?)
}

/// The configuration that `tare run` would have.
fn configure(
    options: &ConfigArgs,
    subject: &Subject,
    args: &[OsString],
    registry: &Registry,
) -> Result<Config> {
    let mut config = registry.config();
    options.compiler.apply(&mut config)?;
    config.tier = config.default_tier(subject.module());
    options.run.apply(&mut config, args)?;
    Ok(config)
}

fn program(
    command: &TuneCommand,
    subject: &Subject,
    args: &[OsString],
    timeout: Option<Timeout>,
) -> Result<RunBench> {
    let (run, invoke) = (&command.options.run, command.options.run.invoke.as_deref());
    let launch = Launch { seed: 0, timeout, fixture: command.fixture.fixture(run) };
    let mut program =
        RunBench::new(subject.clone(), entry(invoke, subject.module(), args)?, launch);
    program.returns_status = invoke.is_none();
    Ok(program)
}

/// Measures one run in this process, and writes the measurement to `path`.
pub fn trial(command: &TuneCommand, path: &Path, registry: &Registry) -> Result<()> {
    let (subject, is_counted) = (load(&command.file)?, Callgrind::get().is_some());
    let mut config = configure(&command.options, &subject, &command.args, registry)?;
    // Only the whole run by the clock is that of `tare run`. The other measures need the same compiles each time.
    if is_counted || command.aim != Aim::Whole {
        config.tier_up = command.options.run.tier_up.unwrap_or(TierUp::Repeatable);
    }
    if is_counted {
        (config.is_countable, config.jobs) = (true, 1);
    }
    let timeout = command.options.run.timeout.filter(|_| !is_counted);
    // Each timed run places its code anew, so that no setting wins by a lucky address.
    let seed = if is_counted { 0 } else { std::process::id() };
    let measured = program(command, &subject, &command.args, timeout)?.trial(
        &Variant::new(config),
        command.aim,
        seed,
    )?;
    deliver(Some(path), serde_json::to_string(&measured)?)
}
