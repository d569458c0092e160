//! Making an instance: its storage, and its imports.

use super::console::Console;
use super::{Instance, Layout, Memory, Placement, Table};
use crate::code::CodeMap;
use crate::heap::Heap;
use crate::profile::{PerfMap, Tracker};
use crate::sys::{Libraries, Mapping};
use crate::{HostFunction, RunConfig, Stop};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::module::{self, FunctionKind, ImportName, Item, Limits};
use tare_ir::{FuncId, Module, PrimaryMap, SigId, TrapKind};

/// What an import's name stands for.
pub(crate) enum Import {
    Host(Rc<HostFunction>),
    Export(Rc<Instance>, Item),
}

type Resolver<'a> = &'a dyn Fn(&ImportName) -> Option<Import>;

impl Instance {
    /// An error gives the cause alone.
    pub(crate) fn new(
        module: Arc<Module>,
        signatures: PrimaryMap<SigId, u32>,
        probes: tare_ir::Probes,
        config: &RunConfig,
        resolver: Resolver,
    ) -> Result<Rc<Instance>, String> {
        let mut sizes = module.tables.values().map(|table| table.limits.0);
        if let Some(size) = sizes.find(|&size| size > Table::MAX_ENTRIES) {
            let limit = Table::MAX_ENTRIES;
            return Err(format!("a table of {size} entries is over the limit of {limit}"));
        }
        let (memory, layout) = (link_memory(&module, resolver)?, Layout::new(&module));
        let bytes =
            layout.bytes + if probes.branches { 8 * tare_ir::Probes::TALLIES as usize } else { 0 };
        let low =
            Placement::STATE.step_by(8 << 20).filter(|start| start + bytes <= Placement::STATE.end);
        let state = Mapping::usable(bytes, low)
            .map_err(|error| format!("cannot map an instance: {error}"))?;
        let placement = Placement {
            layout,
            state: state.start(),
            memory: memory.as_ref().map_or(0, |memory| memory.start()),
            memory_capacity: memory.as_ref().and_then(|memory| memory.capacity),
            signatures,
            probes,
        };

        let has_native =
            module.functions.values().any(|it| matches!(it.kind, FunctionKind::Native(_)));
        let needs_libraries =
            has_native || !module.libraries.is_empty() || !config.libraries.is_empty();
        let libraries = if needs_libraries {
            Libraries::open(&module.libraries, &config.libraries, module.name.as_ref())?
        } else {
            Libraries::default()
        };
        let table = |(id, table)| link_table(table, placement.table(id), resolver);
        let global = |(id, global)| link_global(global, placement.global(id), resolver);
        let mut instance = Instance {
            tables: module.tables.iter().map(table).collect::<Result<_, _>>()?,
            globals: module.globals.iter().map(global).collect::<Result<_, _>>()?,
            hosts: Default::default(),
            tracker: RefCell::new(Tracker::new(&module, &placement)?),
            provider: Default::default(),
            data_dropped: module.data.keys().map(|_| Cell::new(false)).collect(),
            elements_dropped: module.elements.keys().map(|_| Cell::new(false)).collect(),
            heap: RefCell::new(Heap::new(&module, config)),
            console: RefCell::new(Console::new(config.stdout.clone(), has_native)),
            args: config.args.iter().skip(1).map(|arg| arg.to_string_lossy().into()).collect(),
            // Each function may have baseline and optimized code, and each signature a trampoline.
            code: Arc::new(CodeMap::with_capacity(
                2 * module.functions.len()
                    + module.signatures.len()
                    + super::max_osr_entries(&module),
                config.perf_map.then(|| PerfMap::open(module.clone())).transpose()?,
            )),
            module: module.clone(),
            placement,
            memory,
            _state: state,
            libraries,
            calls_c: has_native,
        };
        for function in module.functions.keys() {
            instance.link_function(function, config, resolver)?;
        }
        let instance = Rc::new(instance);
        instance.fill_state();
        Ok(instance)
    }

