//! The options that every benchmark shares, and the run that they describe.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::value_parser;

use tare_bench::{
    Error, FORK_FLAG, ForkCommand, Harness, INSTRUCTIONS, Pairing, Plan, Profiler,
    ProgramAllocation, Progress, Suite, Variant, compare, compare_variants, conclude,
    write_profiles,
};
use tare_jit::Recording;
use tare_passes::OptionsError;
use tare_report::{Kind, Report};
use tare_runtime::sys::{Callgrind, Postponement, Scratch};

use super::results::{GateArgs, OutputArgs};
use super::vary::Vary;
use crate::Registry;
use crate::cli::output::{Usage, print, warn};
use crate::cli::progress;

/// A benchmark whose arguments have been checked.
pub struct Job {
    /// Builds the suite from the recordings that `once` made. It is called in each fork.
    pub suite: Box<dyn FnOnce(Vec<Recording>) -> Result<Suite, Error>>,
    /// Prints the compiler's diagnostics, and records any runs that are to be replayed. It is called once
    /// in the parent, before the forks start.
    pub once: Box<dyn FnOnce() -> Result<Vec<Recording>>>,
    /// Whether a table has a row for each place of a pass.
    pub by_place: bool,
    /// Which benchmark this is.
    pub kind: Kind,
    /// The time of an iteration, if the default does not suit this benchmark.
    pub time: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Benchmark options")]
pub struct HarnessArgs {
    /// One fork and short iterations: exact counts, rough times
    #[arg(long)]
    quick: bool,
    /// The processes to measure in; an interval takes two [default: 5, or up to 10 of whole runs]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// The iterations to throw away in each fork [default: 1]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// The iterations to measure in each fork [default: 5, or fewer of a slow row]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    iterations: Option<u32>,
    /// One iteration's wall time, copying included; it runs at least one op [default: 20, or
    /// less where there are many rows]
    #[arg(long, value_name = "MS")]
    time: Option<u32>,
    /// Decides where each fork places generated code [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Repeat for each value of an option, or of a pass's as in unroll.limit=4,8; `+` joins a list, as in passes=gvn+dce,dce
    #[arg(long, value_name = "OPTION=A,B,C")]
    pub vary: Vec<Vary>,
    /// Add a profiler; `list` describes them
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    prof: Vec<String>,
    /// Write the profilers' files into this folder
    #[arg(long, value_name = "FOLDER", requires = "prof", conflicts_with = "against")]
    prof_out: Option<PathBuf>,
    /// Take turns with another build of tare, and show this one ÷ that one
    #[arg(long, value_name = "OTHER_TARE_BINARY")]
    against: Option<PathBuf>,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Name the result, for the trend that `bench compare` shows over many
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Measure even in a debug build
    #[arg(long)]
    allow_debug: bool,
    #[arg(long = FORK_FLAG, hide = true)]
    pub fork_seed: Option<u32>,
    /// Where a fork finds the parent's recordings
    #[arg(long, hide = true)]
    recordings: Option<PathBuf>,
}

impl HarnessArgs {
    /// Runs a benchmark: as one of its forks, or else by starting them and showing the result.
    pub fn measure(
        &self,
        mut registry: Registry,
        job: impl FnOnce(&Registry) -> Result<Job>,
    ) -> Result<ExitCode> {
        let mut known = std::mem::take(&mut registry.profilers);
        if self.prof.iter().any(|name| name == "list") {
            let line = |(name, description)| format!("{name:13}{description}\n");
            let all = known.iter().map(|profiler| (profiler.name(), profiler.description()));
            print(all.chain([(INSTRUCTIONS, COUNTING)]).map(line).collect::<String>())?;
            return Ok(ExitCode::SUCCESS);
        }
        self.check(&known)?;
        let job = job(&registry)?;
        if cfg!(debug_assertions) && !self.allow_debug {
            bail!(
                "this is a debug build, whose times say little; build with --release, or pass --allow-debug"
            );
        }
        let alloc = ProgramAllocation::default().name();
        if matches!(job.kind, Kind::Run | Kind::Calls | Kind::Warmup) {
            let place = known.iter().position(|profiler| profiler.name() == alloc);
            known[place.expect("it is built in")] = Box::new(ProgramAllocation::default());
        }
        let is_on = |name| {
            self.prof.iter().any(|wanted| wanted == name)
                || (job.kind, name) == (Kind::Passes, alloc)
        };
        let profilers = known.into_iter().filter(|profiler| is_on(profiler.name()));
        let mut harness = Harness { plan: self.plan(job.time), profilers: profilers.collect() };
        if self.fork_seed.is_some() {
            let recordings = self.recordings.as_deref().map(read_recordings).transpose()?;
            harness.serve(|| (job.suite)(recordings.unwrap_or_default()))?;
            return Ok(ExitCode::SUCCESS);
        }

        let mut ours = ForkCommand::of_this_process()?;
        let mut theirs = self.against.as_deref().map(ForkCommand::of_other_build).transpose()?;
        let origin = super::origin::now(self.label.clone());
        let recordings = (job.once)()?;
        let _folder = (!recordings.is_empty())
            .then(|| hand_over(recordings, theirs.iter_mut().chain([&mut ours])))
            .transpose()?;
        // After Ctrl-C, what has been measured is still delivered.
        let _postponement = Postponement::new().context("cannot watch for signals")?;
        let measured = self.run(&mut harness, &ours, theirs.as_ref());
        if measured.is_err() && Postponement::is_signalled() {
            warn("the benchmark was interrupted before it had measured anything");
        }
        let report = Report { origin: Some(origin), ..measured? };

        let status = self.output.deliver_and_judge(&report, job.by_place)?;
        if let Some(folder) = &self.prof_out
            && write_profiles(&harness.profilers, &report, folder)? == 0
        {
            warn("`--prof-out` has no effect: these profilers give figures, and no files");
        }
        Ok(status)
    }

