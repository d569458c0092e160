//! `tare fuzz` runs differential tests on generated programs. A worker process checks the seeds, so
//! that a crash or a hang loses only one seed.

mod remarks;

use super::compiler_args::one_of;
use super::output::{deliver, show};
use super::relaunch::{add_options, own_words, quote, spawn};
use crate::Registry;
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use remarks::RemarkCounts;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use tare_check::differential::{Agreement, Case, Coverage, Language};
use tare_runtime::sys::Child;

/// The time limits for checking one seed, and for shrinking its input.
const PATIENCE: Duration = Duration::from_secs(60);
const SHRINKING: Duration = Duration::from_secs(120);
/// The prefix of a worker's report lines, which tells them apart from anything that a pass prints.
const REPORT: &str = "tare-fuzz ";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare fuzz --pass gvn
  tare fuzz --pass unroll --pass-option unroll.limit=100
  tare fuzz --language managed --seed 5000 --count 50000 --keep-going

Each seed gives an input and a way to compile it. It runs unoptimized, after each pass that changes
it, and on the JIT, and all must agree. Exit status: 1 if something differed.")]
pub struct FuzzCommand {
    /// Have this pass in every pipeline, and say how often it changed a graph and each of its remarks fired
    #[arg(long, value_name = "NAME")]
    pass: Option<String>,
    /// Set a pass's option in every pipeline; the others keep their defaults
    #[arg(long, value_name = "PASS.NAME=N", value_delimiter = ',')]
    pass_option: Vec<String>,
    /// Take the passes' options from a TOML file; each seed draws the other options
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The generators to take in turn; `managed` is WebAssembly with objects and exceptions, and `calls` with crowded calls
    #[arg(long, value_delimiter = ',', default_value = "tare,wasm,managed,calls", action = clap::ArgAction::Set, value_parser = one_of(&[("tare", Language::Tare), ("wasm", Language::Wasm), ("managed", Language::Managed), ("calls", Language::Calls)]))]
    language: Vec<Language>,
    /// The first seed
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u32,
    /// The number of seeds
    #[arg(long, value_name = "N", default_value = "300", value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The folder for the inputs that differ
    #[arg(long, value_name = "FOLDER", default_value = "differences")]
    save: PathBuf,
    /// Go on after a difference, and shrink none
    #[arg(long)]
    keep_going: bool,
    /// Check from this seed on in this process, and print a line for each
    #[arg(long, hide = true)]
    worker: Option<u64>,
}

#[derive(Default)]
struct Tally {
    inputs: u64,
    differences: u64,
    inconclusive: u64,
    /// The sums of what [`FuzzCommand::work`] reports.
    figures: [u64; 6],
    remarks: RemarkCounts,
}

pub fn run(command: &FuzzCommand, registry: &Registry) -> Result<ExitCode> {
    let mut config = registry.config();
    config.options.pass_options.clone_from(&command.pass_option);
    config.pipeline(None)?;
    command.pass.as_ref().map(|name| registry.passes.get(name)).transpose()?;
    let mut seeds = u64::from(command.seed)..u64::from(command.seed) + u64::from(command.count);
    if let Some(first) = command.worker {
        (first..seeds.end)
            .try_for_each(|seed| show(&format!("\n{REPORT}{}", command.work(seed, registry))))?;
        return Ok(ExitCode::SUCCESS);
    }
    let (mut tally, bar) = (Tally::default(), ProgressBar::new(command.count.into()));
    while let Some((seed, problem)) = supervise(&mut seeds, &mut tally, &bar)? {
        tally.differences += 1;
        bar.suspend(|| command.report(seed, &problem, registry))?;
        if !command.keep_going {
            break;
        }
    }
    bar.finish_and_clear();
    let Tally {
        inputs,
        differences,
        inconclusive,
        figures: [calls, traps, threw, cast, collected, changed],
        remarks,
    } = tally;
    let agreed = inputs - differences - inconclusive;
    let [threw, cast, collected, share] =
        [threw, cast, collected, changed].map(|count| 100 * count / agreed.max(1));
    show(&format!(
        "{inputs} inputs, {differences} differences, {inconclusive} inconclusive; {traps} of {calls} calls trapped; {threw}% threw, {cast}% cast, {collected}% collected"
    ))?;
    match &command.pass {
        Some(pass) if changed == 0 && differences == 0 => {
            show(&format!("`{pass}` changed no graph, so this run says nothing about it"))?
        }
        Some(pass) => show(&format!(
            "`{pass}` changed a graph in {changed} of the {agreed} inputs that agreed ({share}%)\n{}",
            remarks.describe(pass, inputs)
        ))?,
        None => {}
    }
    Ok(ExitCode::from(u8::from(differences > 0)))
}

