//! `tare attach`.

use super::output::{deliver, warn_of_extension};
use super::profile::parse_top;
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;
use tare_ir::Counter;
use tare_report::Profile;

#[derive(clap::Args)]
#[command(after_help = "Example:
  tare run server.wasm --prof calls &
  tare attach $! --top 10")]
pub struct AttachCommand {
    /// The process of a `tare run --prof executed` or `--prof calls`
    pid: u32,
    /// Tables for people, or the JSON of `--prof-out`
    #[arg(long, default_value = "table", value_parser = ["table", "json"])]
    format: String,
    /// The lines in each table
    #[arg(long, value_name = "N|all", default_value = "20", value_parser = parse_top)]
    top: usize,
    /// Write to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(command: &AttachCommand) -> Result<ExitCode> {
    let (counts, mut profile) = (tare_runtime::profile::attach(command.pid)?, Profile::default());
    profile.incomplete = Some("the program is still running".into());
    profile.set_executed(&counts.functions);
    if counts.counter == Counter::Calls {
        profile.set_calls(&counts.functions);
    }
    let is_json = command.format == "json";
    let text = if is_json { profile.to_json() } else { profile.to_table(command.top) };
    if let Some(path) = command.output.as_ref().filter(|_| !is_json) {
        warn_of_extension(path, &["txt"], "tables", "--format json");
    }
    deliver(command.output.as_deref(), text)?;
    Ok(ExitCode::SUCCESS)
}
