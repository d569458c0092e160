//! A program that a benchmark is about.

use std::rc::Rc;
use std::sync::Arc;

use tare_front::Loaded;
use tare_ir::Module;
use tare_ir::text::DumpOption;
use tare_jit::Config;

use crate::Error;

/// A program that has been loaded, with the bytes that it came from.
#[derive(Clone)]
pub struct Subject {
    pub(crate) bytes: Rc<[u8]>,
    pub(crate) module: Arc<Module>,
    options: Arc<[DumpOption]>,
}

impl Subject {
    /// Loads a program in any input language.
    pub fn load(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let loaded = tare_front::load_on_this_thread(name, bytes).map_err(Error::program)?;
        Ok(Self { bytes: bytes.into(), ..Self::of(loaded) })
    }

    /// Loads the program again, as each run of it does: on this thread, or on all processors.
    pub(crate) fn reload(&self, on_this_thread: bool) -> Result<Self, Error> {
        let Loaded { module, options } = match on_this_thread {
            true => tare_front::load_on_this_thread(&self.module.name, &self.bytes),
            false => tare_front::load(&self.module.name, &*self.bytes),
        }
        .map_err(Error::program)?;
        Ok(Self { bytes: self.bytes.clone(), module, options })
    }

    /// A program that is already loaded, so that its loading cannot be measured.
    pub fn of(Loaded { module, options }: Loaded) -> Self {
        Self { bytes: Rc::default(), module, options }
    }

    /// `config`, with the options that the program recorded if it is a dump.
    pub fn configure(&self, config: &Config) -> Result<Config, Error> {
        config.with_dump(&self.module, &self.options).map_err(Error::refused)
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
