//! `Source`, a program that has been read and validated but not yet compiled.

use crate::{Error, ErrorKind};
use std::borrow::Cow;
use std::path::Path;
use tare_front::Loaded;
use tare_jit::Config;
use tare_passes::OptionsError;

/// A valid program in `.tare`, `.wasm`, `.wat` or `.ir` form. It can be compiled many times.
#[derive(Clone)]
pub struct Source(pub(crate) Loaded);

impl Source {
    /// Reads and checks a program. A `name` in `.wasm` or `.wat` admits only WebAssembly.
    /// Otherwise the content decides the language, and failing that the extension.
    ///
    /// ```
    /// let error = tare::Source::from_bytes("bad.tare", "fn main() { missing(); }").unwrap_err();
    /// assert_eq!(error.kind(), tare::ErrorKind::Input);
    /// assert!(error.to_string().contains("bad.tare:1:13"));
    /// ```
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]>) -> Result<Source, Error> {
        Source::load(name, bytes.as_ref().into())
    }

    pub(crate) fn load(name: &str, bytes: Cow<[u8]>) -> Result<Source, Error> {
        tare_front::load(name, bytes)
            .map(Source)
            .map_err(|error| Error::new(ErrorKind::Input, error))
    }

    /// `config`, with the options that the source recorded if it is a dump.
    pub(crate) fn configure(&self, config: &Config) -> Result<Config, OptionsError> {
        config.with_dump(&self.0.module, &self.0.options)
    }

    /// Reads and checks the program in a file. The names and the debug information of a large
    /// WebAssembly module are read only when they are needed, so the file stays open.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Source, Error> {
        tare_front::load_file(path.as_ref())
            .map(Source)
            .map_err(|error| Error::new(ErrorKind::Input, error))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Source").field(&self.0.module.name).finish()
    }
}
