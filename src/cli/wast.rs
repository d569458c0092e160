//! `tare wast`.

use super::input::read_text;
use super::output::{Usage, note, print};
use super::run_args::ConfigArgs;
use crate::Registry;
use anyhow::{Result, bail};
use std::path::PathBuf;
use std::process::ExitCode;
use tare_check::script;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare wast spec/*.wast
  tare wast spec/i32.wast --engine interp --passes canonicalize --verify")]
pub struct WastCommand {
    /// The scripts
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: ConfigArgs,
}

pub fn run(command: &WastCommand, registry: &Registry) -> Result<ExitCode> {
    let WastCommand { files, options } = command;
    let ConfigArgs { run, compiler } = options;
    if run.invoke.is_some() || !run.preload.is_empty() {
        bail!(Usage(
            "a script invokes and registers by itself, so --invoke and --preload do not apply"
                .into()
        ));
    }
    let config = options.config(registry, &[])?;
    let watchdog = run.timeout.map(|timeout| timeout.start(&Default::default()));
    let _watchdog = watchdog.transpose().map_err(anyhow::Error::msg)?;
    let (mut passed, mut failed, mut diagnostics) =
        (0, 0, super::diagnostics::Diagnostics::new(compiler));
    for file in files {
        let outcome = read_text(file).map_err(|error| error.to_string()).and_then(|text| {
            let mut runner = script::Runner::new(&config)?;
            let outcome = runner.run(&file.display().to_string(), &text, &mut |_| ())?;
            // The lazy and adaptive tiers have done their compiling only when the script has ended.
            for &id in &runner.loaded {
                diagnostics
                    .add(runner.engine.compiler(id), runner.engine.compilation(id))
                    .map_err(|error| error.to_string())?;
            }
            Ok(outcome)
        });
        let outcome = outcome
            .unwrap_or_else(|problem| script::Outcome { passed: 0, failures: vec![problem] });
        outcome.failures.iter().for_each(note);
        (passed, failed) = (passed + outcome.passed, failed + outcome.failures.len());
    }
    diagnostics.finish()?;
    print(format!("{passed} passed, {failed} failed\n"))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
