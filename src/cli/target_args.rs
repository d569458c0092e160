//! `--target`, for the commands that make code without running it.

use super::compiler_args::one_of;
use super::output::Usage;
use tare_jit::{Architecture, Config};

#[derive(clap::Args)]
#[command(next_help_heading = "Compiler options")]
pub struct TargetArgs {
    /// The processor to make code for; --profile-use gives it feedback [default: this one]
    #[arg(long, value_name = "NAME", conflicts_with = "run", value_parser = one_of(&[("x86-64", Architecture::X86_64), ("aarch64", Architecture::Aarch64)]))]
    target: Option<Architecture>,
}

impl TargetArgs {
    pub fn apply(&self, config: &mut Config) -> Result<(), Usage> {
        config.target = self.target.unwrap_or(config.target);
        config.target.why_missing().map_or(Ok(()), |cause| Err(Usage(cause.into())))
    }
}
