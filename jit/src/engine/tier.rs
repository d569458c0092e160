//! Tiering: decides when each of an instance's functions is compiled, and by which compiler.
//!
//! The eager tier optimizes everything reachable before the program starts. The lazy tier optimizes
//! each function at its first call. The adaptive tier gives a function baseline code at its first
//! call, and optimizes it once it is hot.
//!
//! In the adaptive tier, baseline code decrements a shared fuel counter, and reports a sample here
//! when the fuel runs out. `heat` turns the samples into compile requests, each with an urgency. A
//! request of low urgency is queued for a background thread. Once the urgency reaches `DUE` and no
//! thread has started, the program stops and compiles the function itself. Finished code is
//! installed at the function's next sample.
//!
//! New calls then enter the optimized code. A call that is already running in a long loop moves
//! over by on-stack replacement (OSR): its sample is answered with the address of code that was
//! compiled to start at that loop.

use super::EngineError;
use super::ahead::Ahead;
use super::heat::{Heat, Request};
use super::install::Installer;
use super::staleness::Staleness;
use crate::codegen::compiler::Unit;
use crate::{Cause, Code, Compilation, CompiledFunction, Form, ModuleCompiler, Stall, Tier};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;
use tare_ir::module::FunctionKind;
use tare_ir::{FuncId, SigId, Site};
use tare_runtime::Stop;
use tare_runtime::instance::{CodeProvider, Instance, Sample};
use tare_runtime::sys::Callgrind;

/// The urgency at which the program stops to compile, unless a background thread has started.
const DUE: f32 = 1.0;
/// The steps of baseline code that would take as long as the optimized code between two reports of misses.
const STEPS_PER_REPORT: u32 = 10_000;

/// One instance's machine code, and the state of its tiering.
pub(super) struct MachineCode {
    compiler: Arc<ModuleCompiler>,
    installer: Installer,
    trampolines: FxHashMap<SigId, usize>,
    ahead: Ahead,
    heat: Heat,
    staleness: Staleness,
    /// How many more OSR entries and recompiles the instance has room for.
    extra_code: usize,
    osr_entries: FxHashMap<Unit, OsrEntry>,
    /// The functions on which the optimizer has failed. They keep the code that they have.
    failed: FxHashSet<FuncId>,
    /// The baseline functions whose callees have not yet been queued for background compilation.
    unsearched: Vec<FuncId>,
    /// See [`GuestStack::deep`](tare_runtime::sys::GuestStack::deep).
    deep_stack: usize,
    /// What was compiled since the engine last asked.
    pub news: Compilation,
}

/// Optimized code that running calls enter at a loop, by on-stack replacement.
struct OsrEntry {
    address: usize,
    has_taken_a_call: bool,
}

impl MachineCode {
    pub fn new(
        instance: &Instance,
        compiler: Arc<ModuleCompiler>,
        deep_stack: usize,
    ) -> Result<MachineCode, EngineError> {
        let (module, backend, config) = (instance.module(), compiler.backend(), compiler.config());
        let ahead = Ahead::start(compiler.clone());
        let mut installer = Installer::new(config.padding_seed, instance.code().has_perf_map())?;
        let imports =
            module.functions.iter().filter(|(_, it)| matches!(it.kind, FunctionKind::Import(_)));
        let stubs =
            imports.map(|(id, _)| backend.generate(module, backend.import_stub(instance, id)));
        installer.install(instance, stubs.collect::<Result<_, _>>()?)?;
        if config.tier != Tier::Eager {
            installer.install_stubs(instance)?;
        }
        let mut heat = Heat::new(config.compile_threshold);
        instance.set_fuel(heat.draw_fuel());
        Ok(MachineCode {
            heat,
            staleness: Staleness::new(config.compile_threshold),
            extra_code: instance.max_extra_code(),
            compiler,
            installer,
            trampolines: FxHashMap::default(),
            ahead,
            osr_entries: FxHashMap::default(),
            failed: FxHashSet::default(),
            unsearched: Vec::new(),
            deep_stack,
            news: Compilation::default(),
        })
    }

