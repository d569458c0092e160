//! A program that a benchmark is about.

use std::rc::Rc;
use std::sync::Arc;

use tare_ir::Module;

use crate::Error;

/// A program that has been loaded, with the bytes that it came from.
#[derive(Clone)]
pub struct Subject {
    pub(crate) bytes: Rc<[u8]>,
    pub(crate) module: Arc<Module>,
}

impl Subject {
    /// Loads a program in any input language.
    pub fn load(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let module = tare_front::load_on_this_thread(name, bytes).map_err(Error::program)?;
        Ok(Self { bytes: bytes.into(), module: Arc::new(module) })
    }

    /// A module that is already loaded, so that its loading cannot be measured.
    pub fn of(module: Arc<Module>) -> Self {
        Self { bytes: Rc::default(), module }
    }

    /// One of the samples that come with tare.
    pub fn sample(sample: &tare_corpus::Sample) -> Result<Self, Error> {
        Self::load(sample.file_name(), sample.source().as_bytes())
    }

    /// Its module.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The file's name without its folder, so that results from two checkouts can be compared.
    pub(crate) fn short_name(&self) -> &str {
        self.module.name.rsplit('/').next().unwrap_or_default()
    }
}
