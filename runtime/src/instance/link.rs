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
use tare_ir::module::{FunctionKind, ImportName, Item, Limits};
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
        if let Some(table) =
            module.tables.values().find(|table| table.limits.0 > Table::MAX_ENTRIES)
        {
            return Err(format!(
                "a table of {} entries is over the limit of {}",
                table.limits.0,
                Table::MAX_ENTRIES
            ));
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

        let has_native = module
            .functions
            .values()
            .any(|function| matches!(function.kind, FunctionKind::Native(_)));
        let needs_libraries =
            has_native || !module.libraries.is_empty() || !config.libraries.is_empty();
        let libraries = if needs_libraries {
            Libraries::open(&module.libraries, &config.libraries, module.name.as_ref())?
        } else {
            Libraries::default()
        };
        let mut instance = Instance {
            tables: link_tables(&module, &placement, resolver)?,
            globals: link_globals(&module, &placement, resolver)?,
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
        module
            .functions
            .keys()
            .try_for_each(|function| instance.link_function(function, config, resolver))?;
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
            Import::Export(from, Item::Function(theirs))
                if from.module.signature(theirs) == expected =>
            {
                let theirs = from.entry(theirs);
                entry.code.store(theirs.lasting_code(), Relaxed);
                entry.function.set(theirs.function.get());
                entry.owner.set(theirs.owner.get());
            }
            Import::Export(from, Item::Function(theirs)) => {
                return Err(mismatch(from.module.signature(theirs)));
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
    let found = match resolve(name, resolver)? {
        Import::Export(from, Item::Memory) => {
            from.memory.clone().filter(|found| fits(found.limits(), memory.limits))
        }
        _ => None,
    };
    found.map(Some).ok_or_else(|| {
        incompatible(name, &format!("a memory of {} pages", describe(memory.limits)))
    })
}

fn link_tables(
    module: &Module,
    placement: &Placement,
    resolver: Resolver,
) -> Result<PrimaryMap<tare_ir::TableId, Rc<Table>>, String> {
    let link = |(id, table): (_, &tare_ir::module::Table)| {
        let Some(name) = &table.import else {
            // SAFETY: the layout has room for a table of fixed size, and the store keeps the state.
            return Ok(Rc::new(unsafe {
                Table::new(table.ty, table.limits, table.fixed_size().map(|_| placement.table(id)))
            }));
        };
        let found = match resolve(name, resolver)? {
            Import::Export(from, Item::Table(theirs)) => Some(from.tables[theirs].clone()),
            _ => None,
        };
        let found =
            found.filter(|found| found.ty == table.ty && fits(found.limits(), table.limits));
        found.ok_or_else(|| {
            incompatible(name, &format!("a table of {} {}s", describe(table.limits), table.ty))
        })
    };
    module.tables.iter().map(link).collect()
}

fn link_globals(
    module: &Module,
    placement: &Placement,
    resolver: Resolver,
) -> Result<PrimaryMap<tare_ir::GlobalId, usize>, String> {
    let link = |(id, global): (_, &tare_ir::module::Global)| {
        let Some(name) = &global.import else { return Ok(placement.global(id)) };
        let is_like = |theirs: &tare_ir::module::Global| {
            (theirs.ty, theirs.mutable) == (global.ty, global.mutable)
        };
        match resolve(name, resolver)? {
            Import::Export(from, Item::Global(theirs)) if is_like(&from.module.globals[theirs]) => {
                Ok(from.globals[theirs])
            }
            _ => Err(incompatible(
                name,
                &format!(
                    "{} global of type {}",
                    if global.mutable { "a mutable" } else { "an immutable" },
                    global.ty
                ),
            )),
        }
    };
    module.globals.iter().map(link).collect()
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
