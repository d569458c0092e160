//! `Source`, a program that has been read and validated but not yet compiled.

use crate::{Error, ErrorKind};
use std::borrow::Cow;
use std::io::Read;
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

    /// Reads and checks the program in a file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Source, Error> {
        let name = path.as_ref().display().to_string();
        let bytes = read_bounded(path.as_ref())
            .map_err(|error| Error::new(ErrorKind::Input, format!("{name}: {error}")))?;
        Source::load(&name, bytes.into())
    }
}

/// Reads a file, but at most one byte more than the largest input, so that an endless file is
/// refused too.
pub(crate) fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, limit) = (std::fs::File::open(path)?, tare_front::MAX_BYTES as u64 + 1);
    let size = file.metadata()?.len();
    if size >= limit {
        return Err(std::io::Error::other("the file is larger than 1 GiB"));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Source").field(&self.0.module.name).finish()
    }
}
