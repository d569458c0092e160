//! `tare test`.

use super::input::read_text;
use super::output::{deliver, show};
use crate::Registry;
use anyhow::{Context, Result, anyhow, bail};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tare_check::file_test::{check_runs, machine_listing};
use tare_passes::{Failure, FileTest};
use tare_runtime::sys::Child;
use walkdir::WalkDir;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare test tests/files
  tare test tests/files/gvn/new.ir --bless

A test is an .ir file, then `; expected` and the graphs that should come out. Its passes are those of
`; passes: A,B`, or else its folder's name; for a dump, the next step. Each `; run: FUNCTION ARGS`
must do the same with them as without. Exit status: 1 if a test fails.")]
pub struct TestCommand {
    /// File tests, or folders to search for .ir files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the graphs that come out into each file that expects others
    #[arg(long)]
    bless: bool,
    /// Run one test in this process. Otherwise each gets its own, since a pass may crash.
    #[arg(long, hide = true)]
    here: bool,
}

const BLESSED: u8 = 3;

pub fn run(command: &TestCommand, registry: &Registry) -> Result<ExitCode> {
    if let (true, [file]) = (command.here, &command.paths[..]) {
        return match check(file, registry, command.bless) {
            Ok(false) => Ok(ExitCode::SUCCESS),
            Ok(true) => show(&format!("blessed {}", file.display())).map(|()| BLESSED.into()),
            Err(problem) => show(&format!("FAILED {}: {problem}\n\n", file.display()))
                .map(|()| ExitCode::FAILURE),
        };
    }
    let mut files = Vec::new();
    for path in &command.paths {
        let before = files.len();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| anyhow!("{error}"))?;
            let is_test = entry.depth() == 0
                || entry.path().extension().is_some_and(|extension| extension == "ir");
            files.extend((is_test && !entry.file_type().is_dir()).then(|| entry.into_path()));
        }
        if files.len() == before {
            bail!("{}: there is no .ir file in it", path.display());
        }
    }
    let (mut failed, mut blessed) = (0, 0);
    for file in &files {
        let mut test = tare_runtime::sys::command_for(std::env::current_exe()?);
        test.args(["test", "--here"]).args(command.bless.then_some("--bless")).arg("--").arg(file);
        let status = Child::spawn(&mut test)
            .and_then(|mut child| child.wait())
            .context("cannot run this binary again")?;
        match status.code() {
            Some(0) => {}
            Some(code) if code == i32::from(BLESSED) => blessed += 1,
            Some(1) => failed += 1,
            _ => {
                failed += 1;
                show(&format!("FAILED {}: it crashed ({status})\n\n", file.display()))?;
            }
        }
    }
    let summary = format!("{} passed, {failed} failed", files.len() - failed - blessed);
    show(&if command.bless { format!("{summary}, {blessed} blessed") } else { summary })?;
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// Runs one file test, and gives whether `--bless` rewrote it. A file is never blessed if one of
/// its `; run:` calls behaves differently after the passes.
fn check(file: &Path, registry: &Registry, bless: bool) -> Result<bool> {
    let test =
        FileTest::new(file, &read_text(file)?, &registry.passes)?.with_back_end(machine_listing);
    let checked = test.check();
    if !matches!(checked, Err(Failure::Broken(_))) {
        check_runs(&test, &registry.passes).map_err(|problem| anyhow!(problem))?;
    }
    match checked {
        Err(Failure::Unexpected(_)) if bless => {}
        Ok(()) if bless && !test.expects_graphs() => {}
        checked => return Ok(checked.map(|()| false)?),
    }
    deliver(Some(file), test.blessed()?).map(|()| true)
}
