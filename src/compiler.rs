//! `Compiler`, the builder with which an embedder configures, compiles and links a program.

use crate::cli::config_file;
use crate::host::Host;
use crate::ir::{Signature, Type};
use crate::program::Captures;
use crate::{
    Error, ErrorKind, InlinePolicy, Level, PassCost, Program, Registry, Source, Tier, Value,
};
use std::ffi::OsStr;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use tare_jit::{Config, Engine, EngineError, Session};
use tare_runtime::wasi::Input;

/// Compiles programs. The default is that of `tare run`: `-O2` with heuristic inlining, in the
/// [tier](Compiler::tier) that starts soonest.
///
/// A WASI program gets this process's standard streams, and only the folders and environment
/// variables that it is given.
#[derive(Clone, Default)]
pub struct Compiler {
    pub(crate) config: Config,
    pub(crate) tier: Option<Tier>,
    pub(crate) hosts: Vec<Rc<Host>>,
    pub(crate) captures_output: bool,
}

impl Compiler {
    /// Chooses one of the default pipelines.
    #[must_use]
    pub fn level(mut self, level: Level) -> Compiler {
        self.config.options.level = level;
        self
    }

    /// Runs these passes instead, in this order.
    #[must_use]
    pub fn passes(mut self, names: &[&str]) -> Compiler {
        self.config.options.passes = Some(names.iter().map(|&name| name.into()).collect());
        self
    }

    /// Checks each graph after every pass, so that a faulty pass is an error with its name.
    #[must_use]
    pub fn verify(mut self) -> Compiler {
        self.config.options.verify = true;
        self
    }

    /// Chooses which calls are inlined.
    #[must_use]
    pub fn inline(mut self, policy: InlinePolicy) -> Compiler {
        self.config.options.inline = policy;
        self.config.options.chosen.push("inline".into());
        self
    }

    /// Chooses when functions are compiled. With passes of your own, or with
    /// [`verify`](Compiler::verify), the default is [`Tier::Eager`], so that the passes have run, or failed, when [`compile`](Compiler::compile) returns.
    #[must_use]
    pub fn tier(mut self, tier: Tier) -> Compiler {
        self.tier = Some(tier);
        self
    }

    /// Applies the options in a TOML file, as `--config` does. What is set afterwards wins over it. If it
    /// names a pass of your own, give the [`registry`](Compiler::registry) first.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("tuned.toml");
    /// std::fs::write(&path, "disable-pass = ['gnv']").unwrap();
    /// let error = tare::Compiler::default().config(&path).err().unwrap();
    /// assert!(error.to_string().contains("tuned.toml:1:17: unknown pass `gnv`; did you mean `gvn`?"));
    /// ```
    pub fn config(mut self, path: impl AsRef<Path>) -> Result<Compiler, Error> {
        let mut apply = || {
            let args = config_file::parse(&config_file::read(path.as_ref(), &self.config)?)?;
            self.tier = args.run.tier().or(self.tier);
            args.compiler.apply(&mut self.config)?;
            args.run.apply(&mut self.config, &[])
        };
        apply().map_err(|error| Error::new(ErrorKind::Input, format!("{error:#}")))?;
        Ok(self)
    }

    /// Takes its passes from `registry`.
    #[must_use]
    pub fn registry(mut self, registry: &Registry) -> Compiler {
        self.config.registry = registry.passes.clone();
        self
    }

    /// Gives programs these arguments, which follow the program's name.
    #[must_use]
    pub fn args(mut self, args: &[&str]) -> Compiler {
        self.config.run.args = args.iter().map(Into::into).collect();
        self
    }

    /// Lets WASI programs read and write all that is beneath `host`, under the name `guest`.
    #[must_use]
    pub fn dir(mut self, host: impl AsRef<Path>, guest: impl AsRef<OsStr>) -> Compiler {
        self.config.run.wasi.dirs.push((host.as_ref().into(), guest.as_ref().into()));
        self
    }

