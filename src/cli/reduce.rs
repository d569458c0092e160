//! `tare reduce` shrinks an input by delta debugging. This module has the oracle, which tells
//! whether a candidate still shows the fault. Each trial is a process of its own, since the fault
//! may be a crash.

use super::entry::entry;
use super::fixture_args::FixtureArgs;
use super::input::Input;
use super::output::{check_outputs, deliver, show, warn_of_extension};
use super::relaunch::{add_options, own_words, remove_option, spawn};
use super::run_args::ConfigArgs;
use crate::Registry;
use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use tare_bench::Fixture;
use tare_check::bisect::Outcome;
use tare_check::file_test::DIFFERS;
use tare_check::reduce::reduce;
use tare_passes::FileTest;
use tare_runtime::sys::{Scratch, without_interruption};
use tempfile::TempDir;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare reduce app.wasm 100 -o small.wasm             while optimizing changes what it does
  tare reduce seed-17.tare --exercise -o small.tare
  tare reduce test.ir -o small.ir                    while a file test fails in the same way
  tare reduce app.wat -o small.wat --test 'tare compile \"$1\" | grep -q popcnt'

OUT always holds the best so far, so Ctrl-C loses nothing.")]
pub struct ReduceCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    file: PathBuf,
    /// The program's arguments; those that start with `-` go after `--`
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    /// Where the result goes, in the format of FILE
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Keep a candidate if the shell runs this with status 0; "$1" is the candidate's file
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["args", "exercise", "invoke"])]
    test: Option<OsString>,
    /// Call every export and #[bench] function a few times, as `bisect` does
    #[arg(long, conflicts_with = "invoke")]
    exercise: bool,
    #[command(flatten)]
    options: ConfigArgs,
    #[command(flatten)]
    fixture: FixtureArgs,
}

/// Without --timeout, the first trial may take this long.
const FIRST_PATIENCE: Duration = Duration::from_secs(60);

pub fn run(command: &ReduceCommand, registry: &Registry) -> Result<ExitCode> {
    check_outputs([&command.output], command.options.inputs().chain([&command.file]))?;
    command.options.config(registry, &command.args)?;
    let mut input = Input::read(&command.file)?;
    let (loaded, path) =
        (crate::Source::from_bytes(&input.name, &input.bytes)?.0, Path::new(&input.name));
    let (name, extension) = (
        path.file_name().unwrap_or_default().to_string_lossy(),
        path.extension().unwrap_or_default().to_string_lossy(),
    );
    warn_of_extension(&command.output, &[&extension], "the format of the input", "another input");
    let text = String::from_utf8_lossy(&input.bytes).into_owned();
    let test = FileTest::new(path, &text, &registry.passes)
        .ok()
        .filter(|_| command.args.is_empty() && command.options.run.invoke.is_none());
    let is_file_test = test.as_ref().is_some_and(|test| {
        test.expects_graphs() || test.runs().next().is_some() || !test.is_dump()
    });
    if let Some(passes) = test
        .as_ref()
        .and_then(|test| test.options().passes.as_ref())
        .filter(|_| is_file_test && !text.contains("; passes:"))
    {
        // The test's folder named its passes. The candidates are in another folder, so they need a
        // `; passes:` line.
        input.bytes = format!("; passes: {}\n{text}", passes.join(",")).into();
    } else if !is_file_test && !command.exercise && command.test.is_none() {
        entry(command.options.run.invoke.as_deref(), &loaded.module, &command.args)?;
    }
    let trial = match &command.test {
        Some(line) => Trial::Shell(line.clone()),
        None if is_file_test => Trial::FileTest,
        None => Trial::Program {
            words: command.words(),
            fixture: command.fixture.fixture(&command.options.run),
            interpret: false,
        },
    };
    let oracle = match Oracle::new(trial, &name, &input.bytes, command.options.run.time_limit())? {
        Ok(oracle) => oracle,
        Err(ending) if command.test.is_some() => {
            bail!("{}: the --test command does not exit with status 0 on it: {ending}", input.name)
        }
        Err(ending) => bail!(
            "{}: nothing goes wrong: no pass crashes or breaks a graph, and optimizing does not change what it does. It ends with: {ending}",
            input.name
        ),
    };
    show(&shrink(&name, &input.bytes, oracle, &command.output)?).map(|()| ExitCode::SUCCESS)
}

impl ReduceCommand {
    /// The command that runs the program, without its file, which goes second.
    fn words(&self) -> Vec<OsString> {
        let mut words = own_words();
        for option in ["-o", "--output", "--timeout", "--stdin", "--prepare"] {
            remove_option(&mut words, option);
        }
        for own in ["reduce".as_ref(), self.file.as_os_str()] {
            words.iter().position(|word| word == own).map(|at| words.remove(at));
        }
        words.insert(0, if self.exercise { "bisect" } else { "run" }.into());
        add_options(&mut words, self.exercise.then(|| "--once".into()));
        words
    }
}

enum Trial {
    Shell(OsString),
    FileTest,
    /// `interpret` is whether the reference is the interpreter, rather than code without passes.
    Program {
        words: Vec<OsString>,
        fixture: Fixture,
        interpret: bool,
    },
}

/// Tells whether a candidate fails in the same way as the original input.
pub struct Oracle {
    trial: Trial,
    /// The file that each candidate is written to. It has the input's name.
    file: PathBuf,
    _folder: Scratch,
    symptom: Option<String>,
    patience: Duration,
    /// How the last trial ended.
    ending: RefCell<String>,
}

impl Oracle {
    /// `None` unless the test crashes a pass, breaks a graph, or makes a call that differs.
    pub fn of_file_test(text: &str) -> Result<Option<Oracle>> {
        Ok(Oracle::new(Trial::FileTest, "test.ir", text.as_bytes(), None)?.ok())
    }

