//! Putting code where it can run. cranelift-jit copies a batch in, resolves its calls, and then
//! makes it executable, so no page is ever writable and executable at once.

use super::EngineError;
use crate::backend::{Relocation, Target};
use crate::{Backend, Code, CompiledFunction, Compiler};
use cranelift_codegen::ir;
use cranelift_codegen::isa::CallConv;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{Module as _, ModuleReloc, ModuleRelocTarget, default_libcall_names};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::{FuncId, Module, SigId};
use tare_runtime::instance::Instance;

/// Address space for one instance's code, small enough that every call reaches with 32 bits.
const ARENA: usize = 1 << 30;
const ALIGNMENT: usize = 32;

/// One instance's code.
pub(super) struct Installer {
    backend: Backend,
    /// Made at the first batch, so the interpreter maps nothing.
    jit: Option<JITModule>,
    ids: FxHashMap<FuncId, cranelift_module::FuncId>,
    trampolines: FxHashMap<SigId, usize>,
    padding_seed: Option<u64>,
}

impl Installer {
    pub fn new(backend: &Backend, padding_seed: Option<u64>) -> Installer {
        Installer {
            backend: backend.clone(),
            jit: None,
            ids: FxHashMap::default(),
            trampolines: FxHashMap::default(),
            padding_seed,
        }
    }

    /// Installs functions whose callees are among them or installed, and at first the host's stubs.
    pub fn install_functions(
        &mut self,
        instance: &Instance,
        compiler: &Compiler,
        functions: &mut [CompiledFunction],
    ) -> Result<(), EngineError> {
        let (module, control) = (instance.module(), &compiler.context().options().control);
        let mut batch = Vec::with_capacity(functions.len());
        for host in module
            .functions
            .keys()
            .take_while(|_| self.jit.is_none())
            .filter(|&function| instance.is_host(function))
        {
            batch.push(
                self.backend
                    .generate(module, self.backend.host_stub(module, instance.placement(), host))?,
            );
        }
        for compiled in functions {
            batch.extend(if control.prints(&module.functions[compiled.function]) {
                compiled.code.clone()
            } else {
                compiled.code.take()
            });
        }
        self.install(instance, batch).map(drop)
    }

    /// Makes sure that the host can call `function`.
    pub fn install_trampoline(
        &mut self,
        instance: &Instance,
        backend: &Backend,
        function: FuncId,
    ) -> Result<(), EngineError> {
        let module = instance.module();
        if self.trampoline(module, function).is_none() {
            let code = backend.generate(module, backend.trampoline(module.signature(function)))?;
            let address = self.install(instance, vec![code])?[0];
            self.trampolines.insert(module.functions[function].signature, address);
        }
        Ok(())
    }

    pub fn trampoline(&self, module: &Module, function: FuncId) -> Option<usize> {
        self.trampolines.get(&module.functions[function].signature).copied()
    }

    /// Gives each piece's address, and points each function's entry at its own.
    fn install(
        &mut self,
        instance: &Instance,
        batch: Vec<Code>,
    ) -> Result<Vec<usize>, EngineError> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        let refused = |error: &dyn std::fmt::Display| {
            EngineError::Refused(format!("cannot install code: {error}"))
        };
        let jit = match &mut self.jit {
            Some(jit) => jit,
            none => {
                let mut builder =
                    JITBuilder::with_isa(self.backend.isa.clone(), default_libcall_names());
                builder.memory_provider(Box::new(
                    ArenaMemoryProvider::new_with_size(ARENA).map_err(|error| refused(&error))?,
                ));
                none.insert(JITModule::new(builder))
            }
        };
        // The bytes are final, so cranelift-jit has no use for the true signatures.
        let declare = |jit: &mut JITModule| {
            jit.declare_anonymous_function(&ir::Signature::new(CallConv::Tail))
                .expect("it has no name to clash")
        };
        let ids: Vec<_> = batch.iter().map(|_| declare(jit)).collect();
        self.ids.extend(
            batch.iter().zip(&ids).filter_map(|(code, &id)| Some((code.info.function?, id))),
        );
        for (code, &id) in batch.iter().zip(&ids) {
            if let Some(seed) = self.padding_seed {
                let (gap, steps) =
                    (declare(jit), FxBuildHasher.hash_one((seed, code.info.function)) as usize % 8);
                jit.define_function_bytes(
                    gap,
                    ALIGNMENT as u64,
                    &vec![0xcc; ALIGNMENT * (steps + 1)],
                    &[],
                )
                .map_err(|error| refused(&error))?;
            }
            let resolve = |&Relocation { offset, kind, target, addend }: &Relocation| {
                let name = match target {
                    Target::Function(callee) => self.ids[&callee].into(),
                    Target::Library(call) => ModuleRelocTarget::LibCall(call),
                };
                ModuleReloc { offset, kind, name, addend }
            };
            let relocations: Vec<_> = code.relocations.iter().map(resolve).collect();
            jit.define_function_bytes(id, ALIGNMENT as u64, &code.bytes, &relocations)
                .map_err(|error| refused(&error))?;
        }
        jit.finalize_definitions().map_err(|error| refused(&error))?;

        let publish = |(code, id): (Code, _)| {
            let (start, function) = (jit.get_finalized_function(id) as usize, code.info.function);
            instance.code().add(start..start + code.bytes.len(), code.info);
            function.inspect(|&function| instance.entry(function).code.store(start, Relaxed));
            start
        };
        Ok(batch.into_iter().zip(ids).map(publish).collect())
    }
}

impl Drop for Installer {
    fn drop(&mut self) {
        if let Some(jit) = self.jit.take() {
            // SAFETY: only the engine drops this, along with everything that could call the code.
            unsafe { jit.free_memory() };
        }
    }
}
