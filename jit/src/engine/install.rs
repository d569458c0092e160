//! Installs compiled code: places a batch of functions in the code space, links their calls, and makes
//! them executable.
//!
//! A direct call to a function that has no optimized code yet is linked to that function's stub,
//! which jumps to the baseline code or asks for a compile. Each direct call site is recorded. When
//! optimized code is installed or replaced, the function's call sites are patched to reach it, so a
//! hot call costs the same as in the eager tier.
//!
//! Once there is more code than a call can reach across, each function is followed by *veneers*: stubs of
//! its own for its callees, which a call takes if the callee is too far.
//!
//! Only the program's own thread installs code, so no instruction is patched while it is being
//! executed.

use super::EngineError;
use crate::Code;
use crate::codegen::code::{Relocation, Target};
use cranelift_codegen::binemit::Reloc;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::module::FunctionKind;
use tare_ir::{EntityRef, FuncId};
use tare_runtime::instance::Instance;
use tare_runtime::sys::{CodeSpace, DirectCall, FirstCallStubs};

const ALIGNMENT: usize = 32;
/// The most that a padding seed puts before a function, in units of the alignment.
const PADDINGS: usize = 8;

/// One instance's code.
pub(super) struct Installer {
    space: CodeSpace,
    /// The address of each function's optimized code.
    installed: FxHashMap<FuncId, usize>,
    stubs: Option<usize>,
    /// The direct calls to each function, with their addresses. It is empty if there are no stubs.
    calls_to_patch: FxHashMap<FuncId, Vec<(usize, DirectCall)>>,
    padding_seed: Option<u64>,
    /// How far a direct call reaches.
    reach: usize,
}

/// Code that has its address, and is yet to be written there.
struct Placed {
    code: Code,
    start: usize,
    /// The callees that have a veneer, in order.
    veneered: Vec<FuncId>,
}

impl Installer {
    pub fn new(padding_seed: Option<u64>, has_perf_map: bool) -> Result<Installer, EngineError> {
        Ok(Installer {
            space: CodeSpace::new(has_perf_map).map_err(refused)?,
            installed: FxHashMap::default(),
            stubs: None,
            calls_to_patch: FxHashMap::default(),
            padding_seed,
            reach: DirectCall::REACH,
        })
    }

    /// Points the entry of each of the module's own functions at a stub that asks for its code.
    pub fn install_stubs(&mut self, instance: &Instance) -> Result<(), EngineError> {
        let functions = &instance.module().functions;
        let stubs = stubs_for(instance, functions.keys());
        let start = self.space.allocate(stubs.len(), ALIGNMENT).map_err(refused)?;
        self.space.write(start, &stubs).and_then(|()| self.space.seal()).map_err(refused)?;
        for (function, _) in functions.iter().filter(|(_, function)| {
            matches!(function.kind, FunctionKind::Defined | FunctionKind::Absent)
        }) {
            instance
                .entry(function)
                .code
                .store(start + FirstCallStubs::offset(function.index()), Relaxed);
        }
        self.stubs = Some(start);
        Ok(())
    }

    pub fn has(&self, function: FuncId) -> bool {
        self.installed.contains_key(&function)
    }

    pub fn functions(&self) -> &FxHashMap<FuncId, usize> {
        &self.installed
    }

    /// Installs a batch, points each function's entry at its new code, and returns the addresses.
    /// Without stubs, every callee must be in the batch or already installed.
    pub fn install(
        &mut self,
        instance: &Instance,
        batch: Vec<Code>,
    ) -> Result<Vec<usize>, EngineError> {
        let needs_veneers = self.outgrows_reach(&batch);
        let placed = batch.into_iter().map(|code| self.place(code, needs_veneers));
        let mut batch = placed.collect::<Result<Vec<_>, _>>()?;
        for &Placed { ref code, start, .. } in &batch {
            code.info.function.map_or(Ok(()), |function| self.redirect_calls(function, start))?;
        }
        batch.iter_mut().try_for_each(|placed| self.write(instance, placed))?;
        self.space.seal().map_err(refused)?;
        let publish = |Placed { code, start, .. }| {
            code.info.function.inspect(|&function| instance.entry(function).set_final(start));
            instance.code().add(start..start + code.bytes.len(), code.info, "");
            start
        };
        Ok(batch.into_iter().map(publish).collect())
    }

    /// Points a function's entry at baseline code, and returns its address. Direct calls keep going
    /// through the stub.
    pub fn install_baseline(
        &mut self,
        instance: &Instance,
        code: Code,
    ) -> Result<usize, EngineError> {
        let entry = instance.entry(code.info.function.expect("it is a function's code"));
        // Changing a page's protection takes as long as compiling a few hundred bytes.
        self.space.skip_to_fresh_page(code.bytes.len());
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
        let needs_veneers = self.outgrows_reach(std::slice::from_ref(&code));
        let mut placed = self.place(code, needs_veneers)?;
        self.write(instance, &mut placed)?;
        self.space.seal().map_err(refused)?;
        let Placed { code, start, .. } = placed;
        instance.code().add(start..start + code.bytes.len(), code.info, suffix);
        Ok(start)
    }

    fn outgrows_reach(&self, batch: &[Code]) -> bool {
        let most = batch.iter().map(|code| code.bytes.len() + PADDINGS * ALIGNMENT);
        self.space.used() + most.sum::<usize>() >= self.reach
    }

