//! Making an instance: its storage, and its imports.

use super::console::Console;
use super::{Instance, Layout, Memory, MemoryPlace, Placement, Shared, Table};
use crate::code::CodeMap;
use crate::heap::ModuleKinds;
use crate::profile::{Perf, Tracker};
use crate::sys::{Libraries, Mapping};
use crate::{HostFunction, RunConfig, Stop};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::module::{self, Form, FunctionKind, ImportName, Item, Limits};
use tare_ir::{FuncId, GlobalId, MemoryId, Module, PrimaryMap, RefType, TableId, TrapKind, Type};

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
        shared: Rc<Shared>,
        probes: tare_ir::Probes,
        config: &RunConfig,
        resolver: Resolver,
    ) -> Result<Rc<Instance>, String> {
        let mut sizes = module.tables.values().map(|table| table.limits.0);
        if let Some(size) = sizes.find(|&size| size > Table::MAX_ENTRIES.into()) {
            let limit = Table::MAX_ENTRIES;
            return Err(format!("a table of {size} entries is over the limit of {limit}"));
        }
        let mut linker =
            Linker { module: &module, kinds: shared.register(&module)?, shared: &shared, resolver };
        linker.tags()?;
        let memories = module.memories.values().map(|memory| linker.memory(memory));
        let memories: PrimaryMap<MemoryId, _> = memories.collect::<Result<_, _>>()?;
        let layout = Layout::new(&module, shared.heap.borrow().prefix);
        let bytes = layout.bytes
            + if probes.has_tallies() { 8 * tare_ir::Probes::TALLIES as usize } else { 0 };
        let low =
            Placement::STATE.step_by(8 << 20).filter(|start| start + bytes <= Placement::STATE.end);
        let state = Mapping::usable(bytes, low)
            .map_err(|error| format!("cannot map an instance: {error}"))?;
        let placement = Placement {
            layout,
            state: state.start(),
            shared: shared.address(),
            memories: memories
                .values()
                .map(|it| MemoryPlace { start: it.start(), capacity: it.capacity })
                .collect(),
            has_segment: !memories.is_empty() && crate::sys::claim_segment(Placement::MEMORY),
            kinds: linker.kinds.clone(),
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
        let table = |id| linker.table(id, placement.table(id));
        let global = |id| linker.global(id, placement.global(id));
        let segment = |it: &module::Elements| {
            // SAFETY: it has entries of its own.

            Rc::new(unsafe { Table::new(it.ty, (it.items.len() as u64, None), None) })
        };
        let tracker = Tracker::new(&module, &placement)?;
        let mut instance = Instance {
            tables: module.tables.keys().map(table).collect::<Result<_, _>>()?,
            globals: module.globals.keys().map(global).collect::<Result<_, _>>()?,
            hosts: Default::default(),
            natives: Default::default(),

            provider: Default::default(),
            data_dropped: module.data.keys().map(|_| Cell::new(false)).collect(),
            segments: module.elements.values().map(segment).collect(),
            shared: shared.clone(),
            console: RefCell::new(Console::new(config.stdout.clone(), has_native)),
            args: config.args.iter().skip(1).map(|arg| arg.to_string_lossy().into()).collect(),
            // Each function may have baseline and optimized code, and each signature a trampoline.
            code: Arc::new(CodeMap::with_capacity(
                2 * module.functions.len()
                    + module.signatures.len()
                    + super::max_extra_code(&module),
                Perf::open(&module, config)?,
            )),
            module: module.clone(),
            placement,
            host_memory: module.main_memory().map(|id| memories[id].clone()),
            memories,
            _state: state,
            libraries,
            calls_c: has_native,
        };
        for function in module.functions.keys() {
            instance.link_function(function, config, resolver)?;
        }
        // A crash in C is reported from a signal handler, where the names could not be read.
        if instance.calls_c {
            module.read_names();
        }
        let instance = Rc::new(instance);
        instance.fill_state();
        if tracker.is_some() {
            shared.tracker.replace(tracker);
        }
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
        if resolver(name).is_none() && self.libraries.is_given(&name.name) {
            let is_number = |ty: &Type| ty.is_int() || ty.is_float();
            if !expected.params().iter().chain(expected.results()).all(is_number)
                || expected.results().len() > 1
            {
                return Err(format!(
                    "the import `{name}` is {expected}, but a C function takes only numbers, and gives one at most"
                ));
            }
            let address = self.libraries.find(&name.name, expected)?;
            self.entry(id).code.store(address, Relaxed);
            (self.natives[id], self.calls_c) = (Some(address), true);
            return Ok(());
        }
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
                let (found, theirs) = (from.module.signature(theirs), from.entry(theirs));
                if !self
                    .shared
                    .heap
                    .borrow()
                    .kinds
                    .is_below(theirs.signature.get(), entry.signature.get())
                {
                    return Err(if found == expected {
                        mismatch(&"one whose declared type is another")
                    } else {
                        mismatch(found)
                    });
                }
                entry.signature.set(theirs.signature.get());
                entry.code.store(theirs.lasting_code(), Relaxed);
                entry.function.set(theirs.function.get());
                entry.owner.set(theirs.owner.get());
            }
            Import::Export(..) => return Err(mismatch(&"another kind of item")),
        }
        Ok(())
    }
}

