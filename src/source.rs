//! A program before it is compiled.

use crate::{Error, ErrorKind};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use tare_ir::Module;

/// A valid program in `.tare`, `.wasm`, `.wat` or `.ir` form. It can be compiled many times.
#[derive(Clone)]
pub struct Source(pub(crate) Arc<Module>);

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
        Source::loaded(tare_front::load(name, bytes.as_ref()))
    }

    pub(crate) fn from_vec(name: &str, bytes: Vec<u8>) -> Result<Source, Error> {
        Source::loaded(tare_front::load_owned(name, bytes))
    }

    fn loaded(module: Result<Module, tare_front::LoadError>) -> Result<Source, Error> {
        module.map(Arc::new).map(Source).map_err(|error| Error::new(ErrorKind::Input, error))
    }

    /// Reads and checks the program in a file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Source, Error> {
        let name = path.as_ref().display().to_string();
        let bytes = read_bounded(path.as_ref())
            .map_err(|error| Error::new(ErrorKind::Input, format!("{name}: {error}")))?;
        Source::from_vec(&name, bytes)
    }
}

/// Stops a little past the largest input, so that an endless file is refused too.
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
        f.debug_tuple("Source").field(&self.0.name).finish()
    }
}
