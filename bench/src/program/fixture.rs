//! What each run of a program starts from: the command before it, and its standard input.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tare_runtime::sys::{EmptyInput, tethered};

use crate::harness::sha256;
use crate::{Error, Suite};

/// `--prepare` and `--stdin`.
#[derive(Clone, Debug, Default)]
pub struct Fixture {
    prepare: Option<OsString>,
    stdin: Option<PathBuf>,
}

/// One run's standard input.
pub struct Stdin {
    file: File,
    /// What `file` is, if none was given.
    empty: Option<EmptyInput>,
}

impl Fixture {
    /// `prepare` is a line for the shell. Without `stdin`, the input is empty.
    pub fn new(prepare: Option<OsString>, stdin: Option<PathBuf>) -> Self {
        Self { prepare, stdin }
    }

    /// An input that the command may write anew is known by its name, and any other by its content.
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
        self.prepare.iter().try_for_each(|line| {
            let failed = |how| Error::Refused(format!("`--prepare {}` {how}", line.display()));
            // A pipe would make us wait for a server that the command leaves running.
            let mut log =
                tempfile::tempfile().map_err(|error| failed(format!("has no log: {error}")))?;
            let status = log.try_clone().and_then(|log| {
                let mut shell = Command::new("sh");
                shell.arg("-c").arg(line).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
                tethered(&mut shell).status()
            });
            match status.map_err(|error| failed(format!("did not start: {error}")))? {
                status if status.success() => Ok(()),
                status => Err(failed(format!(
                    "failed ({status}){}",
                    crate::error::last_words_in(&mut log)
                ))),
            }
        })?;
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
