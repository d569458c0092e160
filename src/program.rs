//! A program that is ready to be called.

use crate::{Compiler, Error, Source, Value};
use std::sync::Arc;
use tare_jit::{Engine, InstanceId};
use tare_passes::Context;
use tare_runtime::wasi::{Capture, Output};

/// A compiled instance, made by [`Compiler::compile`]. Its memory and globals last from call to
/// call. It stays on the thread that made it, and dropping it frees its code.
pub struct Program {
    engine: Engine,
    id: InstanceId,
    stdout: Capture,
    stderr: Capture,
}

impl Program {
    pub(crate) fn new(compiler: &Compiler, source: &Source) -> Result<Program, Error> {
        let (variant, module) = (&compiler.variant, source.0.module());
        let context = Context::new(module.clone(), &variant.registry, &variant.options)
            .map_err(Error::refused)?;
        let (stdout, stderr) = (Capture::default(), Capture::default());
        let mut config = variant.config.clone();
        config.args.insert(0, module.name.clone().into());
        if compiler.captures_output {
            config.stdout = Output::Capture(stdout.clone());
            config.wasi = config.wasi.stderr(Output::Capture(stderr.clone()));
        }

        let mut engine = Engine::new(&config, &variant.settings).map_err(Error::of_engine)?;
        for host in &compiler.hosts {
            engine.define(&host.module, &host.name, host.clone().function());
        }
        let id = engine.load(Arc::new(context)).map_err(Error::of_engine)?;
        engine.start_up(id, None).map_err(Error::of_engine)?;
        Ok(Program { engine, id, stdout, stderr })
    }

    /// Calls the function that is exported as `name`, or else the one so named, and gives its
    /// results. The program can be called again after a trap.
    ///
    /// ```
    /// let source = tare::Source::from_bytes("f.tare", "fn div(a: i32, b: i32) -> i32 { a / b }")?;
    /// let mut program = tare::Compiler::default().compile(&source)?;
    /// let error = program.call("div", &[1.into(), 0.into()]).unwrap_err();
    /// assert_eq!(error.kind(), tare::ErrorKind::Trap);
    /// assert_eq!(program.call("div", &[6.into(), 3.into()])?[0].as_i32(), Some(2));
    /// # Ok::<(), tare::Error>(())
    /// ```
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Vec<Value>, Error> {
        let module = self.engine.module(self.id);
        let function = module.find_function(name).ok_or_else(|| {
            Error::refused(format!("{}: no function is named `{name}`", module.name))
        })?;
        self.engine.call(self.id, function, args).map_err(Error::of_engine)
    }

    /// Removes and returns what it has printed, if [`Compiler::capture_output`] was set.
    pub fn take_stdout(&mut self) -> Vec<u8> {
        self.stdout.take()
    }

    /// The same for its standard error.
    pub fn take_stderr(&mut self) -> Vec<u8> {
        self.stderr.take()
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Program").field(&self.engine.module(self.id).name).finish()
    }
}
