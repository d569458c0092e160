//! The fixture of a program's runs: the shell command that is run before each, and the standard
//! input that each gets.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use tare_runtime::sys::{Child, EmptyInput};

use crate::harness::sha256;
use crate::{Error, Suite};

/// `--prepare` and `--stdin`.
#[derive(Clone, Debug, Default)]
pub struct Fixture {
    /// A line that the shell runs before each run of the program.
    pub prepare: Option<OsString>,
    /// The file that each run reads as its standard input. Without one, the input is empty.
    pub stdin: Option<PathBuf>,
    /// The time that the shell may take.
    pub timeout: Option<Duration>,
}

/// One run's standard input.
pub struct Stdin {
    file: File,
    /// If no input was given, the empty file behind `file`, which can tell whether it was read.
    empty: Option<EmptyInput>,
}

impl Fixture {
    /// Records the fixture in the result's settings. The input is recorded by its hash, or by its
    /// name if the command may rewrite it.
    pub(crate) fn note_in(&self, suite: &mut Suite) -> Result<(), Error> {
        self.prepare.iter().for_each(|line| suite.set("prepare", line.to_string_lossy().into()));
        let Some(path) = &self.stdin else { return Ok(()) };
        let known_by = match self.prepare {
            Some(_) => path.display().to_string(),
            None => sha256([&self
                .set_up()
                .and_then(|_| std::fs::read(path).map_err(|error| Error::file(path, error)))?[..]]),
        };
        suite.set("stdin", known_by.into());
        Ok(())
    }

    /// Runs the command, and then opens the input, which the command may have written.
    pub fn set_up(&self) -> Result<Stdin, Error> {
        self.prepare.iter().try_for_each(|line| self.run_prepare(line))?;
        let Some(path) = &self.stdin else {
            let empty = EmptyInput::new().and_then(|empty| Ok((empty.file().try_clone()?, empty)));
            let (file, empty) =
                empty.map_err(|error| Error::file("standard input".as_ref(), error))?;
            return Ok(Stdin { file, empty: Some(empty) });
        };
        if !path.metadata().map_err(|error| Error::file(path, error))?.is_file() {
            return Err(Error::file(
                path,
                "every run reads --stdin again, so it must be a file, not a pipe or a device",
            ));
        }
        Ok(Stdin { file: File::open(path).map_err(|error| Error::file(path, error))?, empty: None })
    }

    fn run_prepare(&self, line: &OsStr) -> Result<(), Error> {
        let failed = |how| Error::Refused(format!("`--prepare {}` {how}", line.display()));
        let did_not_run = |error| failed(format!("did not run: {error}"));
        // The output goes to a file. Reading a pipe would block for as long as a server that the
        // command has started keeps it open.
        let mut log = tempfile::tempfile().map_err(did_not_run)?;
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(line).stdin(Stdio::null()).stdout(Stdio::null());
        shell.stderr(log.try_clone().map_err(did_not_run)?);
        let mut child = Child::spawn(&mut shell).map_err(did_not_run)?;
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        let how = match child.wait_for(timeout).map_err(did_not_run)? {
            Some(status) if status.success() => {
                return child.keep_descendants().map_err(did_not_run);
            }
            Some(status) => format!("failed ({status})"),
            None => format!("timed out after {timeout:?} (see --timeout)"),
        };
        Err(failed(how + &crate::error::last_words_in(&mut log)))
    }
}

impl Stdin {
    /// The open file.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// A warning, if the program has read an input that it was not given.
    pub fn warning(&self) -> Option<&'static str> {
        let warning =
            "the program reads standard input, which is empty; give it one with --stdin FILE";
        self.empty.as_ref().filter(|empty| empty.was_read()).map(|_| warning)
    }
}