    fn place(&mut self, code: Code, needs_veneers: bool) -> Result<Placed, EngineError> {
        if let Some(seed) = self.padding_seed {
            let steps = FxBuildHasher.hash_one((seed, code.info.function)) as usize % PADDINGS;
            self.space.allocate(ALIGNMENT * steps, ALIGNMENT).map_err(refused)?;
        }
        let start = self.space.allocate(code.bytes.len(), ALIGNMENT).map_err(refused)?;
        let mut veneered = Vec::from_iter(code.callees().take_while(|_| needs_veneers));
        veneered.sort_unstable();
        veneered.dedup();
        if !veneered.is_empty() {
            self.space.allocate(FirstCallStubs::len(veneered.len()), ALIGNMENT).map_err(refused)?;
        }
        Ok(Placed { code, start, veneered })
    }

    /// Links the code, and writes it with its veneers.
    fn write(&mut self, instance: &Instance, placed: &mut Placed) -> Result<(), EngineError> {
        let Placed { code, start, veneered } = placed;
        let veneers = (*start + code.bytes.len()).next_multiple_of(ALIGNMENT);
        for &Relocation { offset, kind, target, addend } in &code.relocations {
            let (field, site) = (&mut code.bytes[offset as usize..], *start + offset as usize);
            let address = match target {
                Target::Own(offset) => *start + offset as usize,
                Target::Library(call) => super::libcalls::address(call),
                Target::Function(callee) => {
                    let call = DirectCall::read(field);
                    let stub = || Some(self.stubs? + FirstCallStubs::offset(callee.index()));
                    let target = self.installed.get(&callee).copied().or_else(stub);
                    let mut target = target.expect("the eager tier calls only what has code");
                    if site.abs_diff(target) >= self.reach {
                        let veneer =
                            veneered.binary_search(&callee).expect("a far call has a veneer");
                        target = veneers + FirstCallStubs::offset(veneer);
                    }
                    field[..4].copy_from_slice(&call.linked(site, target));
                    if self.stubs.is_some() {
                        self.calls_to_patch.entry(callee).or_default().push((site, call));
                    }
                    continue;
                }
            };
            assert_eq!(kind, Reloc::Abs8);
            field[..8].copy_from_slice(&address.wrapping_add_signed(addend as isize).to_le_bytes());
        }
        if !veneered.is_empty() {
            let stubs = stubs_for(instance, veneered.iter().copied());
            self.space.write(veneers, &stubs).map_err(refused)?;
        }
        self.space.write(*start, &code.bytes).map_err(refused)
    }

    /// Makes `start` the function's code. A call that cannot reach it keeps its older target, which
    /// still does the same.
    fn redirect_calls(&mut self, function: FuncId, start: usize) -> Result<(), EngineError> {
        self.installed.insert(function, start);
        let calls = self.calls_to_patch.get(&function).into_iter().flatten();
        calls.filter(|(site, _)| site.abs_diff(start) < self.reach).try_for_each(|&(site, call)| {
            self.space.write(site, &call.linked(site, start)).map_err(refused)
        })
    }
}

fn stubs_for(instance: &Instance, functions: impl Iterator<Item = FuncId>) -> Vec<u8> {
    FirstCallStubs::code(functions.map(|function| instance.placement().entry(function)))
}

fn refused(error: impl std::fmt::Display) -> EngineError {
    EngineError::Refused(format!("cannot install code: {error}"))
}

#[test]
fn a_call_that_cannot_reach_takes_a_veneer() {
    use crate::{Config, ModuleCompiler};
    use tare_runtime::{RunConfig, Store};
    const CHAIN: usize = 40;
    let link = |index| {
        let callee = (index + CHAIN / 2 + 1) % CHAIN;
        let rest = match index {
            0 => "return %x".into(),
            _ => format!("%y: i32 = call $f{callee} %x\n%z: i32 = add %x, %y\nreturn %z"),
        };
        format!("function $f{index}(i32) -> i32 {{\nentry(%x: i32):\n{rest}\n}}\n")
    };
    let module =
        tare_ir::text::parse("chain.ir", &String::from_iter((0..CHAIN).map(link))).unwrap();
    let (module, mut config) = (std::sync::Arc::new(module), Config::default());
    config.options.level = tare_passes::Level::O0;
    let run = |reach| {
        let mut store = Store::new(&RunConfig::default()).unwrap();
        let instance = store.link(module.clone(), Default::default()).unwrap();
        let compiler = ModuleCompiler::new(&config, &module, instance.placement().clone()).unwrap();
        let mut batch = Vec::from_iter(
            module.defined_functions().map(|id| compiler.compile_one(id).unwrap().code.unwrap()),
        );
        let (backend, first) = (compiler.backend(), CHAIN / 2 + 1);
        batch.push(
            backend
                .generate(&module, backend.trampoline(module.signature(FuncId::new(0))))
                .unwrap(),
        );
        let mut installer = Installer { reach, ..Installer::new(None, false).unwrap() };
        let (starts, mut value) = (installer.install(&instance, batch).unwrap(), 3u128);
        // SAFETY: this is a trampoline's signature, and the functions need nothing of an activation.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn(usize, &mut u128)>(starts[CHAIN])(
                starts[first],
                &mut value,
            )
        };
        (value as u32, installer.space.used())
    };
    let ((near, packed), (far, with_veneers)) = (run(DirectCall::REACH), run(256));
    assert_eq!([near, far], [3 * CHAIN as u32; 2]);
    assert!(with_veneers > packed);
}
