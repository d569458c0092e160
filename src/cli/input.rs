//! Finding the program that the command line names.

use crate::Source;
use anyhow::{Result, anyhow, bail};
use std::path::Path;

/// The content of a file or a sample.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads the file at `path`, or if there is none, the sample of that name.
    pub fn read(path: &Path) -> Result<Input> {
        let name = path.display().to_string();
        if let Some(sample) = tare_corpus::sample(&name).filter(|_| !path.is_file()) {
            return Ok(Input { name: sample.file_name().into(), bytes: sample.source().into() });
        }
        if !path.exists() && path.extension().is_none() && !name.contains('/') {
            bail!("{name}: no such file or sample; `tare samples` lists the samples");
        }
        Ok(Input { bytes: read_bytes(path)?, name })
    }

    /// Like [`read`](Self::read), but refuses a pipe or a device, since each fork of a benchmark
    /// reads the file again.
    pub fn read_again(path: &Path) -> Result<Input> {
        if path.exists() && !path.is_file() && !path.is_dir() {
            bail!(
                "{}: every fork reads the input again, so it must be a file, not a pipe or a device",
                path.display()
            );
        }
        Input::read(path)
    }

    /// Splits a component into its core modules, named as in `app.wasm#0`. Any other input is
    /// returned whole.
    pub fn take_apart(self) -> Result<Vec<Input>> {
        let Some(modules) = tare_front::wasm::core_modules(&self.name, &self.bytes)? else {
            return Ok(vec![self]);
        };
        Ok(modules
            .into_iter()
            .enumerate()
            .map(|(index, bytes)| Input { name: format!("{}#{index}", self.name), bytes })
            .collect())
    }

    pub fn load(self) -> Result<Source> {
        Ok(Source::load(&self.name, self.bytes.into())?)
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    tare_front::read_bounded(path).map_err(|error| anyhow!("{}: {error}", path.display()))
}

/// Reads a UTF-8 file, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read_bytes(path)?).map_err(|error| {
        anyhow!(
            "{}: at byte {}: the file is not UTF-8; save it as UTF-8",
            path.display(),
            error.utf8_error().valid_up_to()
        )
    })?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
