//! `tare bench`.

mod diagnosis;
mod harness_args;
mod measure;
mod origin;
mod results;
mod vary;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::compiler_args::CompilerArgs;
use super::fixture_args::FixtureArgs;
use super::output::check_outputs;
use super::rehearsal::RehearsalArgs;
use super::run_args::ConfigArgs;
use crate::Registry;
use harness_args::HarnessArgs;
use results::{GateArgs, OutputArgs};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare bench passes app.wasm                        what each pass costs
    tare bench passes app.wasm --run -- input.txt     the same, on what a run compiles
  tare bench warmup app.wasm input.txt              where that run's time goes
  tare bench calls                                  what each kind of call costs
  tare bench run nbody --vary inline=never,always   what inlining buys")]
pub struct BenchArgs {
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Weigh each pass: its time, its allocation and its nodes
    Passes(PassesCommand),
    /// Time each #[bench] function under each inlining policy
    #[allow(rustdoc::broken_intra_doc_links)]
    Calls(CallsCommand),
    /// Measure a program's whole run, its compile time and its code size
    #[command(after_help = "Examples:
  tare bench run nbody 100000
  tare bench run app.wasm --vary inline=never,always,heuristic
  tare bench run app.tare --vary O=0,2 --vary backend-opt=none,speed")]
    Run(RunCommand),
    /// Set what each pass costs the compile against what it saves a program's run
    Payoff(PayoffCommand),
    /// Show where a run's time goes as it proceeds: tiers, stalls, and compiles that never paid
    #[command(after_help = "Examples:
  tare bench warmup app.wasm input.txt -o warmup.html
  tare bench warmup app.wasm --vary compile-threshold=16000,64000")]
    Warmup(RunCommand),
    /// Set two saved results side by side, or show the trend over more
    #[command(after_help = "Examples:
  tare bench compare old.json new.json
  tare bench compare old.json new.json --fail-above alloc.bytes=0
  tare bench compare monday.json tuesday.json wednesday.json -o trend.html")]
    Compare {
        /// Results saved as JSON, the oldest first; or two profiles
        #[arg(value_name = "FILE", num_args = 2.., required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        gate: GateArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Show a saved result, in any format
    #[command(after_help = "Example:\n  tare bench show result.json --format markdown")]
    Show {
        /// A result saved as JSON
        file: PathBuf,
        /// Give each place of a pass a row of its own
        #[arg(long, value_name = "WHAT", value_parser = ["place"])]
        by: Option<String>,

        #[command(flatten)]
        output: OutputArgs,
    },
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare bench passes --quick                           exact counts and rough times, on the samples
    tare bench passes app.wasm --run --dir . -- in.txt  only what that run compiles, with its feedback
  tare bench passes app.wasm -o old.json                save a result
  tare bench passes app.wasm --pass gvn --by function where one pass spends its time
  tare bench passes --scaling --pass dce              how it grows with the graph
  tare bench passes --against ./old-tare --fail-above time=5")]
struct PassesCommand {
    /// .tare, .wasm, .wat or .ir files, or samples' names; with --run, one of them and then its
    /// arguments [default: all the samples, together]
    #[arg(value_name = "FILE", allow_negative_numbers = true)]
    files: Vec<OsString>,
    /// Weigh only this pass or row; NAME#2 is only its second place
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pass: Vec<String>,
    /// Weigh only the functions that match; `*` is a wildcard
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Give each function, or each place of a pass, rows of its own
    #[arg(long, value_name = "WHAT", value_parser = ["function", "place"])]
    by: Option<String>,
    /// Weigh generated graphs of 10,000 to 100,000 nodes, and give each pass's growth exponent
    #[arg(long, conflicts_with_all = ["files", "function", "by", "run"])]
    scaling: bool,
    #[command(flatten)]
    rehearsal: RehearsalArgs,

    #[command(flatten)]
    harness: HarnessArgs,
    #[command(flatten)]
    compiler: CompilerArgs,
    #[command(flatten)]
    target: super::target_args::TargetArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare bench calls                          the matrix of call kinds
  tare samples calls > mine.tare            its source, to edit
  tare bench calls mine.tare --inline never")]
struct CallsCommand {
    /// A file of functions that take a count [default: the matrix of call kinds]
    file: Option<PathBuf>,
    /// Time only the functions that match; `*` is a wildcard
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    #[command(flatten)]
    shared: ProgramArgs,
}

#[derive(clap::Args)]
struct RunCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    #[arg(required_unless_present = "prof")]
    file: Option<PathBuf>,
    /// The program's arguments; those that start with `-` go after `--`
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    /// Time even a run that fails, or ends otherwise than the first
    #[arg(long)]
    ignore_failure: bool,
    #[command(flatten)]
    shared: ProgramArgs,
}

/// The options of every benchmark that runs a program.
#[derive(clap::Args)]
struct ProgramArgs {
    #[command(flatten)]
    harness: HarnessArgs,
    #[command(flatten)]
    options: ConfigArgs,
    #[command(flatten)]
    fixture: FixtureArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare bench payoff raytracer                         every pass that runs on it
  tare bench payoff app.wasm --pass gvn,licm --forks 10
  tare bench payoff app.wasm --prof instructions      to a tenth of a percent, however noisy
  tare bench payoff app.wasm --backend-opt speed      what is left of it after Cranelift's optimizer")]
struct PayoffCommand {
    /// Leave out only this pass, or add it if it does not run; NAME#2 is only its second place
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pass: Vec<String>,
    /// With --prof instructions, name the functions that each pass helps and hurts most
    #[arg(long, value_name = "WHAT", value_parser = ["function"])]
    by: Option<String>,
    /// Give rows to each #[bench] function that matches, called with the count in ARGS; `*` is a wildcard
    #[arg(long, value_name = "PATTERN", conflicts_with = "invoke")]
    function: Vec<String>,
    #[command(flatten)]
    program: RunCommand,
}

pub fn run(args: &BenchArgs, registry: Registry) -> Result<ExitCode> {
    args.benchmark.check_files()?;
    match &args.benchmark {
        Benchmark::Passes(command) => {
            command.harness.measure(registry, |registry| measure::passes(command, registry))
        }
        Benchmark::Calls(command) => {
            command.shared.harness.measure(registry, |registry| measure::calls(command, registry))
        }
        Benchmark::Run(command) => {
            command.shared.harness.measure(registry, |registry| measure::run(command, registry))
        }
        Benchmark::Payoff(command) => command
            .program
            .shared
            .harness
            .measure(registry, |registry| measure::payoff(command, registry)),
        Benchmark::Warmup(command) => {
            command.shared.harness.measure(registry, |registry| measure::warmup(command, registry))
        }
        Benchmark::Compare { files, gate, output } => {
            output.deliver_and_judge(&results::compare(files, &gate.fail_above)?, false)
        }
        Benchmark::Show { file, by, output } => {
            output.deliver(&results::read(file)?, by.is_some()).map(|()| ExitCode::SUCCESS)
        }
    }
}

impl Benchmark {
    /// Refuses an output that cannot be written, before minutes are spent on its content.
    fn check_files(&self) -> Result<()> {
        let paths;
        let (harness, compiler, programs): (_, _, Vec<_>) = match self {
            Self::Passes(command @ PassesCommand { harness, compiler, rehearsal, .. }) => {
                paths = command.files_and_args().0;
                (harness, compiler, paths.iter().chain(rehearsal.inputs()).collect())
            }
            Self::Calls(CallsCommand { file, shared, .. })
            | Self::Run(RunCommand { file, shared, .. })
            | Self::Warmup(RunCommand { file, shared, .. })
            | Self::Payoff(PayoffCommand { program: RunCommand { file, shared, .. }, .. }) => {
                let inputs = shared.options.inputs().chain(file).chain(&shared.fixture.stdin);
                (&shared.harness, &shared.options.compiler, inputs.collect())
            }
            Self::Compare { files, output, .. } => return check_outputs(output.path(), files),
            Self::Show { file, output, .. } => return check_outputs(output.path(), [file]),
        };
        let outputs = compiler.log_compilation.iter().chain(harness.output.path());
        check_outputs(outputs, compiler.inputs().chain(programs))
    }
}

impl PassesCommand {
    /// The inputs, and with `--run` the arguments that follow the only one.
    fn files_and_args(&self) -> (Vec<PathBuf>, &[OsString]) {
        let count = if self.rehearsal.run { self.files.len().min(1) } else { self.files.len() };
        (self.files[..count].iter().map(PathBuf::from).collect(), &self.files[count..])
    }
}
