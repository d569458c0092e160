//! `Program`, a compiled instance whose functions an embedder can call.

use crate::{Error, Value};
use tare_jit::Session;
use tare_runtime::RunConfig;
use tare_runtime::wasi::{Capture, Output};

/// An instance, made by [`Compiler::compile`](crate::Compiler::compile). Its memory and globals last
/// from call to call. It stays on the thread that made it, and dropping it frees its code.
pub struct Program {
    session: Session,
    captures: Captures,
}

#[derive(Default)]
pub(crate) struct Captures {
    stdout: Capture,
    stderr: Capture,
}

impl Captures {
    /// Redirects the run's output to new buffers.
    pub fn of(run: &mut RunConfig) -> Captures {
        let captures = Captures::default();
        run.stdout = Output::Capture(captures.stdout.clone());
        run.wasi.stderr = Output::Capture(captures.stderr.clone());
        captures
    }
}

impl Program {
    pub(crate) fn new(session: Session, captures: Captures) -> Program {
        Program { session, captures }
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
        let module = self.session.instance().module();
        let function = module.find_function(name).ok_or_else(|| {
            Error::refused(format!("{}: no function is named `{name}`", module.name))
        })?;
        self.session.call(function, args).map_err(Error::of_engine)
    }

    /// Removes and returns what it has printed, if [`capture_output`](crate::Compiler::capture_output) was set.
    pub fn take_stdout(&mut self) -> Vec<u8> {
        self.captures.stdout.take()
    }

    /// The same for its standard error.
    pub fn take_stderr(&mut self) -> Vec<u8> {
        self.captures.stderr.take()
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Program").field(&self.session.instance().module().name).finish()
    }
}
