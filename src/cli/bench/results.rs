//! Reading, showing and gating on results.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use tare_bench::{Limit, Pairing};
use tare_report::{Format, Profile, Report, printable};

use crate::cli::compiler_args::one_of;
use crate::cli::input::read_text;
use crate::cli::output::{deliver, note, warn, warn_of_extension};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// How to show the result [default: by the file's extension, else table]
    #[arg(long, value_parser = one_of(Format::NAMED))]
    format: Option<Format>,
    /// Write the result to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct GateArgs {
    /// Fail if a metric surely rose by more than this, as in time=5 or alloc.bytes=0
    #[arg(long, value_name = "METRIC=PERCENT", value_delimiter = ',')]
    pub fail_above: Vec<Limit>,
}

pub fn read(path: &Path) -> Result<Report> {
    Report::from_json(read_text(path)?.as_bytes()).with_context(|| path.display().to_string())
}

/// Two results, or two profiles.
pub fn compare(paths: [&Path; 2], limits: &[Limit]) -> Result<Report> {
    let [old, new] =
        paths.map(|path| Ok::<_, anyhow::Error>((path.display().to_string(), read_text(path)?)));
    let sides = [old?, new?];
    let is_profile = |text: &str| {
        serde_json::from_str::<serde_json::Value>(text).is_ok_and(|it| it["kind"] == "profile")
    };
    let mut comparison = if sides.iter().any(|(_, text)| is_profile(text)) {
        let [old, new] = sides.each_ref().map(|(name, text)| {
            Profile::from_json(text).map_err(|cause| anyhow!("{name}: {cause}"))
        });
        tare_bench::compare_profiles(&old?, &new?, limits)?
    } else {
        let [old, new] = sides
            .each_ref()
            .map(|(name, text)| Report::from_json(text.as_bytes()).with_context(|| name.clone()));
        tare_bench::compare(&old?, &new?, limits, Pairing::Independent)?
    };
    comparison.settings.insert("names".into(), sides.map(|(name, _)| name).to_vec().into());
    Ok(comparison)
}

impl OutputArgs {
    /// The file to write, if any.
    pub fn path(&self) -> Option<&PathBuf> {
        self.output.as_ref()
    }

    pub fn deliver(&self, report: &Report) -> Result<()> {
        let path = self.output.as_deref();
        let format = self.format.or(path.and_then(Format::of_path)).unwrap_or(Format::Table);
        if self.format.is_none() && format == Format::Table {
            path.inspect(|path| {
                warn_of_extension(
                    path,
                    &["txt"],
                    "a table",
                    "--format, or a name in .json, .csv, .md or .html,",
                )
            });
        }
        // A table on the terminal has them at its foot.
        if format != Format::Table || path.is_some() {
            report.warnings.iter().for_each(|warning| warn(printable(warning)));
        }
        deliver(path, report.render(format))
    }
}

/// The exit status of a comparison, after saying why its gate failed.
pub fn judge(comparison: &Report) -> ExitCode {
    for reason in comparison.gate.iter().flat_map(|gate| &gate.reasons) {
        note(format_args!("error: {}", printable(reason)));
    }
    ExitCode::from(u8::from(comparison.failed_gate()))
}
