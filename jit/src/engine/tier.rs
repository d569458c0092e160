//! When an instance's functions get their code: all before it starts, or each at its first call.

use super::EngineError;
use super::ahead::Ahead;
use super::install::Installer;
use crate::{Code, Compilation, CompiledFunction, Compiler, Tier};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::time::Instant;
use tare_ir::{FuncId, SigId};
use tare_runtime::instance::Instance;

/// One instance's machine code, and the record of making it.
pub(super) struct MachineCode {
    compiler: Arc<Compiler>,
    installer: Installer,
    trampolines: FxHashMap<SigId, usize>,
    ahead: Option<Ahead>,
    /// What was compiled since the engine last asked.
    pub news: Compilation,
}

impl MachineCode {
    pub fn new(instance: &Instance, compiler: Arc<Compiler>) -> Result<MachineCode, EngineError> {
        let (module, backend, settings) =
            (instance.module(), compiler.backend(), compiler.settings());
        let ahead = (settings.tier == Tier::Lazy).then(|| Ahead::start(compiler.clone()));
        let mut installer = Installer::new(backend, settings.padding_seed)?;
        let hosts = module.functions.keys().filter(|&function| instance.is_host(function));
        let stubs = hosts.map(|host| {
            backend.generate(module, backend.host_stub(module, instance.placement(), host))
        });
        installer.install(instance, stubs.collect::<Result<_, _>>()?)?;
        if ahead.is_some() {
            installer.install_stubs(instance)?;
        }
        Ok(MachineCode {
            compiler,
            installer,
            trampolines: FxHashMap::default(),
            ahead,
            news: Compilation::default(),
        })
    }

    /// Gives `functions` their code, and in the eager tier all that they call.
    pub fn provide(
        &mut self,
        instance: &Instance,
        functions: &[FuncId],
    ) -> Result<(), EngineError> {
        let start = Instant::now();
        let missing: Vec<_> =
            functions.iter().copied().filter(|&function| !self.installer.has(function)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut batch = match &mut self.ahead {
            Some(ahead) => missing
                .into_iter()
                .map(|function| ahead.take(function))
                .collect::<Result<_, _>>()?,
            None => {
                let installed = self.installer.functions();
                self.compiler
                    .compile_from(&missing, &|function| installed.contains_key(&function))?
                    .functions
            }
        };
        let code = batch.iter_mut().filter_map(|done| self.code_of(done)).collect();
        self.installer.install(instance, code)?;
        self.news.functions.append(&mut batch);
        self.news.elapsed += start.elapsed();
        Ok(())
    }

    /// What spare threads compiled in vain so far.
    pub fn unused(&self) -> Vec<CompiledFunction> {
        self.ahead.as_ref().map(Ahead::unused).unwrap_or_default()
    }

    /// The code through which the host calls `function`.
    pub fn trampoline(
        &mut self,
        instance: &Instance,
        function: FuncId,
    ) -> Result<usize, EngineError> {
        let (module, backend) = (instance.module(), self.compiler.backend());
        let signature = module.functions[function].signature;
        if !self.trampolines.contains_key(&signature) {
            let code =
                backend.generate(module, backend.trampoline(&module.signatures[signature]))?;
            self.trampolines.insert(signature, self.installer.install(instance, vec![code])?[0]);
        }
        Ok(self.trampolines[&signature])
    }

    fn code_of(&self, done: &mut CompiledFunction) -> Option<Code> {
        let context = self.compiler.context();
        let is_printed =
            context.options().control.prints(&context.module().functions[done.function]);
        if is_printed { done.code.clone() } else { done.code.take() }
    }
}
