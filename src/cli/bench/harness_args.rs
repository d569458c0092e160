//! The options that every benchmark shares, and the run that they describe.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::value_parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tare_bench::{
    Error, FORK_FLAG, ForkCommand, Harness, INSTRUCTIONS, Pairing, Plan, Profiler,
    ProgramAllocation, Progress, Suite, Variant, compare, compare_variants, conclude,
    write_profiles,
};
use tare_passes::OptionsError;
use tare_report::Kind;
use tare_runtime::sys::Callgrind;

use super::results::{GateArgs, OutputArgs, judge};
use super::vary::Vary;
use crate::Registry;
use crate::cli::output::{Usage, print, warn};

/// A benchmark whose arguments have been checked.
pub struct Job {
    /// Builds the suite. It is called in each fork.
    pub suite: Box<dyn FnOnce() -> Result<Suite, Error>>,
    /// Prints the compiler's diagnostics. It is called once in the parent, before the forks start.
    pub once: Box<dyn FnOnce() -> Result<()>>,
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
    /// The processes to measure in; an interval takes two [default: 5]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// The iterations to throw away in each fork [default: 1]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// The iterations to measure in each fork [default: 5, or fewer of a slow row]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    iterations: Option<u32>,
    /// One iteration's wall time, copying included; it runs at least one op [default: 20]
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
    /// Measure even in a debug build
    #[arg(long)]
    allow_debug: bool,
    #[arg(long = FORK_FLAG, hide = true)]
    pub fork_seed: Option<u32>,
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
        if matches!(job.kind, Kind::Run | Kind::Calls) {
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
            harness.serve(job.suite)?;
            return Ok(ExitCode::SUCCESS);
        }

        let ours = ForkCommand::of_this_process()?;
        let theirs = self.against.as_deref().map(ForkCommand::of_other_build).transpose()?;
        (job.once)()?;
        let bar = progress_bar();
        let (counts, progress) = (self.counts(), &mut shown_on(bar.clone()));
        let measured = match &theirs {
            Some(theirs) => {
                harness.measure([theirs, &ours], counts, progress).and_then(|[old, new]| {
                    let mut report = compare(
                        &conclude(old),
                        &conclude(new),
                        &self.gate.fail_above,
                        Pairing::Interleaved,
                    )?;
                    let other = self.against.iter().map(|path| path.display().to_string());
                    report
                        .settings
                        .insert("names".into(), other.chain(["this build".into()]).collect());
                    Ok(report)
                })
            }
            None => harness.measure([&ours], counts, progress).map(|[report]| {
                let (mut report, varied) =
                    (conclude(report), self.vary.iter().map(|vary| vary.option.clone()));
                compare_variants(&mut report, &varied.collect::<Vec<_>>());
                report
            }),
        };
        bar.finish_and_clear();
        let report = measured?;
        self.output.deliver(&report)?;
        if let Some(folder) = &self.prof_out
            && write_profiles(&harness.profilers, &report, folder)? == 0
        {
            warn("`--prof-out` has no effect: these profilers give figures, and no files");
        }
        Ok(judge(&report))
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
            warmup: self.warmup,
            iterations: self.iterations,
            time: time.or(suitable_time).unwrap_or(usual.time),
            seed: self.seed.unwrap_or(usual.seed),
            ..usual
        }
    }
}

const COUNTING: &str = "instructions of the measured region, counted once under Valgrind";
const BAR_STEPS: u64 = 1000;

/// A progress bar, which is drawn only on a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {elapsed:>3} {wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(BAR_STEPS).with_style(style).with_finish(ProgressFinish::AndClear)
}

fn shown_on(bar: ProgressBar) -> impl FnMut(Progress<'_>) {
    move |Progress { fork, forks, done, row }| {
        let row = tare_report::printable(row.unwrap_or("setting up"));
        bar.set_position((done * BAR_STEPS as f64) as u64);
        bar.set_message(if fork == 0 {
            format!("counting: {row}")
        } else {
            format!("fork {fork} of {forks}: {row}")
        });
    }
}