    /// If the input shows no fault, the inner error says how its trial ended.
    fn new(
        trial: Trial,
        name: &str,
        bytes: &[u8],
        timeout: Option<Duration>,
    ) -> Result<Result<Oracle, String>> {
        let folder = Scratch::new(|| TempDir::new().map(TempDir::keep))
            .context("cannot make a folder for the candidates")?;
        let patience = timeout.unwrap_or(FIRST_PATIENCE);
        let mut oracle = Oracle {
            trial,
            file: folder.path().join(name),
            _folder: folder,
            symptom: None,
            ending: RefCell::default(),
            patience,
        };
        let mut found = oracle.symptom_of(bytes)?;
        if let (None, Trial::Program { interpret, .. }) = (&found, &mut oracle.trial) {
            *interpret = true;
            found = oracle.symptom_of(bytes)?;
        }
        Ok(found.ok_or(oracle.ending.take()).map(|(symptom, elapsed)| {
            let patience = timeout.unwrap_or(4 * elapsed + Duration::from_millis(500));
            Oracle { symptom: Some(symptom), patience, ..oracle }
        }))
    }

    /// Runs a candidate. If it shows a fault, gives the symptom and the time of the longest run
    /// that did not hang.
    fn symptom_of(&self, bytes: &[u8]) -> Result<Option<(String, Duration)>> {
        without_interruption(|| std::fs::write(&self.file, bytes))
            .with_context(|| self.file.display().to_string())?;
        match &self.trial {
            Trial::Shell(line) => {
                let mut shell = Command::new("sh");
                shell.arg("-c").arg(line).arg("sh").arg(&self.file).stdin(Stdio::null());
                let outcome = Outcome::of(&mut shell, self.patience).context("cannot run `sh`")?;
                self.ending.replace(outcome.to_string());
                Ok(outcome.succeeded().then(|| (String::new(), outcome.elapsed())))
            }
            Trial::FileTest => {
                let outcome = spawn(
                    &["test".into(), "--here".into(), self.file.clone().into()],
                    Stdio::null(),
                    self.patience,
                )?;
                self.ending.replace(outcome.to_string());
                let symptom =
                    outcome.compiler_fault().or(outcome.says(DIFFERS).then(|| DIFFERS.into()));
                Ok(symptom.map(|symptom| (symptom, outcome.elapsed())))
            }
            Trial::Program { words, fixture, interpret } => {
                let run = |options: &[&str]| {
                    let mut words = words.clone();
                    words.insert(1, self.file.clone().into());
                    add_options(&mut words, options.iter().map(OsString::from));
                    spawn(&words, fixture.set_up()?.file().try_clone()?.into(), self.patience)
                };
                let reference: &[_] = if *interpret {
                    &["--pass-limit=0", "--engine=interp"]
                } else {
                    &["--pass-limit=0"]
                };
                let wants_fault = self.symptom.as_ref().is_some_and(|symptom| symptom != DIFFERS);
                let expected = (!wants_fault).then(|| run(reference)).transpose()?;
                if self.symptom.is_some()
                    && expected.as_ref().is_some_and(|expected| !expected.is_defined())
                {
                    return Ok(None);
                }
                // A fault may be in a function that never runs.
                let names_tier = words.iter().any(|word| {
                    ["--tier", "--compile-threshold"]
                        .iter()
                        .any(|it| word.as_encoded_bytes().starts_with(it.as_bytes()))
                });
                let found =
                    run(if names_tier { &["--verify"] } else { &["--verify", "--tier=eager"] })?;
                self.ending.replace(found.to_string());
                let elapsed = expected
                    .iter()
                    .chain([&found])
                    .filter(|it| !it.timed_out())
                    .map(Outcome::elapsed)
                    .max()
                    .unwrap_or_default();
                // The reference is run twice. Otherwise a nondeterministic program would be shrunk
                // until only its nondeterminism is left.
                let differs =
                    match expected.filter(|expected| expected.is_defined() && *expected != found) {
                        Some(expected) => run(reference)? == expected,
                        None => false,
                    };
                Ok(found
                    .compiler_fault()
                    .or(differs.then(|| DIFFERS.into()))
                    .map(|symptom| (symptom, elapsed)))
            }
        }
    }
}

/// Writes the smallest input that the oracle accepts to `output`, and gives a line about it.
pub fn shrink(name: &str, bytes: &[u8], oracle: Oracle, output: &Path) -> Result<String> {
    without_interruption(|| deliver(Some(output), bytes))?;
    let (mut best, mut trials, spinner) = (bytes.len(), 0, ProgressBar::new_spinner());
    let searched = reduce(name, bytes, &mut |candidate| {
        trials += 1;
        spinner.set_message(format!("{best} bytes after {trials} trials"));
        let is_same = oracle.symptom_of(candidate)?.map(|found| found.0) == oracle.symptom;
        // The first WebAssembly candidate is the input printed again, which may be longer and is
        // then not saved. An IR candidate is always saved, since its size is measured in nodes.
        let is_ir = oracle.file.extension().is_some_and(|it| it == "ir");
        if is_same && (candidate.len() < best || is_ir) {
            without_interruption(|| deliver(Some(output), candidate))?;
            best = candidate.len();
        }
        anyhow::Ok(is_same)
    });
    spinner.finish_and_clear();
    searched?;
    let module = tare_front::load(name, std::fs::read(output)?)?.module;
    let nodes: usize = module.defined_functions().map(|id| module.build(id).live_nodes()).sum();
    let (output, before) = (output.display(), bytes.len());
    Ok(format!("{output}: {nodes} nodes; from {before} bytes to {best}, in {trials} trials"))
}
