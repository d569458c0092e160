//! Getting a program ready to run.

use std::any::Any;
use std::rc::Rc;

use tare_ir::module::FunctionKind;
use tare_jit::{Engine, EngineError, InstanceId};
use tare_runtime::sys::{Diversion, Interrupter, reopen_c_input};
use tare_runtime::wasi::{Capture, Input, Output};
use tare_runtime::{HostFunction, Stop};

use crate::harness::Meter;
use crate::profiler::ALLOC;
use crate::{Error, Fixture, Source, Stdin, Variant};

/// Starts to watch a running program, until what it returns is dropped.
pub type Watch = dyn Fn(Interrupter) -> Result<Box<dyn Any>, String>;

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
    /// What each instance starts from.
    pub fixture: Fixture,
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
    stdin: Stdin,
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
        let stdin = self.fixture.set_up()?;
        let unreadable = |error| Error::file("standard input".as_ref(), error);
        let input = Input::File(stdin.file().try_clone().map_err(unreadable)?.into());
        config.wasi = config.wasi.stdin(input).stderr(Output::Capture(stderr.clone()));
        settings.padding_seed = Some(self.seed.into());

        let calls_c =
            self.preload.iter().map(|(_, library)| library).chain([source]).any(|source| {
                let mut functions = source.module.functions.values();
                functions.any(|function| matches!(function.kind, FunctionKind::Native(_)))
            });
        if calls_c {
            reopen_c_input(stdin.file()).map_err(unreadable)?;
        }
        let mut engine = Engine::new(&config, &settings).map_err(Error::program)?;
        hosts.into_iter().for_each(|(name, function)| engine.define("tare", name, function));
        // Probes and a profile are for the program's own module.
        let mut plain = variant.clone();
        (plain.options.probes, plain.options.profile) = Default::default();
        for (name, library) in &self.preload {
            let id = engine.load(plain.context(&library.module)?).map_err(Error::program)?;
            let _watching = watching(&self.watch, &engine).map_err(Error::program)?;
            let _diverted = divert(calls_c, &stdout).map_err(Error::program)?;
            engine.start_up(id, None).map_err(|error| failure(&library.module.name, &error))?;
            engine.register(name, id);
        }
        let id = engine.load(variant.context(&source.module)?).map_err(Error::program)?;
        let what = variant.applied_to(&source.module.name);
        Ok(Launched { engine, id, stdout, stderr, what, calls_c, stdin, watch: self.watch.clone() })
    }
}

impl Launched {
    /// What the result must say about the calls so far.
    pub fn add_warnings(&self, meter: &mut Meter<'_>) {
        meter.warnings.extend(self.stdin.warning().map(String::from));
        if self.engine.instance(self.id).placement().memory_capacity().is_some() {
            let warning = "`ulimit -v` leaves no room for guard pages, so this code checks each address and is slower";
            meter.warnings.insert(warning.into());
        }
        let has_memory = self.engine.module(self.id).memory.is_some();
        let unseen = [
            (
                has_memory,
                "the growth of linear memory, not what the program's `malloc` does inside it, which `tare run --prof objects` counts",
            ),
            (self.calls_c, "the program's objects, not what its C functions allocate"),
        ];
        for (_, what) in unseen.into_iter().filter(|&(applies, _)| applies) {
            meter
                .warnings
                .extend(meter.has_profiler(ALLOC).then(|| format!("`alloc.*` is {what}")));
        }
    }

    /// Hold on to the result while the program runs. Dropping it adds what C printed to `stdout`.
    pub fn watch(&self) -> Result<impl Sized + use<>, EngineError> {
        Ok((watching(&self.watch, &self.engine)?, divert(self.calls_c, &self.stdout)?))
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

fn watching(
    watch: &Option<Rc<Watch>>,
    engine: &Engine,
) -> Result<Option<Box<dyn Any>>, EngineError> {
    let watching = watch.as_ref().map(|watch| watch(engine.store().interrupter().clone()));
    watching.transpose().map_err(EngineError::Refused)
}

fn failure(what: &str, error: &EngineError) -> Error {
    match error {
        EngineError::Stopped(Stop::Interrupted) => Error::Program(format!("{what}: timed out")),
        _ => Error::Program(format!("{what}: {error}")),
    }
}
