//! A session is one program in an engine of its own, linked with its preloaded modules. Every
//! command and the library set up their programs through it, so they all link and start a program
//! in the same way.

use super::{Engine, EngineError, InstanceId};
use crate::{Compilation, Config, ModuleCompiler, Recording};
use std::sync::Arc;
use tare_ir::module::Item;
use tare_ir::{FuncId, Module};
use tare_passes::branches::BranchProfile;
use tare_runtime::Value;
use tare_runtime::instance::Instance;

/// A linked program, with the modules that it imports from. It has not started.
pub struct Session {
    /// Its engine, which can load more.
    pub engine: Engine,
    /// The program's instance.
    pub id: InstanceId,
}

impl Session {
    /// Starts the preloaded modules, and then links and compiles `module`.
    pub fn new(config: &Config, module: &Arc<Module>) -> Result<Session, EngineError> {
        Session::with(config, module, |_| Ok(()))
    }

    /// Like `new`, but first calls `set_up` on the empty engine, which can define imports or
    /// install a watcher.
    pub fn with(
        config: &Config,
        module: &Arc<Module>,
        set_up: impl FnOnce(&mut Engine) -> Result<(), EngineError>,
    ) -> Result<Session, EngineError> {
        let mut run = config.run.clone();
        run.keeps_records = config.options.probes.objects;
        run.wasi.has_fixed_seed |= config.is_repeatable();
        run.args.insert(0, module.name.clone().into());
        let mut engine = Engine::new(&run)?;
        set_up(&mut engine)?;
        for (name, library) in &config.preload {
            // Probes and a profile are for the program's own module.
            let mut plain = config.clone();
            (plain.options.probes, plain.options.profile) = Default::default();
            let id = engine.load(&plain, library)?;
            start(&mut engine, id, None)?;
            engine.register(name, id);
        }
        Ok(Session { id: engine.load(config, module)?, engine })
    }

    /// Initializes the program before the call to `first`. It applies the module's segments, runs
    /// its start function, and calls a WASI library's `_initialize` unless that is `first`.
    pub fn start(&mut self, first: Option<FuncId>) -> Result<(), EngineError> {
        start(&mut self.engine, self.id, first)
    }

    /// See [`Engine::prepare_call`].
    pub fn prepare_call(&mut self, function: FuncId) -> Result<(), EngineError> {
        self.engine.prepare_call(self.id, function)
    }

    /// Calls one of its functions.
    pub fn call(&mut self, function: FuncId, args: &[Value]) -> Result<Vec<Value>, EngineError> {
        self.engine.call(self.id, function, args)
    }

    /// Its state.
    pub fn instance(&self) -> &Instance {
        self.engine.instance(self.id)
    }

    /// The compiler of its module.
    pub fn compiler(&self) -> &ModuleCompiler {
        self.engine.compiler(self.id)
    }

    /// What has been compiled so far.
    pub fn compilation(&self) -> &Compilation {
        self.engine.compilation(self.id)
    }

    /// The same for replaying, if the configuration [`records`](Config::records).
    pub fn recording(&self) -> Recording {
        Recording::of(self.instance().module(), self.compilation())
    }
}

impl Engine {
    /// What an instance's baseline code has counted so far, if it counts.
    pub fn feedback(&self, id: InstanceId) -> Option<BranchProfile> {
        let (feedback, module) = (self.compiler(id).feedback()?, self.module(id));
        let counts = |done: &crate::CompiledFunction| {
            (
                module.functions[done.function].name.clone(),
                feedback.of(done.function).unwrap_or_default(),
            )
        };
        let functions = self.compilation(id).functions.iter().map(counts).collect();
        Some(BranchProfile {
            program: BranchProfile::program_of(module),
            functions,
            is_partial: true,
        })
    }

    /// What an instance with branch probes has counted so far.
    pub fn branch_profile(&self, id: InstanceId) -> Option<BranchProfile> {
        let tally = |index: u32| self.instance(id).tallies()[index as usize].get();
        self.compiler(id).driver().instrumentation().branch_profile(&tally)
    }

    /// Which lines an instance with line probes has run so far.
    pub fn coverage(&self, id: InstanceId) -> Option<tare_passes::Coverage> {
        self.compiler(id)
            .driver()
            .instrumentation()
            .coverage(&|index| self.instance(id).tallies()[index as usize].get())
    }
}

fn start(engine: &mut Engine, id: InstanceId, first: Option<FuncId>) -> Result<(), EngineError> {
    engine.start(id)?;
    match engine.module(id).export("_initialize") {
        Some(Item::Function(initialize)) if first != Some(initialize) => {
            engine.call(id, initialize, &[]).map(drop)
        }
        _ => Ok(()),
    }
}