    /// Measures this build, and compares it with the other one or its variants with each other.
    fn run(
        &self,
        harness: &mut Harness,
        ours: &ForkCommand,
        theirs: Option<&ForkCommand>,
    ) -> Result<Report> {
        let (counts, progress) =
            (self.counts(), &mut shown_on(progress::Progress::new("setting up")));
        let Some(theirs) = theirs else {
            let [mut report] = harness.measure([ours], counts, progress)?.map(conclude);
            compare_variants(
                &mut report,
                &Vec::from_iter(self.vary.iter().map(|vary| vary.option.clone())),
            );
            return Ok(report);
        };
        let [old, new] = harness.measure([theirs, ours], counts, progress)?.map(conclude);
        let mut report = compare(&old, &new, &self.gate.fail_above, Pairing::Interleaved)?;
        let other = self.against.iter().map(|path| path.display().to_string());
        report.settings.insert("names".into(), other.chain(["this build".into()]).collect());
        Ok(report)
    }

    /// Whether instructions are counted too.
    pub fn counts(&self) -> bool {
        self.prof.iter().any(|name| name == INSTRUCTIONS)
    }

    /// Adjusts the variants so that the counting fork and the timing forks generate the same code.
    pub fn adapt(&self, variants: &mut [Variant]) {
        for Variant { config, .. } in variants {
            config.is_countable = self.counts();
            // Valgrind runs one thread at a time, in an order that varies, so more threads would
            // only add noise.
            config.jobs = if Callgrind::get().is_some() { 1 } else { config.jobs };
        }
    }

    fn check(&self, known: &[Box<dyn Profiler>]) -> Result<()> {
        let names: Vec<_> =
            known.iter().map(|profiler| profiler.name()).chain([INSTRUCTIONS]).collect();
        if let Some(name) = self.prof.iter().find(|name| !names.contains(&name.as_str())) {
            bail!(OptionsError::unknown("profiler", name, &names));
        }
        if !self.gate.fail_above.is_empty() && self.against.is_none() {
            bail!(Usage("--fail-above needs something to compare with: add --against, or use `bench compare`".into()));
        }
        Ok(())
    }

    fn plan(&self, suitable_time: Option<Duration>) -> Plan {
        let usual = match (self.quick, &self.against) {
            (true, _) => Plan::quick(),
            (false, Some(_)) => Plan::thorough(),
            (false, None) => Plan::default(),
        };
        let time = self.time.map(|time| Duration::from_millis(time.into()));
        Plan {
            forks: self.forks.unwrap_or(usual.forks),
            most_forks: if self.forks.is_some() || self.quick { 0 } else { 10 },
            warmup: self.warmup,
            iterations: self.iterations,
            time: time.or(suitable_time).unwrap_or(usual.time),
            seed: self.seed.unwrap_or(usual.seed),
            ..usual
        }
    }
}

const COUNTING: &str = "instructions of the measured region, counted once under Valgrind";

/// Saves the recordings, and tells the forks where. They last as long as the folder does.
fn hand_over<'a>(
    recordings: Vec<Recording>,
    commands: impl Iterator<Item = &'a mut ForkCommand>,
) -> Result<Scratch> {
    let save = || {
        let folder = Scratch::new(|| Ok(tempfile::tempdir()?.keep()))?;
        let path = folder.path().join("recordings.json");
        std::fs::write(&path, serde_json::to_vec(&recordings)?)?;
        let option = OsString::from_iter(["--recordings=".as_ref(), path.as_os_str()]);
        commands.for_each(|command| command.add_option(option.clone()));
        std::io::Result::Ok(folder)
    };
    save().context("cannot save the recorded run in a temporary folder")
}

fn read_recordings(path: &Path) -> Result<Vec<Recording>> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

fn shown_on(bar: progress::Progress) -> impl FnMut(Progress<'_>) {
    let mut was_counting = false;
    move |Progress { fork, forks, done, row }| {
        let (row, is_counting) = (tare_report::printable(row.unwrap_or("setting up")), fork == 0);
        if std::mem::replace(&mut was_counting, is_counting) != is_counting {
            bar.restart();
        }
        bar.advance_to(done);
        bar.say(if is_counting {
            format!("counting: {row}")
        } else {
            format!("fork {fork} of {forks}: {row}")
        });
    }
}
