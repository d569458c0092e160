//! Results go to stdout or a file; everything else goes to stderr.

use anyhow::{Context, Result, bail};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tare_jit::EngineError;
use tare_runtime::{Stop, exit_code};

/// A usage error: the command line is wrong, whatever the input is. It gives exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

#[derive(Debug, thiserror::Error)]
#[error("timed out after {0:?} (see --timeout)")]
pub struct TimedOut(pub std::time::Duration);

/// The exit status after a time-out, the same as that of `timeout(1)`.
const TIMED_OUT: u8 = 124;

/// Ends the process because a program has run out of time and cannot be interrupted.
pub fn exit_timed_out(limit: std::time::Duration) {
    note(format_args!("error: {}", TimedOut(limit)));
    tare_runtime::sys::end_children();
    std::process::exit(TIMED_OUT.into());
}

/// Writes to stdout. A closed pipe, as after `| head`, is not an error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

/// Writes lines to stdout. Control characters other than line breaks are escaped.
pub fn show(text: &str) -> Result<()> {
    print(printable_lines(text))
}

fn printable_lines(text: &str) -> String {
    text.lines().map(|line| tare_report::printable(line) + "\n").collect()
}

/// Writes atomically to the file at `path`, or to stdout if there is no path.
pub fn deliver(path: Option<&Path>, text: impl AsRef<[u8]>) -> Result<()> {
    let Some(path) = path else { return print(text) };
    tare_report::write_whole(path, text.as_ref())
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses, before any work, an output that plainly cannot be written or that would replace an input.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let identity = |path: &Path| {
        path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
    };
    let inputs: Vec<_> =
        inputs.into_iter().filter_map(|path| Some((identity(path)?, path))).collect();
    let mut earlier = std::collections::HashSet::new();
    for path in outputs {
        let (name, file) = (path.display(), identity(path));
        let is_device = path.exists() && file.is_none();
        if !is_device && !earlier.insert(std::path::absolute(path)?) {
            bail!(Usage(format!("cannot write {name}: two outputs have that name")));
        }
        if let Some((_, input)) = inputs.iter().find(|(input, _)| Some(*input) == file) {
            bail!(Usage(format!("cannot write {name}: it is the input {}", input.display())));
        }
        if path.is_dir() {
            bail!("cannot write {name}: it is a folder");
        }
        if path.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
            bail!("cannot write {name}: its folder does not exist");
        }
    }
    Ok(())
}

/// Writes lines to stderr. Control characters other than line breaks are escaped.
pub fn note(text: impl std::fmt::Display) {
    // A failure to write to stderr cannot be reported anywhere.
    let _ = std::io::stderr().write_all(printable_lines(&text.to_string()).as_bytes());
}

pub fn warn(text: impl std::fmt::Display) {
    // A trial of `bisect` or `reduce` prints no warnings. They depend on what was optimized, and
    // would make the trials' outputs differ.
    if !tare_check::bisect::is_trial() {
        note(format_args!("warning: {text}"));
    }
}

/// Warns if `path` has an extension, and it is none of those `usual` for the `content` that it gets.
pub fn warn_of_extension(path: &Path, usual: &[&str], content: &str, choice: &str) {
    if path
        .extension()
        .is_some_and(|given| !usual.iter().any(|usual| given.eq_ignore_ascii_case(usual)))
    {
        warn(format_args!("{} gets {content}; {choice} chooses another format", path.display()));
    }
}

/// Reports an error, and gives the exit status for it.
pub fn failure(error: &anyhow::Error) -> ExitCode {
    let status = match error.downcast_ref::<EngineError>() {
        Some(&EngineError::Stopped(Stop::Exit(status))) => return exit_code(status).into(),
        // These are the statuses that a shell reports after SIGPIPE and SIGABRT.
        Some(EngineError::Stopped(Stop::BrokenPipe)) => return ExitCode::from(141),
        Some(EngineError::Stopped(Stop::Trap(_))) => 134,
        _ if error.is::<TimedOut>() => TIMED_OUT,
        _ if error.is::<Usage>() || error.is::<tare_passes::OptionsError>() => 2,
        _ => 1,
    };
    // The language's diagnostics come with their own heading.
    let message = format!("{error:#}");
    note(if message.starts_with("error") { message } else { format!("error: {message}") });
    ExitCode::from(status)
}
