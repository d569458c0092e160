//! `tare passes`, `tare samples` and `tare completions`.

use super::compiler_args::{CompilerArgs, bad_input};
use super::config_file::{self, Flag};
use super::output::print;
use crate::Registry;
use anyhow::Result;
use std::fmt::Write;
use std::process::ExitCode;
use tare_jit::Config;
use tare_passes::{CodegenOpt, InlineLimits, Level, MachinePass, OptionsError};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare passes
  tare passes -O1 --disable-pass gvn
  tare passes --format toml > tare.toml")]
pub struct PassesCommand {
    /// A list to read; or the options' values, as a file for --config
    #[arg(long, value_parser = ["text", "toml"], default_value = "text")]
    format: String,
    #[command(flatten)]
    compiler: CompilerArgs,
}

/// `given` are the command's flags.
pub fn passes(
    command: &PassesCommand,
    mut given: Vec<Flag>,
    registry: &Registry,
) -> Result<ExitCode> {
    let chosen = command.compiler.config(registry)?;
    if command.format == "toml" {
        given.retain(Flag::is_configurable);
        return print(config_file::defaults(&chosen, given)).map(|()| ExitCode::SUCCESS);
    }
    let mut out = String::from("Passes:\n");
    for pass in registry.passes.passes() {
        writeln!(out, "  {:19}{}", pass.name(), pass.description())?;
    }
    let pipeline = |config: &Config| config.pipeline(None).map(|pipeline| pipeline.to_string());
    out += "\nPipelines:\n";
    let mut plain = registry.config();
    for level in [Level::O0, Level::O1, Level::O2] {
        plain.options.level = level;
        writeln!(out, "  -{level:?}  {}", pipeline(&plain)?)?;
    }
    if pipeline(&chosen)? != pipeline(&plain)? {
        writeln!(out, "  with these options: {}", pipeline(&chosen)?)?;
    }
    out += "  A pass is left out where it does not pay, unless --enable-pass names it.\n";
    out += "\nPasses of the direct back end, in order, at every level:\n";
    for pass in MachinePass::ALL {
        writeln!(out, "  {:19}{}", pass.name(), pass.description())?;
    }
    out += "  All but isel, frame and encode can be disabled.\n";
    out += "\nCodegen optimizations, on at every level (--disable-pass NAME):\n";
    for opt in CodegenOpt::ALL.iter().filter(|opt| MachinePass::find(opt.name()).is_none()) {
        writeln!(out, "  {:19}{}", opt.name(), opt.description())?;
    }
    out +=
        "\nOptions (--pass-option PASS.NAME=N, --passes 'PASS(NAME=N)', --vary PASS.NAME=A,B):\n";
    for pass in
        registry.passes.passes().iter().filter(|pass| pass.options() != InlineLimits::OPTIONS)
    {
        for option in pass.options() {
            let name = format!("{}.{}", pass.name(), option.name());
            writeln!(out, "  {name:24} {:5}  {}", option.default(), option.description())?;
        }
    }
    out += "  The options of `inline` are its limits.\n";
    out += "\nInlining limits (--inline-limit NAME=N):\n";
    for (name, value, meaning) in chosen.options.limits.describe() {
        writeln!(out, "  {name:12}{value:6}  {meaning}")?;
    }
    print(out).map(|()| ExitCode::SUCCESS)
}

pub fn samples(name: Option<&str>) -> Result<ExitCode> {
    let all = tare_corpus::samples().iter();
    let text = match name.map(|name| tare_corpus::sample(name).ok_or(name)) {
        None => all.map(|it| format!("{:16}{}\n", it.name(), it.description())).collect(),
        Some(Ok(sample)) => sample.source().to_string(),
        Some(Err(name)) => {
            let known: Vec<_> = all.map(|sample| sample.name()).collect();
            return Err(bad_input(OptionsError::unknown("sample", name, &known)));
        }
    };
    print(text).map(|()| ExitCode::SUCCESS)
}

pub fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "tare", &mut script);
    print(script).map(|()| ExitCode::SUCCESS)
}