    /// Compiles and installs `functions`, and in the eager tier everything that they can call.
    pub fn provide(
        &mut self,
        instance: &Instance,
        functions: &[FuncId],
    ) -> Result<(), EngineError> {
        let missing: Vec<_> = functions
            .iter()
            .copied()
            .filter(|&function| {
                !self.installer.has(function) && !instance.entry(function).is_baseline()
            })
            .collect();
        if self.compiler.config().tier != Tier::Eager {
            return missing
                .into_iter()
                .try_for_each(|function| self.first_call(instance, function));
        }
        if missing.is_empty() {
            return Ok(());
        }
        self.stall(None, |this| {
            let installed = this.installer.functions();
            let batch = this
                .compiler
                .compile_from(&missing, &|function| installed.contains_key(&function))?;
            let mut batch = batch.functions;
            let code = batch.iter_mut().map(|done| this.code_of(done)).collect();
            let starts = this.installer.install(instance, code)?;
            batch.into_iter().zip(starts).for_each(|(done, start)| this.record(done, start));
            Ok(())
        })
    }

    fn first_call(&mut self, instance: &Instance, function: FuncId) -> Result<(), EngineError> {
        if self.compiler.has_baseline() {
            self.stall(Some((function, Form::Baseline)), |this| {
                this.add_baseline(instance, function)
            })?;
        }
        if instance.entry(function).is_baseline() {
            return Ok(());
        }
        // Where there is one such function, there are often more.
        self.unsearched.drain(..).for_each(|caller| self.ahead.guess_from_baseline(caller));
        self.optimize(instance, function.into(), Cause::Called)
    }

    /// Installs the function's baseline code, if it can have some.
    fn add_baseline(&mut self, instance: &Instance, function: FuncId) -> Result<(), EngineError> {
        if let Some(mut done) = self.compiler.compile_baseline(function, self.deep_stack) {
            self.unsearched.push(function);
            let start = self.installer.install_baseline(instance, self.code_of(&mut done))?;
            self.record(done, start);
        }
        Ok(())
    }

    /// Installs a unit's optimized code. If that is not ready, it compiles the unit or waits for
    /// the thread that is compiling it.
    fn optimize(
        &mut self,
        instance: &Instance,
        unit: Unit,
        cause: Cause,
    ) -> Result<(), EngineError> {
        if self.failed.contains(&unit.function) {
            return Ok(());
        }
        if unit != unit.function.into() {
            let Some(left) = self.extra_code.checked_sub(1) else { return Ok(()) };
            self.extra_code = left;
        }
        let form = if unit.osr.is_some() { Form::Osr } else { Form::Optimized };
        self.stall(Some((unit.function, form)), |this| this.add_optimized(instance, unit, cause))
    }

    fn add_optimized(
        &mut self,
        instance: &Instance,
        unit: Unit,
        cause: Cause,
    ) -> Result<(), EngineError> {
        let mut done = match self.ahead.take(unit, cause) {
            // A hot function has code already. Whoever verifies or bisects wants to meet the failure.
            Err(error) if cause == Cause::Hot && !self.compiler.config().seeks_faults() => {
                self.failed.insert(unit.function);
                self.news.failures.push(error);
                return Ok(());
            }
            done => done?,
        };
        let code = self.code_of(&mut done);
        done.code_hash = Some(code.hash());
        if unit.version > 0 {
            done.cause = Cause::Stale;
        }
        let start = if unit.osr.is_some() {
            let address = self.installer.install_osr(instance, code)?;
            self.osr_entries.insert(unit, OsrEntry { address, has_taken_a_call: false });
            self.heat.osr_installed(unit.function);
            address
        } else {
            self.staleness.installed(unit, done.nodes);
            self.installer.install(instance, vec![code])?[0]
        };
        self.record(done, start);
        Ok(())
    }

    fn miss(
        &mut self,
        instance: &Instance,
        root: FuncId,
        site: Site,
        key: u64,
    ) -> Result<(), EngineError> {
        instance.set_misses_left(root, self.staleness.draw_interval());
        self.ahead.advance(STEPS_PER_REPORT);
        self.compiler.feedback().inspect(|feedback| feedback.miss(site, key));
        match self.staleness.add(root) {
            Some(Request { unit, .. }) if self.ahead.is_ready(unit) => {
                self.optimize(instance, unit, Cause::Hot)
            }
            request => request.map_or(Ok(()), |request| self.grant(instance, request)),
        }
    }

