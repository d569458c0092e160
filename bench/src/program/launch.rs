//! Compiles and instantiates a program for one run, with its output captured.

use tare_ir::module::FunctionKind;
use tare_jit::{Engine, EngineError, Session};
use tare_runtime::sys::{Diversion, Timeout, reopen_c_input};
use tare_runtime::wasi::{Capture, Input, Output};
use tare_runtime::{HostFunction, Stop};

use crate::harness::Meter;
use crate::profiler::ALLOC;
use crate::{Error, Fixture, Stdin, Subject, Variant};

/// The settings that all instances in a benchmark share.
#[derive(Clone, Default)]
pub struct Launch {
    /// Decides where the code is placed.
    pub seed: u32,
    /// Stops a call that takes too long.
    pub timeout: Option<Timeout>,
    /// What each instance starts from.
    pub fixture: Fixture,
}

/// A compiled program that has not started, with its output captured.
pub(crate) struct Launched {
    pub session: Session,
    pub stdout: Capture,
    pub stderr: Capture,
    /// Names the program and the variant in messages.
    what: String,
    calls_c: bool,
    stdin: Stdin,
    timeout: Option<Timeout>,
}

impl Launch {
    /// Compiles `subject` afresh, for a new instance that can also import `hosts` from `tare`.
    pub(crate) fn load(
        &self,
        subject: &Subject,
        variant: &Variant,
        hosts: Vec<(&str, HostFunction)>,
    ) -> Result<Launched, Error> {
        self.load_with(self.fixture.set_up()?, subject, variant, hosts)
    }

    /// The same, after the fixture has been set up.
    pub(super) fn load_with(
        &self,
        stdin: Stdin,
        subject: &Subject,
        variant: &Variant,
        hosts: Vec<(&str, HostFunction)>,
    ) -> Result<Launched, Error> {
        let (stdout, stderr) = (Capture::default(), Capture::default());
        let unreadable = |error| Error::file("standard input".as_ref(), error);
        let input = Input::File(stdin.file().try_clone().map_err(unreadable)?.into());
        let mut config = subject.configure(&variant.config)?;
        config.run.stdout = Output::Capture(stdout.clone());
        (config.run.wasi.stdin, config.run.wasi.stderr) = (input, Output::Capture(stderr.clone()));
        // All runs must give the same output, whatever their tier.
        config.run.wasi.has_fixed_seed = true;
        // The clock can steer a program, and with it what gets optimized.
        config.run.wasi.has_virtual_clock |=
            config.is_repeatable() && (config.is_countable || config.records);
        config.padding_seed = Some(self.seed.into());

        let modules = config.preload.iter().map(|(_, library)| library).chain([&subject.module]);
        let mut functions = modules.flat_map(|module| module.functions.values());
        let calls_c = functions.any(|function| matches!(function.kind, FunctionKind::Native(_)));
        if calls_c {
            reopen_c_input(stdin.file()).map_err(unreadable)?;
        }
        let (what, mut _guards) = (variant.applied_to(&subject.module.name), None);
        let session = Session::with(&config, &subject.module, |engine| {
            hosts.into_iter().for_each(|(name, function)| engine.define("tare", name, function));
            engine.reuse(variant.precompiled.clone());
            let preloads = !config.preload.is_empty();
            _guards =
                preloads.then(|| guards(engine, self.timeout, calls_c, &stdout)).transpose()?;
            Ok(())
        });
        let session =
            session.map_err(|error| failure(&variant.applied_to("a preloaded module"), &error))?;
        Ok(Launched { session, stdout, stderr, what, calls_c, stdin, timeout: self.timeout })
    }
}

impl Launched {
    /// Adds the warnings that apply to the calls made so far.
    pub fn add_warnings(&self, meter: &mut Meter<'_>) {
        meter.warnings.extend(self.stdin.warning().map(String::from));
        let instance = self.session.instance();
        let mut narrow = instance
            .module()
            .memories
            .iter()
            .filter(|(_, memory)| memory.index == tare_ir::Type::I32);
        if narrow.any(|(id, _)| instance.placement().memory(id).capacity.is_some()) {
            let warning = "`ulimit -v` leaves no room for guard pages, so this code checks each address and is slower";
            meter.warnings.insert(warning.into());
        }
        let has_memory = !self.session.instance().module().memories.is_empty();
        let unseen = [
            (
                has_memory,
                "any objects and the growth of linear memory, not what the program's `malloc` does there, which `tare run --prof objects` counts",
            ),
            (self.calls_c, "the program's objects, not what its C functions allocate"),
        ];
        for (_, what) in unseen.into_iter().filter(|&(applies, _)| applies) {
            meter
                .warnings
                .extend(meter.has_profiler(ALLOC).then(|| format!("`alloc.*` is {what}")));
        }
    }

    /// Starts the timeout, and captures what C functions print. Keep the result while the program
    /// runs; dropping it adds the captured output to `stdout`.
    pub fn watch(&self) -> Result<impl Sized + use<>, EngineError> {
        guards(&self.session.engine, self.timeout, self.calls_c, &self.stdout)
    }

    pub fn failure(&self, error: &EngineError) -> Error {
        failure(&self.what, error)
    }
}

fn guards(
    engine: &Engine,
    timeout: Option<Timeout>,
    calls_c: bool,
    stdout: &Capture,
) -> Result<impl Sized + use<>, EngineError> {
    let watching = timeout.map(|timeout| timeout.start(engine.store().interrupter()));
    let diverted = calls_c.then(|| Diversion::new(Output::Capture(stdout.clone()))).transpose();
    let diverted = diverted.map_err(|error| format!("cannot capture what C prints: {error}"));
    Ok((
        watching.transpose().map_err(EngineError::Refused)?,
        diverted.map_err(EngineError::Refused)?,
    ))
}

fn failure(what: &str, error: &EngineError) -> Error {
    match error {
        EngineError::Stopped(Stop::Interrupted) => Error::Program(format!("{what}: timed out")),
        EngineError::Stopped(_) => Error::Program(format!("{what}: {error}")),
        _ => Error::program(error),
    }
}