/// Finds what a module imports, other than functions, and makes what it does not.
struct Linker<'a> {
    module: &'a Module,
    kinds: ModuleKinds,
    shared: &'a Shared,
    resolver: Resolver<'a>,
}

impl Linker<'_> {
    fn export(&self, name: &ImportName) -> Result<Option<(Rc<Instance>, Item)>, String> {
        Ok(if let Import::Export(from, item) = resolve(name, self.resolver)? {
            Some((from, item))
        } else {
            None
        })
    }

    /// Whether what `from` declares can stand for ours. What can be written must be of the same type.
    fn matches(
        &self,
        ours: (Type, Option<RefType>),
        from: &Instance,
        theirs: (Type, Option<RefType>),
        is_mutable: bool,
    ) -> bool {
        let full = |(ty, declared): (Type, Option<RefType>)| declared.or(RefType::all_of(ty));
        let (Some(wanted), Some(found)) = (full(ours), full(theirs)) else { return ours == theirs };
        let (wanted, found) = (self.kinds.resolve(wanted), from.placement.kinds.resolve(found));
        wanted == found || !is_mutable && self.shared.heap.borrow().kinds.is_subtype(found, wanted)
    }

    fn tags(&mut self) -> Result<(), String> {
        for class in self.module.classes.keys() {
            let Form::Exception(signature, Some(name)) = self.module.form(class) else { continue };
            self.kinds.classes[class] = match self.export(name)? {
                Some((from, Item::Tag(theirs))) if matches!(*from.module.form(theirs), Form::Exception(found, _) if from.placement.signature(found) == self.kinds.signatures[*signature]) => {
                    from.placement.kind(theirs)
                }
                _ => {
                    return Err(incompatible(
                        name,
                        &format!("a tag {}", self.module.signatures[*signature]),
                    ));
                }
            };
        }
        Ok(())
    }

    fn memory(&self, memory: &module::Memory) -> Result<Rc<Memory>, String> {
        let Some(name) = &memory.import else {
            return Memory::new(memory)
                .map(Rc::new)
                .map_err(|error| format!("cannot reserve linear memory: {error}"));
        };
        let found = match self.export(name)? {
            Some((from, Item::Memory(id))) => Some(from.memories[id].clone()),
            _ => None,
        };
        let limits = memory.limits;
        let is_alike = |found: &Rc<Memory>| {
            (found.index, found.is_shared) == (memory.index, memory.is_shared)
                && fits(found.limits(), limits)
        };
        let sort = [
            if memory.is_shared { "shared " } else { "" },
            if memory.index == Type::I64 { "64-bit " } else { "" },
        ]
        .concat();
        found.filter(is_alike).ok_or_else(|| {
            incompatible(name, &format!("a {sort}memory of {} pages", describe(limits)))
        })
    }

    fn table(&self, id: TableId, at: usize) -> Result<Rc<Table>, String> {
        let table = &self.module.tables[id];
        let limits = table.limits;
        let Some(name) = &table.import else {
            // SAFETY: the layout has room for a table of fixed size, and the store keeps the state.
            return Ok(Rc::new(unsafe {
                Table::new(table.ty, limits, table.fixed_size().map(|_| at))
            }));
        };
        let holds = |module: &Module, id| (module.tables[id].ty, module.types.tables[id]);
        if let Some((from, Item::Table(theirs))) = self.export(name)?
            && self.matches(holds(self.module, id), &from, holds(&from.module, theirs), true)
            && from.module.tables[theirs].index == table.index
            && fits(from.tables[theirs].limits(), limits)
        {
            return Ok(from.tables[theirs].clone());
        }
        let width = if table.index == Type::I64 { "64-bit " } else { "" };
        Err(incompatible(
            name,
            &format!("a {width}table of {} {}s", describe(limits), spell(holds(self.module, id))),
        ))
    }

    /// Where the global's value is: `at`, unless it is imported.
    fn global(&self, id: GlobalId, at: usize) -> Result<usize, String> {
        let global = &self.module.globals[id];
        let Some(name) = &global.import else { return Ok(at) };
        let holds = |module: &Module, id| (module.globals[id].ty, module.types.globals[id]);
        if let Some((from, Item::Global(theirs))) = self.export(name)?
            && from.module.globals[theirs].mutable == global.mutable
            && self.matches(
                holds(self.module, id),
                &from,
                holds(&from.module, theirs),
                global.mutable,
            )
        {
            return Ok(from.globals[theirs]);
        }
        let kind = if global.mutable { "a mutable" } else { "an immutable" };
        Err(incompatible(name, &format!("{kind} global of type {}", spell(holds(self.module, id)))))
    }
}

fn spell((ty, declared): (Type, Option<RefType>)) -> String {
    declared.map_or_else(|| ty.to_string(), |declared| format!("ref {declared}"))
}

fn resolve(name: &ImportName, resolver: Resolver) -> Result<Import, String> {
    resolver(name).ok_or_else(|| {
        format!("unknown import `{name}`; WASI preview 1 is built in, `--preload {}=FILE` provides a module, and `--link LIBRARY` C functions", name.module.escape_debug())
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