    fn link_function(
        &mut self,
        id: FuncId,
        config: &RunConfig,
        resolver: Resolver,
    ) -> Result<(), String> {
        let (function, entry) = (&self.module.functions[id], self.entry(id));
        entry.signature.set(self.placement.signature(function.signature));
        entry.function.set(id);
        let name = match &function.kind {
            FunctionKind::Native(symbol) => {
                let address = self.libraries.find(symbol, self.module.signature(id))?;
                self.entry(id).code.store(address, Relaxed);
                return Ok(());
            }
            FunctionKind::Import(name) => name,
            _ => return Ok(()),
        };
        let expected = self.module.signature(id);
        let mismatch = |found: &dyn std::fmt::Display| {
            incompatible(name, &format!("a function {expected}, not {found}"))
        };
        let import = resolve(name, resolver).or_else(|unknown| {
            if !config.trap_unknown_imports {
                return Err(format!(
                    "{unknown}. If it is never called, use `--unknown-imports trap`"
                ));
            }
            let cause = format!("call to the unknown import `{name}`");
            let trap = Stop::explained(TrapKind::MissingBody, cause);
            let host = HostFunction::new(expected.clone(), move |_, _| Err(trap.clone()));
            Ok(Import::Host(Rc::new(host)))
        });
        match import? {
            Import::Host(host) if host.signature == *expected => self.hosts[id] = Some(host),
            Import::Host(host) => return Err(mismatch(&host.signature)),
            Import::Export(from, Item::Function(theirs)) => {
                if from.module.signature(theirs) != expected {
                    return Err(mismatch(from.module.signature(theirs)));
                }
                let theirs = from.entry(theirs);
                entry.code.store(theirs.lasting_code(), Relaxed);
                entry.function.set(theirs.function.get());
                entry.owner.set(theirs.owner.get());
            }
            Import::Export(..) => return Err(mismatch(&"another kind of item")),
        }
        Ok(())
    }
}

fn link_memory(module: &Module, resolver: Resolver) -> Result<Option<Rc<Memory>>, String> {
    let Some(memory) = &module.memory else { return Ok(None) };
    let Some(name) = &memory.import else {
        let own = Memory::new(memory.limits)
            .map_err(|error| format!("cannot reserve linear memory: {error}"))?;
        return Ok(Some(Rc::new(own)));
    };
    if let Import::Export(from, Item::Memory) = resolve(name, resolver)?
        && from.memory().is_some_and(|found| fits(found.limits(), memory.limits))
    {
        return Ok(from.memory.clone());
    }
    Err(incompatible(name, &format!("a memory of {} pages", describe(memory.limits))))
}

fn link_table(table: &module::Table, at: usize, resolver: Resolver) -> Result<Rc<Table>, String> {
    let Some(name) = &table.import else {
        // SAFETY: the layout has room for a table of fixed size, and the store keeps the state.
        let own = unsafe { Table::new(table.ty, table.limits, table.fixed_size().map(|_| at)) };
        return Ok(Rc::new(own));
    };
    if let Import::Export(from, Item::Table(theirs)) = resolve(name, resolver)?
        && let found = &from.tables[theirs]
        && found.ty == table.ty
        && fits(found.limits(), table.limits)
    {
        return Ok(found.clone());
    }
    Err(incompatible(name, &format!("a table of {} {}s", describe(table.limits), table.ty)))
}

/// Where the global's value is: `at`, unless it is imported.
fn link_global(global: &module::Global, at: usize, resolver: Resolver) -> Result<usize, String> {
    let Some(name) = &global.import else { return Ok(at) };
    if let Import::Export(from, Item::Global(theirs)) = resolve(name, resolver)?
        && let found = &from.module.globals[theirs]
        && (found.ty, found.mutable) == (global.ty, global.mutable)
    {
        return Ok(from.globals[theirs]);
    }
    let kind = if global.mutable { "a mutable" } else { "an immutable" };
    Err(incompatible(name, &format!("{kind} global of type {}", global.ty)))
}

fn resolve(name: &ImportName, resolver: Resolver) -> Result<Import, String> {
    resolver(name).ok_or_else(|| {
        format!("unknown import `{name}`; WASI preview 1 is built in, and `--preload {}=FILE` provides a module", name.module.escape_debug())
    })
}

fn incompatible(name: &ImportName, expected: &str) -> String {
    format!("incompatible import type for `{name}`: the module expects {expected}")
}

fn fits((len, most): Limits, (least, allowed): Limits) -> bool {
    len >= least && allowed.is_none_or(|allowed| most.is_some_and(|most| most <= allowed))
}

fn describe((least, most): Limits) -> String {
    most.map_or_else(|| format!("at least {least}"), |most| format!("{least} to {most}"))
}
