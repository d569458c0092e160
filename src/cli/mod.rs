//! The command line: the only code that prints or exits.

mod attach;
mod bench;
mod bisect;
mod branches;
mod compile;
mod compiler_args;
pub(crate) mod config_file;
mod diagnostics;
mod entry;
mod fixture_args;
mod fuzz;
mod input;
mod lists;
mod new_pass;
mod output;
mod profile;
mod progress;
mod reduce;
mod rehearsal;
mod relaunch;
mod run;
mod run_args;
mod target_args;
mod test;
mod tune;
mod viewer;
mod wast;

use crate::Registry;
use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use config_file::Flag;
use std::ffi::OsString;
use std::process::ExitCode;

/// Runs the `tare` command line with these passes and profilers. For `tare bench`, the binary must
/// declare [`CountingAllocator`](crate::CountingAllocator) as its global allocator.
pub fn main(registry: Registry) -> ExitCode {
    tare_runtime::sys::own_the_process();
    tare_check::bisect::mark_panics_in_trial();
    let outcome = dispatch(registry);
    tare_runtime::sys::end_children();
    outcome.unwrap_or_else(|error| output::failure(&error))
}

fn dispatch(registry: Registry) -> Result<ExitCode> {
    let (mut words, mut cli) = (command_first(std::env::args_os().collect()), Cli::command());
    let parse = |cli: &mut clap::Command, words: &[OsString]| {
        cli.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit())
    };
    let mut matches = parse(&mut cli, &words);
    let (depth, command, own) = innermost(&cli, &matches);
    let from_file = config_file::flags_for(command, own, &registry)?;
    if !from_file.is_empty() {
        words.splice(depth + 1..depth + 1, from_file.iter().map(Flag::word));
        matches = parse(&mut cli, &words);
    }
    let given = || {
        let (_, command, own) = innermost(&cli, &matches);
        Flag::given(command, own)
    };
    match Cli::from_arg_matches(&matches)?.command {
        Command::Run(args) => run::run(&args, &registry),
        Command::Compile(args) => compile::run(&args, &registry),
        Command::Passes(args) => lists::passes(&args, given(), &registry),
        Command::Tune(args) => tune::run(&args, given(), &registry),
        Command::Bench(args) => bench::run(&args, registry),
        Command::Attach(args) => attach::run(&args),
        Command::Bisect(args) => bisect::run(&args, &registry),
        Command::Reduce(args) => reduce::run(&args, &registry),
        Command::Test(args) => test::run(&args, &registry),
        Command::Fuzz(args) => fuzz::run(&args, &registry),
        Command::NewPass(args) => new_pass::run(&args, &registry),
        Command::Wast(args) => wast::run(&args, &registry),
        Command::Samples { name } => lists::samples(name.as_deref()),
        Command::Completions { shell } => lists::completions(shell, Cli::command()),
    }
}

/// The subcommand that was chosen, after how many names, and its options.
fn innermost<'a>(
    command: &'a clap::Command,
    matches: &'a ArgMatches,
) -> (usize, &'a clap::Command, &'a ArgMatches) {
    let inner = matches
        .subcommand()
        .and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)));
    inner.map_or((0, command, matches), |(command, matches)| {
        let (depth, command, matches) = innermost(command, matches);
        (depth + 1, command, matches)
    })
}

/// An optimizing JIT compiler that weighs its own work
#[derive(Parser)]
#[command(
    name = "tare",
    version,
    args_override_self = true,
    after_help = "Examples:
  tare bench passes                  what each pass costs on the samples
  tare run nbody                     run a sample
  tare run app.wasm --time-passes    run WebAssembly, and time its compile

Exit status: the program's own; 134 for a trap; 124 for --timeout; 1 for bad input or a failed
check; 2 for bad usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile and run a program
    Run(run::RunCommand),
    /// Show the compiler's work; runs nothing without --run
    Compile(Box<compile::CompileCommand>),
    /// List the passes and the pipelines
    Passes(lists::PassesCommand),
    /// Measure passes, calls and programs
    Bench(Box<bench::BenchArgs>),
    /// Search for options under which a program runs faster
    Tune(Box<tune::TuneCommand>),
    /// Show what a running program has executed so far
    Attach(attach::AttachCommand),
    /// Find the pass and function that change a program's behaviour
    Bisect(bisect::BisectCommand),
    /// Shrink an input for as long as it goes wrong
    Reduce(reduce::ReduceCommand),
    /// Run file tests: IR in, expected IR out
    Test(test::TestCommand),
    /// Check the passes on generated programs
    Fuzz(fuzz::FuzzCommand),
    /// Write a crate with a pass of your own, its test and its gate
    NewPass(new_pass::NewPassCommand),
    /// Run WebAssembly test scripts
    Wast(wast::WastCommand),
    /// List the embedded samples, or print one
    #[command(after_help = "Examples:\n  tare samples\n  tare samples calls > calls.tare")]
    Samples {
        /// The sample to print
        name: Option<String>,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  tare completions bash > ~/.local/share/bash-completion/completions/tare"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Moves the subcommand names to the front. Users may put options anywhere, but clap accepts them
/// only after their subcommand.
fn command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    let cli = Cli::command();
    let (mut command, mut next) = (&cli, 1);
    while args
        .get(next)
        .is_some_and(|arg| !["-h", "--help", "-V", "--version"].iter().any(|flag| arg == flag))
    {
        let mut words = args.iter().enumerate().skip(next).take_while(|(_, arg)| *arg != "--");
        let Some((at, found)) =
            words.find_map(|(at, arg)| Some((at, command.find_subcommand(arg)?)))
        else {
            break;
        };
        if at > next && !args[next].as_encoded_bytes().starts_with(b"-") {
            break;
        }
        args[next..=at].rotate_right(1);
        (command, next) = (found, next + 1);
    }
    args
}
