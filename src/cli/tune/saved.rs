//! The state of a search, which is kept beside its result so that a second run can go on from the first.

use super::workload::Workload;
use crate::cli::input::read_text;
use crate::cli::output::{deliver, note};
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use tare_bench::tune::{Group, Setting, State};

const FORMAT: u64 = 1;
const KIND: &str = "tune";

/// A setting under which a program misbehaved, and the report of that.
pub type Fault = (Setting, String);

pub struct Saved {
    pub path: PathBuf,
    /// All that the costs depend on. A state is of use only to a search that has the same.
    subject: Value,
}

impl Saved {
    pub fn beside(output: &Path, workload: &Workload) -> Result<Saved> {
        let flags = workload
            .fixed
            .iter()
            .chain(&workload.fixture)
            .map(|flag| flag.word().to_string_lossy().into_owned());
        let inputs = workload
            .of(Group::Tuned)
            .map(|(_, input)| json!([input.to_string(), input.subject.module().digest()]));
        let command = workload.command;
        let changed = |path: &Path| {
            path.metadata()
                .and_then(|file| file.modified())
                .ok()
                .map(|time| humantime::format_rfc3339_nanos(time).to_string())
        };
        let files = command.options.inputs().chain(&command.fixture.stdin);
        let subject = json!({
            "files": Vec::from_iter(files.map(|path| changed(path))),
            "inputs": Vec::from_iter(inputs),
            "options": Vec::from_iter(flags),
            "start": workload.start,
            "aim": command.aim_name(),
            "prof": command.prof,
            "built": changed(&std::env::current_exe()?),
        });
        Ok(Saved { path: output.with_added_extension("state"), subject })
    }

    /// The state that an earlier run of the same search left, if there is one, and the miscompiles that it found.
    pub fn read(&self) -> Result<Option<(State, Vec<Fault>)>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let (name, advice) = (self.path.display(), "delete it to start anew");
        let damaged = || format!("{name}: this is not the state of a search; {advice}");
        let mut file: Value =
            serde_json::from_str(&read_text(&self.path)?).with_context(damaged)?;
        if file["kind"] != KIND {
            bail!(damaged());
        } else if file["format"] != FORMAT {
            bail!(
                "{name}: the file is of format {}, and this tare reads format {FORMAT}; {advice}",
                file["format"]
            );
        } else if file["subject"] != self.subject {
            note(format_args!(
                "{name} is of other programs, options or another build of tare, so the search starts anew."
            ));
            return Ok(None);
        }
        let state: State = serde_json::from_value(file["state"].take()).with_context(damaged)?;
        note(format_args!("Going on from the {} trials in {name}.", state.trials.len()));
        Ok(Some((state, serde_json::from_value(file["faults"].take()).with_context(damaged)?)))
    }

    /// Saves the state, unless it has nothing to replace an older one with yet.
    pub fn write(&self, state: &State, faults: &[Fault]) -> Result<()> {
        if state.trials.is_empty() {
            return Ok(());
        }
        deliver(
            Some(&self.path),
            json!({"kind": KIND, "format": FORMAT, "subject": self.subject, "state": state, "faults": faults})
                .to_string(),
        )
    }
}
