//! The choices that turn a source into a running program.

use crate::host::Host;
use crate::ir::{Signature, Type};
use crate::{Error, InlinePolicy, Level, PassCost, Program, Registry, Source, Value};
use std::rc::Rc;
use tare_bench::Variant;

/// Compiles programs. The default is that of `tare run`: `-O2` with heuristic inlining.
///
/// A WASI program gets this process's standard streams, and no folder or environment variable.
#[derive(Clone, Default)]
pub struct Compiler {
    pub(crate) variant: Variant,
    pub(crate) hosts: Vec<Rc<Host>>,
    pub(crate) captures_output: bool,
}

impl Compiler {
    /// Chooses one of the default pipelines.
    #[must_use]
    pub fn level(mut self, level: Level) -> Compiler {
        self.variant.options.level = level;
        self
    }

    /// Runs these passes instead, in this order.
    #[must_use]
    pub fn passes(mut self, names: &[&str]) -> Compiler {
        self.variant.options.passes = Some(names.iter().map(|&name| name.into()).collect());
        self
    }

    /// Checks each graph after every pass, so that a faulty pass is an error with its name.
    #[must_use]
    pub fn verify(mut self) -> Compiler {
        self.variant.options.verify = true;
        self
    }

    /// Chooses which calls are inlined.
    #[must_use]
    pub fn inline(mut self, policy: InlinePolicy) -> Compiler {
        self.variant.options.inline = policy;
        self
    }

    /// Takes its passes from `registry`.
    #[must_use]
    pub fn registry(mut self, registry: &Registry) -> Compiler {
        self.variant.registry = registry.passes.clone();
        self
    }

    /// Gives programs these arguments, which follow the program's name.
    #[must_use]
    pub fn args(mut self, args: &[&str]) -> Compiler {
        self.variant.config.args = args.iter().map(Into::into).collect();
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

    /// Links and compiles a fresh instance of `source`, and runs its start function and a WASI
    /// library's `_initialize`.
    pub fn compile(&self, source: &Source) -> Result<Program, Error> {
        Program::new(self, source)
    }

    /// Weighs a pass of the pipeline on all the functions of `source`, as `tare bench passes`
    /// does, but in this process. `gvn` is every place of that pass, and `gvn#2` its second.
    ///
    /// It refuses unless the binary's allocator is [`CountingAllocator`](crate::CountingAllocator).
    /// From then on, glibc's `malloc` keeps the memory that this process frees.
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
        PassCost::measure(&self.variant, source, pass)
    }
}