/// Has a worker check seeds up to the first that differs, crashes or hangs.
fn supervise(
    seeds: &mut Range<u64>,
    tally: &mut Tally,
    bar: &ProgressBar,
) -> Result<Option<(u64, String)>> {
    let mut words = own_words();
    add_options(&mut words, [format!("--worker={}", seeds.start).into()]);
    let mut command = tare_runtime::sys::command_for(std::env::current_exe()?);
    let worker = Child::spawn(command.args(words).stdout(Stdio::piped()).stderr(Stdio::null()));
    let (mut worker, (sender, reports)) =
        (worker.context("cannot run this binary again")?, channel());
    let output = BufReader::new(worker.stdout.take().expect("it is piped"));
    std::thread::spawn(move || {
        let lines = output.split(b'\n').map_while(Result::ok);
        lines
            .filter_map(|line| {
                serde_json::from_slice::<Value>(line.strip_prefix(REPORT.as_bytes())?).ok()
            })
            .try_for_each(|report| sender.send(report))
    });
    let found = seeds.find_map(|seed| {
        tally.inputs += 1;
        bar.inc(1);
        match reports.recv_timeout(PATIENCE) {
            Ok(mut report @ Value::Object(_)) => {
                let figures = report["figures"].as_array().into_iter().flatten();
                tally
                    .figures
                    .iter_mut()
                    .zip(figures)
                    .for_each(|(sum, figure)| *sum += figure.as_u64().unwrap_or(0));
                tally.remarks.add(report["remarks"].take());
            }
            Ok(Value::String(problem)) => return Some((seed, problem)),
            Ok(_) => tally.inconclusive += 1,
            Err(RecvTimeoutError::Timeout) => {
                return Some((seed, format!("still running after {PATIENCE:?}")));
            }
            Err(_) => {
                return Some((
                    seed,
                    worker.wait().map_or("crashed".into(), |status| format!("crashed ({status})")),
                ));
            }
        }
        None
    });
    Ok(found)
}

impl FuzzCommand {
    fn case(&self, seed: u64, registry: &Registry) -> Case {
        let language = self.language[seed as usize % self.language.len()];
        let mut case = Case::new(language, seed, &registry.passes);
        case.config.options.pass_options.clone_from(&self.pass_option);
        self.pass.iter().fold(case, |case, pass| case.with_pass(seed, pass))
    }

    /// Checks one seed. Gives coverage figures and remarks if the runs agree, a string that
    /// describes the difference if they do not, and null if the result is inconclusive.
    fn work(&self, seed: u64, registry: &Registry) -> Value {
        match self.case(seed, registry).check() {
            Ok(Agreement::Same(behaviour)) => {
                let (calls, Coverage { has_thrown, has_cast, has_collected }) =
                    (&behaviour.calls()[1..], behaviour.coverage);
                let has_changed =
                    self.pass.as_deref().is_some_and(|pass| behaviour.changed_by.contains(&pass));
                let did = [has_thrown, has_cast, has_collected, has_changed].map(usize::from);
                let counts = [calls.len(), calls.iter().filter_map(|call| call.trap()).count()];
                json!({"figures": ([&counts[..], &did].concat()), "remarks": remarks::report(&behaviour.remarks)})
            }
            Ok(Agreement::Inconclusive) => Value::Null,
            Err(difference) => json!(difference.to_string()),
        }
    }

    fn report(&self, seed: u64, problem: &str, registry: &Registry) -> Result<()> {
        let case = self.case(seed, registry);
        let (path, mut options) = (self.save.join(&case.file_name), case.options());
        std::fs::create_dir_all(&self.save)
            .with_context(|| format!("cannot make {}", self.save.display()))?;
        deliver(Some(&path), &case.bytes)?;
        let words = |command: &str, options: &[String]| {
            let options = ["--exercise"]
                .into_iter()
                .chain(options.iter().map(String::as_str))
                .map(OsString::from);
            [command.into(), path.clone().into()].into_iter().chain(options).collect::<Vec<_>>()
        };
        // A branch profile fits only the input that it was recorded from, so shrinking runs without
        // it.
        let (mut shrink, small) =
            (words("reduce", &options), self.save.join(format!("small-{}", case.file_name)));
        if let Some(branches) = &case.config.options.profile {
            let file = path.with_added_extension("json");
            super::branches::write(&file, branches)?;
            options.push(format!("--profile-use={}", file.display()));
        }
        let replay: Vec<_> =
            std::env::args_os().take(1).chain(words("bisect", &options)).map(quote).collect();
        let report = format!("seed {seed}: {problem}\n  {} --reduce\n", replay.join(" "));
        deliver(Some(&path.with_added_extension("txt")), &report)?;
        show(&report)?;
        if self.keep_going {
            return Ok(());
        }
        shrink.extend(["-o".into(), small.clone().into()]);
        show(&match spawn(&shrink, Stdio::null(), SHRINKING)? {
            outcome if outcome.succeeded() || outcome.timed_out() && small.exists() => {
                format!("  shrunk to {}", small.display())
            }
            outcome => format!("  not shrunk: {outcome}"),
        })
    }
}
