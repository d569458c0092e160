//! Reading, showing and gating on results.

use std::borrow::Cow;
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

/// Compares two results or two profiles, or gives the trend over more results.
pub fn compare(paths: &[PathBuf], limits: &[Limit]) -> Result<Report> {
    let [old, new] = paths else {
        let named = |path: &PathBuf| Ok((path.display().to_string(), read(path)?));
        return Ok(tare_bench::trend(
            &paths.iter().map(named).collect::<Result<Vec<_>>>()?,
            limits,
        )?);
    };
    let [old, new] = [old, new]
        .map(|path| Ok::<_, anyhow::Error>((path.display().to_string(), read_text(path)?)));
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

    fn format(&self) -> Format {
        self.format.or(self.output.as_deref().and_then(Format::of_path)).unwrap_or(Format::Table)
    }

    /// Shows or saves a result. A table has one row for each pass, unless it is `by_place`.
    pub fn deliver(&self, report: &Report, by_place: bool) -> Result<()> {
        let (path, format) = (self.output.as_deref(), self.format());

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
        let is_summed = matches!(format, Format::Table | Format::Markdown) && !by_place;
        let summary = is_summed.then(|| tare_bench::by_pass(report)).flatten();
        deliver(path, summary.as_ref().unwrap_or(report).render(format))
    }

    /// Delivers a result, says why its gate failed, and gives the exit status.
    pub fn deliver_and_judge(&self, report: &Report, by_place: bool) -> Result<ExitCode> {
        let mut shown = Cow::Borrowed(report);
        // On a terminal the reasons follow the table, which need not have them too.
        if report.failed_gate() && self.output.is_none() && self.format() == Format::Table {
            shown.to_mut().gate.iter_mut().for_each(|gate| gate.reasons.clear());
        }
        self.deliver(&shown, by_place)?;
        for reason in report.gate.iter().flat_map(|gate| &gate.reasons) {
            note(format_args!("error: {}", printable(reason)));
        }
        Ok(ExitCode::from(u8::from(report.failed_gate())))
    }
}
