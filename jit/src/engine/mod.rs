//! The engine, which links modules, compiles and installs their code, and calls it.
//!
//! `tier` decides when each function is compiled, following the policies in `heat` and `staleness`.
//! `ahead` compiles on background threads, and `install` makes the code executable. `interp` is the
//! reference interpreter, which can run the same instances instead. `session` sets up an engine for
//! one program.

mod ahead;
mod counts;
mod heat;
mod install;
mod interp;
mod libcalls;
mod running;
mod session;
mod staleness;
mod tier;

pub use counts::{CountedCode, CountedInstruction, Counts};
pub use session::Session;

use crate::{Compilation, CompileError, Config, Mode, ModuleCompiler, Precompiled, Tier};
use interp::Interpreted;
pub use interp::{Held, Moment, Seen, Watcher};
use running::Running;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use tare_ir::module::FunctionKind;
use tare_ir::{FuncId, Module, Type};
use tare_runtime::instance::Instance;
use tare_runtime::sys::GuestStack;
use tare_runtime::{HostFunction, LinkError, RunConfig, Stop, Store, Value};
use tier::{MachineCode, Provider};

/// Instances that can link to each other, with their code. Dropping it frees all of that.
/// It stays on the thread that made it; any number can work at once.
pub struct Engine {
    precompiled: Option<Arc<Precompiled>>,
    store: Store,
    loaded: Vec<Loaded>,
    /// The graphs that the interpreter runs for each entry of `loaded`.
    interpreted: Vec<Interpreted>,
    stack: GuestStack,
    watcher: Option<Watcher>,
}

struct Loaded {
    instance: Rc<Instance>,
    compiler: Arc<ModuleCompiler>,
    /// The machine code, or `None` under the interpreter. The instance shares it, so that running
    /// code can ask for more.
    code: Option<Rc<RefCell<MachineCode>>>,
    compilation: Compilation,
}

/// One instance of an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstanceId(usize);

/// Why loading or calling did not finish.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// An import, a library or a folder is missing or of the wrong kind.
    #[error(transparent)]
    Link(#[from] LinkError),
    /// The compiler failed.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// The program trapped, exited or was stopped.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// The call does not fit the function, or the system refused memory.
    #[error("{0}")]
    Refused(String),
}

impl Engine {
    fn new(config: &RunConfig) -> Result<Engine, EngineError> {
        let stack = GuestStack::new(config.max_stack)
            .map_err(|error| EngineError::Refused(format!("cannot map a stack: {error}")))?;
        Ok(Engine {
            precompiled: None,
            store: Store::new(config)?,
            loaded: Vec::new(),
            interpreted: Vec::new(),
            stack,
            watcher: None,
        })
    }

    /// Makes the interpreter call `watcher` before each node. It has no effect on compiled code.
    pub fn watch(&mut self, watcher: Watcher) {
        self.watcher = Some(watcher);
    }

    /// Defines a host function that modules loaded from now on can import.
    pub fn define(&mut self, module: &str, name: &str, function: HostFunction) {
        self.store.define(module, name, function);
    }

    /// Supplies precompiled code, which is installed without compiling in any instance that it
    /// fits.
    pub fn reuse(&mut self, code: Option<Arc<Precompiled>>) {
        self.precompiled = code;
    }

    /// Lets modules loaded from now on import an instance's exports, under a module name.
    pub fn register(&mut self, name: &str, id: InstanceId) {
        self.store.register(name, &self.loaded[id.0].instance);
    }

    /// Links and compiles a module. [`start`](Engine::start) comes next.
    pub fn load(
        &mut self,
        config: &Config,
        module: &Arc<Module>,
    ) -> Result<InstanceId, EngineError> {
        let instance = self.store.link(module.clone(), config.options.probes)?;
        let compiler = ModuleCompiler::new(config, module, instance.placement().clone())
            .map_err(|error| EngineError::Refused(error.to_string()))?;
        let compiler = Arc::new(compiler.reusing(self.precompiled.clone()));
        let code = (config.mode == Mode::Jit)
            .then(|| MachineCode::new(&instance, compiler.clone(), self.stack.deep()))
            .transpose()?;
        let code = code.map(|code| Rc::new(RefCell::new(code)));
        let roots = match code.clone().filter(|_| config.tier != Tier::Eager) {
            None => compiler.roots(),
            Some(code) => {
                instance.set_provider(Provider(code));
                Vec::new()
            }
        };
        let id = InstanceId(self.loaded.len());
        self.interpreted.push(Interpreted::new(instance.clone()));
        self.loaded.push(Loaded { instance, compiler, code, compilation: Compilation::default() });
        self.compile(id, &roots)?;
        Ok(id)
    }

    /// Fills memory and tables from the module's segments, and runs its start function.
    pub fn start(&mut self, id: InstanceId) -> Result<(), EngineError> {
        self.instance(id).initialize()?;
        self.module(id).start.map_or(Ok(()), |start| self.call(id, start, &[]).map(drop))
    }