    /// Gives WASI programs an environment variable.
    #[must_use]
    pub fn env(mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Compiler {
        self.config.run.wasi.env.push((key.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Gives each WASI program these bytes as its standard input, instead of this process's.
    #[must_use]
    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Compiler {
        self.config.run.wasi.stdin = Input::Bytes(Arc::from(bytes.as_ref()));
        self
    }

    /// Gives programs a stack of this many bytes instead of 17 MiB. [`compile`](Compiler::compile)
    /// refuses less than 1 MiB.
    #[must_use]
    pub fn max_stack(mut self, bytes: usize) -> Compiler {
        self.config.run.max_stack = bytes;
        self
    }

    /// Keeps what programs print for [`Program::take_stdout`] and [`Program::take_stderr`].
    /// What a C function prints is not captured.
    ///
    /// ```
    /// let source = tare::Source::from_bytes("hi.tare", r#"fn main() { println!("hi"); }"#)?;
    /// let mut program = tare::Compiler::default().capture_output().compile(&source)?;
    /// program.call("main", &[])?;
    /// assert_eq!(program.take_stdout(), b"hi\n");
    /// # Ok::<(), tare::Error>(())
    /// ```
    #[must_use]
    pub fn capture_output(mut self) -> Compiler {
        self.captures_output = true;
        self
    }

    /// Offers `body` to WebAssembly as the import `module`.`name`.
    ///
    /// It gets the arguments and the caller's linear memory, which is empty if there is none.
    /// An error, a panic or results of other types end the call with
    /// [`ErrorKind::Host`](crate::ErrorKind::Host).
    ///
    /// ```
    /// use tare::{Compiler, Source, Value, ir::Type};
    ///
    /// let source = Source::from_bytes("peek.wat", r#"(module
    ///     (import "host" "peek" (func $peek (param i32) (result i32)))
    ///     (memory 1)
    ///     (data (i32.const 8) "*")
    ///     (func (export "f") (param i32) (result i32) (call $peek (local.get 0))))"#)?;
    /// let peek = |args: &[Value], memory: &mut [u8]| {
    ///     let byte = memory.get(args[0].bits() as usize).ok_or("no such address")?;
    ///     Ok(vec![i32::from(*byte).into()])
    /// };
    /// let compiler = Compiler::default().link("host", "peek", &[Type::I32], &[Type::I32], peek);
    /// let mut program = compiler.compile(&source)?;
    /// assert_eq!(program.call("f", &[8.into()])?, [42.into()]);
    /// assert!(program.call("f", &[(-1).into()]).unwrap_err().to_string().contains("no such address"));
    /// # Ok::<(), tare::Error>(())
    /// ```
    #[must_use]
    pub fn link(
        mut self,
        module: &str,
        name: &str,
        params: &[Type],
        results: &[Type],
        body: impl Fn(&[Value], &mut [u8]) -> Result<Vec<Value>, String> + 'static,
    ) -> Compiler {
        let (module, name, signature) =
            (module.into(), name.into(), Signature::new(params, results));
        self.hosts.push(Rc::new(Host { module, name, signature, body: Box::new(body) }));
        self
    }

    /// Links a fresh instance of `source`, and runs its start function and a WASI
    /// library's `_initialize`.
    pub fn compile(&self, source: &Source) -> Result<Program, Error> {
        let mut compiler = self.clone();
        let checks_passes = self.config.registry.has_own_passes() || self.config.options.verify;
        compiler.tier = self.tier.or(checks_passes.then_some(Tier::Eager));
        let captures = self.captures_output.then(|| Captures::of(&mut compiler.config.run));
        let mut session = compiler.session(source, |_| Ok(())).map_err(Error::of_engine)?;
        session.start(None).map_err(Error::of_engine)?;
        Ok(Program::new(session, captures.unwrap_or_default()))
    }

    /// Creates and links an instance without starting it. `set_up` is called on the engine before
    /// linking.
    pub(crate) fn session(
        &self,
        source: &Source,
        set_up: impl FnOnce(&Engine) -> Result<(), EngineError>,
    ) -> Result<Session, EngineError> {
        let mut config = source
            .configure(&self.config)
            .map_err(|error| EngineError::Refused(error.to_string()))?;
        config.tier = self.tier.unwrap_or_else(|| config.default_tier(&source.0.module));
        Session::with(&config, &source.0.module, |engine| {
            for host in &self.hosts {
                engine.define(&host.module, &host.name, host.clone().function());
            }
            set_up(engine)
        })
    }

    /// Weighs a pass of the pipeline on all the functions of `source`, as `tare bench passes`
    /// does, but in this process. `gvn` is every place of that pass, and `gvn#2` its second.
    ///
    /// It fails unless the binary's allocator is [`CountingAllocator`](crate::CountingAllocator).
    /// After the first call, glibc's `malloc` no longer returns freed memory to the system.
    ///
    /// ```
    /// #[global_allocator]
    /// static ALLOCATOR: tare::CountingAllocator = tare::CountingAllocator::system();
    ///
    /// fn main() -> Result<(), tare::Error> {
    ///     let source = tare::Source::from_bytes("f.tare", "fn f(x: i64) -> i64 { x * x + x * x }")?;
    ///     let weigh = || tare::Compiler::default().weigh(&source, "gvn");
    ///     let cost = weigh()?;
    ///     println!("{:?} and {} bytes", cost.time(), cost.allocated_bytes());
    ///     assert_eq!(cost.allocated_bytes(), weigh()?.allocated_bytes());
    ///     Ok(())
    /// }
    /// ```
    pub fn weigh(&self, source: &Source, pass: &str) -> Result<PassCost, Error> {
        PassCost::measure(&self.config, source, pass)
    }
}
