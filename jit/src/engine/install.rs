//! Installs compiled code. cranelift-jit copies a batch of functions into the code space, applies
//! their relocations, and then makes them executable.
//!
//! A direct call to a function that has no optimized code yet is linked to that function's stub,
//! which jumps to the baseline code or asks for a compile. Each direct call site is recorded. When
//! optimized code is installed or replaced, the function's call sites are patched to reach it, so a
//! hot call costs the same as in the eager tier.
//!
//! Only the program's own thread installs code, so no instruction is patched while it is being
//! executed.

use super::EngineError;
use crate::Code;
use crate::codegen::code::{Relocation, Target};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir;
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{
    Module as _, ModuleError, ModuleReloc, ModuleRelocTarget, ModuleResult, default_libcall_names,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use tare_ir::module::FunctionKind;
use tare_ir::{EntityRef, FuncId};
use tare_runtime::instance::Instance;
use tare_runtime::sys::{CodeSpace, FirstCallStubs};

const ALIGNMENT: usize = 32;

/// One instance's code.
pub(super) struct Installer {
    jit: JITModule,
    space: Space,
    installed: FxHashMap<FuncId, cranelift_module::FuncId>,
    stubs: Option<cranelift_module::FuncId>,
    /// For each function, the addresses of the 32-bit displacements in the direct calls to it. It
    /// is empty if there are no stubs.
    calls_to_patch: FxHashMap<FuncId, Vec<usize>>,
    padding_seed: Option<u64>,
}

impl Installer {
    pub fn new(
        isa: &OwnedTargetIsa,
        padding_seed: Option<u64>,
        has_perf_map: bool,
    ) -> Result<Installer, EngineError> {
        let space = Space(Arc::new(Mutex::new(CodeSpace::new(has_perf_map).map_err(refused)?)));
        let mut builder = JITBuilder::with_isa(isa.clone(), default_libcall_names());
        let name = default_libcall_names();
        builder.symbols(super::libcalls::all().map(|(call, function)| (name(call), function)));
        builder.memory_provider(Box::new(space.clone()));
        let (installed, calls_to_patch) = Default::default();
        Ok(Installer {
            jit: JITModule::new(builder),
            space,
            installed,
            stubs: None,
            calls_to_patch,
            padding_seed,
        })
    }

    /// Points the entry of each of the module's own functions at a stub that asks for its code.
    pub fn install_stubs(&mut self, instance: &Instance) -> Result<(), EngineError> {
        let functions = &instance.module().functions;
        let (id, stubs) = (
            self.declare(),
            FirstCallStubs::code(
                functions.keys().map(|function| instance.placement().entry(function)),
            ),
        );
        self.jit.define_function_bytes(id, ALIGNMENT as u64, &stubs, &[]).map_err(refused)?;
        self.jit.finalize_definitions().map_err(refused)?;
        let start = self.jit.get_finalized_function(id) as usize;
        for (function, _) in functions.iter().filter(|(_, function)| {
            matches!(function.kind, FunctionKind::Defined | FunctionKind::Absent)
        }) {
            instance
                .entry(function)
                .code
                .store(start + FirstCallStubs::offset(function.index()), Relaxed);
        }
        self.stubs = Some(id);
        Ok(())
    }

    pub fn has(&self, function: FuncId) -> bool {
        self.installed.contains_key(&function)
    }

    pub fn functions(&self) -> &FxHashMap<FuncId, cranelift_module::FuncId> {
        &self.installed
    }

    /// Installs a batch, points each function's entry at its new code, and returns the addresses.
    /// Without stubs, every callee must be in the batch or already installed.
    pub fn install(
        &mut self,
        instance: &Instance,
        batch: Vec<Code>,
    ) -> Result<Vec<usize>, EngineError> {
        let ids: Vec<_> = batch.iter().map(|code| self.declare_code(instance, code, "")).collect();
        self.installed.extend(
            batch.iter().zip(&ids).filter_map(|(code, &id)| Some((code.info.function?, id))),
        );
        let mut starts = Vec::with_capacity(batch.len());
        for (code, id) in batch.iter().zip(ids) {
            let start = self.define(code, id)?;
            code.info.function.map_or(Ok(()), |function| self.redirect_calls(function, start))?;
            starts.push(start);
        }
        self.jit.finalize_definitions().map_err(refused)?;
        for (code, &start) in batch.into_iter().zip(&starts) {
            code.info.function.inspect(|&function| instance.entry(function).set_final(start));
            instance.code().add(start..start + code.bytes.len(), code.info, "");
        }
        Ok(starts)
    }

    /// Points a function's entry at baseline code, and returns its address. Direct calls keep going
    /// through the stub.
    pub fn install_baseline(
        &mut self,
        instance: &Instance,
        code: Code,
    ) -> Result<usize, EngineError> {
        let entry = instance.entry(code.info.function.expect("it is a function's code"));
        let start = self.install_aside(instance, code, " (baseline)")?;
        entry.set_baseline(start);
        Ok(start)
    }

    /// Installs an OSR entry, and returns its address.
    pub fn install_osr(&mut self, instance: &Instance, code: Code) -> Result<usize, EngineError> {
        self.install_aside(instance, code, " (from a loop)")
    }

    fn install_aside(
        &mut self,
        instance: &Instance,
        code: Code,
        suffix: &str,
    ) -> Result<usize, EngineError> {
        let id = self.declare_code(instance, &code, suffix);
        let start = self.define(&code, id)?;
        self.jit.finalize_definitions().map_err(refused)?;
        instance.code().add(start..start + code.bytes.len(), code.info, suffix);
        Ok(start)
    }

    /// Under `perf record`, cranelift-jit adds its own names to the perf map, so they must be ours.
    fn declare_code(
        &mut self,
        instance: &Instance,
        code: &Code,
        suffix: &str,
    ) -> cranelift_module::FuncId {
        let function = code.info.function.filter(|_| instance.code().has_perf_map());
        let name =
            function.map(|function| instance.module().functions[function].name.clone() + suffix);
        let Some(mut name) = name.filter(|name| !name.contains(char::is_control)) else {
            return self.declare();
        };
        while self.jit.get_name(&name).is_some() {
            name.push('\'');
        }
        let signature = ir::Signature::new(CallConv::Tail);
        let declared =
            self.jit.declare_function(&name, cranelift_module::Linkage::Local, &signature);
        declared.expect("the name is new")
    }

    /// The bytes are final, so cranelift-jit has no use for the true signatures.
    fn declare(&mut self) -> cranelift_module::FuncId {
        self.jit
            .declare_anonymous_function(&ir::Signature::new(CallConv::Tail))
            .expect("it has no name to clash")
    }

    fn define(&mut self, code: &Code, id: cranelift_module::FuncId) -> Result<usize, EngineError> {
        if let Some(seed) = self.padding_seed {
            let steps = FxBuildHasher.hash_one((seed, code.info.function)) as usize % 8;
            self.space.lock().allocate(ALIGNMENT * steps, ALIGNMENT).map_err(refused)?;
        }
        let resolve = |&Relocation { offset, kind, target, addend }: &Relocation| {
            let name = match target {
                Target::Own(offset) => ModuleRelocTarget::FunctionOffset(id, offset),
                Target::Library(call) => ModuleRelocTarget::LibCall(call),
                Target::Function(callee) => {
                    self.installed.get(&callee).map(|&id| id.into()).unwrap_or_else(|| {
                        assert_eq!((kind, addend), (Reloc::X86CallPCRel4, -4));
                        let stubs = self.stubs.expect("the eager tier calls only what has code");
                        ModuleRelocTarget::FunctionOffset(
                            stubs,
                            FirstCallStubs::offset(callee.index()) as u32,
                        )
                    })
                }
            };
            ModuleReloc { offset, kind, name, addend }
        };
        let relocations: Vec<_> = code.relocations.iter().map(resolve).collect();
        self.jit
            .define_function_bytes(id, ALIGNMENT as u64, &code.bytes, &relocations)
            .map_err(refused)?;

        let start = self.jit.get_address(&id.into()) as usize;
        for relocation in &code.relocations {
            if let Target::Function(callee) = relocation.target
                && self.stubs.is_some()
            {
                self.calls_to_patch
                    .entry(callee)
                    .or_default()
                    .push(start + relocation.offset as usize);
            }
        }
        Ok(start)
    }

    fn redirect_calls(&mut self, function: FuncId, start: usize) -> Result<(), EngineError> {
        self.calls_to_patch.get(&function).into_iter().flatten().try_for_each(|&call| {
            self.space.lock().patch(call, start.wrapping_sub(call + 4) as u32).map_err(refused)
        })
    }
}

fn refused(error: impl std::fmt::Display) -> EngineError {
    EngineError::Refused(format!("cannot install code: {error}"))
}

/// Lets cranelift-jit allocate from a `CodeSpace`. Its own memory providers spend a page on each
/// batch, and search all earlier batches.
#[derive(Clone)]
struct Space(Arc<Mutex<CodeSpace>>);

impl Space {
    fn lock(&self) -> MutexGuard<'_, CodeSpace> {
        self.0.lock().expect("one thread installs")
    }
}

impl JITMemoryProvider for Space {
    fn allocate(&mut self, size: usize, align: u64, _: JITMemoryKind) -> std::io::Result<*mut u8> {
        self.lock().allocate(size, align as usize).map(|address| address as *mut u8)
    }

    /// Dropping the last handle frees it.
    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        self.lock().seal().map_err(|err| ModuleError::Allocation { err })
    }
}