    /// Compiles whatever a call to `function` still needs, so that the call itself can be timed.
    pub fn prepare_call(&mut self, id: InstanceId, function: FuncId) -> Result<(), EngineError> {
        match self.module(id).functions[function].kind {
            FunctionKind::Native(_) => {
                return Err(EngineError::Refused("a C function cannot be invoked directly".into()));
            }
            FunctionKind::Import(_) => {}
            _ => self.compile(id, &[function])?,
        }
        self.loaded[id.0].trampoline(function).map(drop)
    }

    /// Calls a function, and writes out what it printed.
    pub fn call(
        &mut self,
        id: InstanceId,
        function: FuncId,
        args: &[Value],
    ) -> Result<Vec<Value>, EngineError> {
        let instance = self.loaded[id.0].instance.clone();
        let signature = instance.module().signature(function);
        let take_in = |(index, (&arg, &ty)): (usize, (&Value, &Type))| {
            instance
                .take_in(arg, instance.module().functions[function].signature, index)
                .filter(|_| arg.ty() == ty)
        };
        let values: Option<Vec<u128>> =
            args.iter().zip(signature.params()).enumerate().map(take_in).collect();
        let Some(mut values) = values.filter(|_| args.len() == signature.params().len()) else {
            let name = instance.module().functions[function].name.escape_debug();
            return Err(EngineError::Refused(format!(
                "`{name}{signature}` cannot be called with {args:?}"
            )));
        };
        self.prepare_call(id, function)?;
        values.resize(values.len().max(signature.results().len()), 0);
        let program =
            Running { store: &self.store, loaded: &self.loaded, interpreted: &self.interpreted };
        // SAFETY: the arguments fit the signature and hold no made-up address, and all that the
        // function can reach has been compiled for this store.
        let outcome = unsafe {
            program.enter(
                &mut self.stack,
                &self.loaded[id.0],
                function,
                &mut values,
                self.watcher.as_mut(),
            )
        };
        self.loaded.iter_mut().for_each(Loaded::collect_news);
        outcome.and(self.store.instances().iter().try_for_each(|instance| instance.flush()))?;
        // SAFETY: these are the function's results, and nothing has been allocated since.
        let hand_out = |(&ty, bits)| unsafe { instance.hand_out(ty, bits) };
        Ok(signature.results().iter().zip(values).map(hand_out).collect())
    }

    /// The instance's state.
    pub fn instance(&self, id: InstanceId) -> &Instance {
        &self.loaded[id.0].instance
    }

    /// Its module.
    pub fn module(&self, id: InstanceId) -> &Arc<Module> {
        self.instance(id).module()
    }

    /// The compiler of its module.
    pub fn compiler(&self, id: InstanceId) -> &ModuleCompiler {
        &self.loaded[id.0].compiler
    }

    /// What has been compiled for it so far.
    pub fn compilation(&self, id: InstanceId) -> &Compilation {
        &self.loaded[id.0].compilation
    }

    /// The same for every instance, each with its module.
    pub fn compilations(&self) -> impl Iterator<Item = (&Module, &Compilation)> {
        self.loaded.iter().map(|loaded| (&**loaded.instance.module(), &loaded.compilation))
    }

    /// Whether the interpreter has made an exception for it, and whether it has cast an object.
    pub fn has_thrown_and_cast(&self, id: InstanceId) -> [bool; 2] {
        [&self.interpreted[id.0].has_thrown, &self.interpreted[id.0].has_cast].map(|it| it.get())
    }

    /// All the instances.
    pub fn store(&self) -> &Store {
        &self.store
    }

    fn compile(&mut self, id: InstanceId, roots: &[FuncId]) -> Result<(), EngineError> {
        let loaded = &mut self.loaded[id.0];
        if let Some(code) = &loaded.code {
            code.borrow_mut().provide(&loaded.instance, roots)?;
            loaded.collect_news();
            return Ok(());
        }
        let done = &loaded.compilation.functions;
        let is_done = |function| done.binary_search_by_key(&function, |done| done.function).is_ok();
        if !roots.iter().all(|&root| is_done(root)) {
            let mut batch = loaded.compiler.compile_from(roots, &is_done)?;
            batch
                .functions
                .iter_mut()
                .filter_map(|done| done.graph.take())
                .for_each(|graph| self.interpreted[id.0].add(graph));
            loaded.record(batch);
        }
        Ok(())
    }
}

impl Loaded {
    fn trampoline(&self, function: FuncId) -> Result<Option<usize>, EngineError> {
        self.code
            .as_ref()
            .map(|code| code.borrow_mut().trampoline(&self.instance, function))
            .transpose()
    }

    fn collect_news(&mut self) {
        let is_news = |news: &Compilation| !news.functions.is_empty() || !news.failures.is_empty();
        let Some(code) = self.code.clone().filter(|code| is_news(&code.borrow().news)) else {
            return;
        };
        self.record(std::mem::take(&mut code.borrow_mut().news));
        self.compilation.unused = code.borrow().unused();
    }

    fn record(&mut self, mut batch: Compilation) {
        self.compilation.elapsed += batch.elapsed;
        self.compilation.stalls.append(&mut batch.stalls);
        self.compilation.failures.append(&mut batch.failures);
        self.compilation.functions.append(&mut batch.functions);
        self.compilation.functions.sort_by_key(|done| done.function);
    }
}
