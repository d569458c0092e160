//! The options of every command that runs a program repeatedly.

use super::run_args::RunArgs;
use std::ffi::OsString;
use std::path::PathBuf;
use tare_bench::Fixture;

#[derive(clap::Args)]
#[command(next_help_heading = "Run options")]
pub struct FixtureArgs {
    /// Give each run this file as its standard input [default: an empty one]
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    /// Have the shell run this before each run, unmeasured; --timeout limits it too
    #[arg(long, value_name = "COMMAND")]
    pub prepare: Option<OsString>,
}

impl FixtureArgs {
    pub fn fixture(&self, run: &RunArgs) -> Fixture {
        Fixture {
            prepare: self.prepare.clone(),
            stdin: self.stdin.clone(),
            timeout: run.time_limit(),
        }
    }
}
