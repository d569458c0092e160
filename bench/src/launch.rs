//! Getting a program ready to run.

use std::any::Any;
use std::rc::Rc;

use tare_ir::module::FunctionKind;
use tare_jit::{Engine, EngineError, InstanceId};
use tare_runtime::sys::{Diversion, Interrupter};
use tare_runtime::wasi::{Capture, Input, Output};
use tare_runtime::{HostFunction, Stop};

use crate::{Error, Source, Variant};

/// Starts to watch a running program, until what it returns is dropped.
pub type Watch = dyn Fn(Interrupter) -> Box<dyn Any>;

/// What every instance of a benchmark gets. Start from the default and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Launch {
    /// Modules to load first, each with the name that it is imported by.
    pub preload: Vec<(String, Source)>,
    /// Decides where the code is placed.
    pub seed: u32,
    /// Watches each call, to stop one that takes too long.
    pub watch: Option<Rc<Watch>>,
}

/// A compiled program that has not started, with its output captured.
pub(crate) struct Launched {
    pub engine: Engine,
    pub id: InstanceId,
    pub stdout: Capture,
    pub stderr: Capture,
    /// Names the program and the variant in messages.
    what: String,
    calls_c: bool,
    watch: Option<Rc<Watch>>,
}

impl Launch {
    /// Compiles `source` afresh, for a new instance that can also import `hosts` from `tare`.
    pub(crate) fn load(
        &self,
        source: &Source,
        variant: &Variant,
        hosts: Vec<(&str, HostFunction)>,
    ) -> Result<Launched, Error> {
        let (stdout, stderr) = (Capture::default(), Capture::default());
        let (mut config, mut settings) = (variant.config.clone(), variant.settings.clone());
        config.stdout = Output::Capture(stdout.clone());
        config.wasi = config.wasi.stdin(Input::Empty).stderr(Output::Capture(stderr.clone()));
        settings.padding_seed = Some(self.seed.into());

        let calls_c =
            self.preload.iter().map(|(_, library)| library).chain([source]).any(|source| {
                let mut functions = source.module.functions.values();
                functions.any(|function| matches!(function.kind, FunctionKind::Native(_)))
            });
        let mut engine = Engine::new(&config, &settings).map_err(Error::program)?;
        hosts.into_iter().for_each(|(name, function)| engine.define("tare", name, function));
        // Probes and a profile are for the program's own module.
        let mut plain = variant.clone();
        (plain.options.probes, plain.options.profile) = Default::default();
        for (name, library) in &self.preload {
            let id = engine.load(plain.context(&library.module)?).map_err(Error::program)?;
            let _watching = watching(&self.watch, &engine);
            let _diverted = divert(calls_c, &stdout).map_err(Error::program)?;
            engine.start_up(id).map_err(|error| failure(&library.module.name, &error))?;
            engine.register(name, id);
        }
        let id = engine.load(variant.context(&source.module)?).map_err(Error::program)?;
        let what = match variant.label().as_str() {
            "" => source.module.name.clone(),
            label => format!("{} with {label}", source.module.name),
        };
        Ok(Launched { engine, id, stdout, stderr, what, calls_c, watch: self.watch.clone() })
    }
}

impl Launched {
    pub fn start(&mut self) -> Result<(), EngineError> {
        self.engine.start_up(self.id)
    }

    /// Hold on to the result while the program runs. Dropping it adds what C printed to `stdout`.
    pub fn watch(&self) -> Result<impl Sized + use<>, EngineError> {
        Ok((watching(&self.watch, &self.engine), divert(self.calls_c, &self.stdout)?))
    }

    pub fn failure(&self, error: &EngineError) -> Error {
        failure(&self.what, error)
    }
}

fn divert(calls_c: bool, stdout: &Capture) -> Result<Option<Diversion>, EngineError> {
    calls_c.then(|| Diversion::new(Output::Capture(stdout.clone()))).transpose().map_err(|error| {
        EngineError::Stopped(Stop::Host(format!("cannot capture what C prints: {error}")))
    })
}

fn watching(watch: &Option<Rc<Watch>>, engine: &Engine) -> Option<Box<dyn Any>> {
    watch.as_ref().map(|watch| watch(engine.store().interrupter().clone()))
}

fn failure(what: &str, error: &EngineError) -> Error {
    match error {
        EngineError::Stopped(Stop::Interrupted) => Error::Program(format!("{what}: timed out")),
        _ => Error::Program(format!("{what}: {error}")),
    }
}