    /// Handles a sample from baseline code. Returns the address of the OSR entry at which the
    /// sampled call should continue, if there is one.
    fn sample(
        &mut self,
        instance: &Instance,
        sample: &Sample,
    ) -> Result<Option<usize>, EngineError> {
        let fuel = self.heat.draw_fuel();
        instance.set_fuel(fuel);
        self.ahead.advance(fuel);

        let function = sample.function;
        for unit in [function.into()].into_iter().chain(self.heat.wanted_osr(function)) {
            if self.ahead.is_ready(unit) {
                self.optimize(instance, unit, Cause::Hot)?;
            }
        }
        let here =
            Unit { function, osr: sample.loops.as_ref().map(|loops| *loops.start()), version: 0 };
        let is_optimized = self.installer.has(function);
        let request = match self.osr_entries.get(&here) {
            _ if sample.frame < self.deep_stack && !is_optimized => {
                Some(Request { unit: function.into(), urgency: f32::INFINITY })
            }
            None => {
                let size = || self.compiler.expected_size(function);
                self.heat.add(sample, size, is_optimized, |unit| self.ahead.withdraw(unit))
            }
            // The calls are long, and now there are several.
            Some(entry) if entry.has_taken_a_call && !is_optimized => {
                let urgency = if self.ahead.has_spare_threads() { DUE / 2.0 } else { DUE };
                Some(Request { unit: function.into(), urgency })
            }
            Some(_) => None,
        };
        request.map_or(Ok(()), |request| self.grant(instance, request))?;
        Ok(self.osr_entries.get_mut(&here).map(|entry| {
            entry.has_taken_a_call = true;
            entry.address
        }))
    }

    fn grant(
        &mut self,
        instance: &Instance,
        Request { unit, urgency }: Request,
    ) -> Result<(), EngineError> {
        if urgency.is_infinite() || urgency >= DUE && self.ahead.withdraw(unit) {
            return self.optimize(instance, unit, Cause::Hot);
        }
        if urgency * self.compiler.config().head_start as f32 >= DUE
            && self.ahead.has_spare_threads()
        {
            self.ahead.offer(unit, urgency);
        }
        Ok(())
    }

    /// Runs `work`, for which the program waits, and records that wait.
    fn stall(
        &mut self,
        code: Option<(FuncId, Form)>,
        work: impl FnOnce(&mut Self) -> Result<(), EngineError>,
    ) -> Result<(), EngineError> {
        let start = Instant::now();
        let outcome = Callgrind::compiling(|| work(self));
        let time = start.elapsed();
        self.news.elapsed += time;
        self.news.stalls.push(Stall { start, time, code });
        outcome
    }

    fn record(&mut self, done: CompiledFunction, start: usize) {
        self.news
            .functions
            .push(CompiledFunction { addresses: start..start + done.code_bytes, ..done });
    }

    /// The functions that background threads have compiled, and that have not been needed so far.
    pub fn unused(&self) -> Vec<CompiledFunction> {
        self.ahead.unused()
    }

    /// The address of the trampoline through which the host calls `function`.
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

    fn code_of(&self, done: &mut CompiledFunction) -> Code {
        let driver = self.compiler.driver();
        let is_printed = driver.options().control.prints(&driver.module().functions[done.function]);
        let code = if is_printed { done.code.clone() } else { done.code.take() };
        code.expect("it was compiled to be run")
    }
}

/// The instance's handle on its machine code, through which running code requests compiles.
pub(super) struct Provider(pub Rc<RefCell<MachineCode>>);

impl CodeProvider for Provider {
    fn first_call(&self, instance: &Instance, function: FuncId) -> Result<(), Stop> {
        self.0.borrow_mut().provide(instance, &[function]).map_err(stop)
    }

    fn sample(&self, instance: &Instance, sample: Sample) -> Result<Option<usize>, Stop> {
        self.0.borrow_mut().sample(instance, &sample).map_err(stop)
    }

    fn miss(&self, instance: &Instance, root: FuncId, site: Site, key: u64) -> Result<(), Stop> {
        self.0.borrow_mut().miss(instance, root, site, key).map_err(stop)
    }
}

fn stop(error: EngineError) -> Stop {
    Stop::Host(error.to_string())
}
