//! Where an instance's state lies.
//!
//! Code is compiled for one instance, so these addresses are constants in it, and functions take
//! no context argument. An instance asks for addresses below 2 GiB, which fit an instruction's
//! displacement: a load from linear memory is then `[index + constant]`, with no base register.

use super::Instance;
use super::Shared;
use super::memory::Memory;
use crate::heap::{HEADER, Header, Kinds, ModuleKinds};
use crate::profile::{Accesses, CounterLayout, Record};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::{
    ClassId, Counter, EntityRef, FuncId, GlobalId, HeapType, MemoryId, MethodId, Module,
    PrimaryMap, Probes, SigId, StaticId, Storage, TableId, TextId,
};

/// A function's descriptor. Function references, tables and indirect calls go through it.
#[repr(C)]
#[derive(Debug)]
pub struct Entry {
    /// Its machine code. For a native function, the C function.
    pub code: AtomicUsize,
    /// Its signature's kind.
    pub signature: Cell<u32>,
    pub(crate) function: Cell<FuncId>,
    pub(crate) owner: Cell<*const Instance>,
    /// While `code` is baseline code, the stub that it replaced; else 0.
    stub: Cell<usize>,
}

impl Entry {
    /// Replaces the stub by code that will itself be replaced.
    pub fn set_baseline(&self, code: usize) {
        self.stub.set(self.code.swap(code, Relaxed));
    }

    /// Installs the function's optimized code.
    pub fn set_final(&self, code: usize) {
        self.stub.set(0);
        self.code.store(code, Relaxed);
    }

    /// Whether the function runs as baseline code.
    pub fn is_baseline(&self) -> bool {
        self.stub.get() != 0
    }

    /// An address that stays valid as the function is optimized. For baseline code, that is its
    /// stub.
    pub(super) fn lasting_code(&self) -> usize {
        if self.is_baseline() { self.stub.get() } else { self.code.load(Relaxed) }
    }

    /// The instance that defines the function, or imports it from the host, and its id there.
    #[inline]
    pub fn target(&self) -> (&Instance, FuncId) {
        // SAFETY: entries are filled before their instance is handed out, and the store keeps the owner.
        (unsafe { &*self.owner.get() }, self.function.get())
    }
}

/// A C function of the host that compiled code calls. Code holds none of the host's addresses,
/// which differ from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// `(instance, service, immediates, values)`: see [`Service`](super::Service).
    Service,
    /// `memmove`.
    Move,
    /// `memset`.
    Fill,
    /// [`copy_references`](crate::heap::copy_references).
    MoveReferences,
    /// `(exception)`: goes on at its handler, or abandons the program.
    Throw,
}

impl Routine {
    /// Every routine, in the order of their pointers.
    pub const ALL: [Routine; 5] =
        [Routine::Service, Routine::Move, Routine::Fill, Routine::MoveReferences, Routine::Throw];

    pub(super) fn address(self) -> usize {
        match self {
            Routine::Service => crate::sys::service_address(),
            Routine::Throw => crate::sys::throw_address(),
            Routine::MoveReferences => crate::heap::copy_references as *const () as usize,
            Routine::Move => libc::memmove as *const () as usize,
            Routine::Fill => libc::memset as *const () as usize,
        }
    }
}

/// The offsets of an instance's state, which the module and the objects' prefix decide.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    memory_lens: usize,
    globals: usize,
    entries: usize,
    functions: usize,
    misses: usize,
    methods: usize,
    /// The size of one method's table.
    method_bytes: usize,
    tables: PrimaryMap<TableId, usize>,
    texts: PrimaryMap<TextId, usize>,
    statics: PrimaryMap<StaticId, usize>,
    prefix: usize,
    field_counts: usize,
    counters: CounterLayout,
    /// The counters are the last pages.
    pub(super) bytes: usize,
}

const INSTANCE: usize = 0;
const SHADOW: usize = INSTANCE + 8;
const SITES: usize = SHADOW + 8;
const FUEL: usize = SITES + 8;
const ZERO: usize = (FUEL + 8).next_multiple_of(16);
const ROUTINES: usize = ZERO + 16;

impl Layout {
    pub(super) fn new(module: &Module, prefix: usize) -> Layout {
        let mut end = ROUTINES + 8 * Routine::ALL.len();
        let mut take = |bytes: usize| {
            end = end.next_multiple_of(16) + bytes;
            end - bytes
        };
        let method_bytes = 8 * Kinds::PLAIN_WORDS * module.classes.len();
        let static_bytes = module.statics.values().map(|it| match module.element(it.class) {
            Some(storage) => Header::array_bytes(storage, it.values.len()),
            None => Header::struct_bytes(module, it.class),
        });
        let counters = CounterLayout::new(module.functions.len());
        let text_bytes = module.texts.values().map(|it| Header::array_bytes(Storage::U8, it.len()));
        let table_entries = module.tables.values().map(|table| table.fixed_size().unwrap_or(1));
        Layout {
            memory_lens: take(8 * module.memories.len()),
            globals: take(16 * module.globals.len()),
            entries: take(size_of::<Entry>() * module.functions.len()),
            functions: module.functions.len(),
            misses: take(4 * module.functions.len()),
            methods: take(method_bytes * module.methods.len()),
            method_bytes,
            texts: text_bytes.map(|bytes| take(prefix + bytes) + prefix + HEADER).collect(),
            statics: static_bytes.map(|bytes| take(prefix + bytes) + prefix + HEADER).collect(),
            prefix,
            field_counts: take(if prefix > 0 {
                Record::MIN_COUNTS * size_of::<Accesses>()
            } else {
                0
            }),
            tables: table_entries.map(|entries| take(8 * entries as usize)).collect(),
            counters,
            bytes: take(0).next_multiple_of(crate::sys::Mapping::PAGE) + counters.bytes(),
        }
    }
}

/// All that compiling for an instance needs to know about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub(super) layout: Layout,
    pub(super) state: usize,
    pub(super) shared: usize,
    pub(super) memories: Vec<MemoryPlace>,
    /// Whether `gs` holds [`Placement::MEMORY`].
    pub(super) has_segment: bool,
    pub(super) kinds: ModuleKinds,
    pub(super) probes: Probes,
}

/// Where a linear memory is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MemoryPlace {
    /// Its first byte. The byte before is readable.
    pub start: usize,
    /// If code must clamp its addresses, the offset of the guard page that ends it.
    pub capacity: Option<usize>,
}

/// The operands of a subtype test: a kind is a subtype if its display has the target's kind at the
/// target's depth.
#[derive(Clone, Copy, Debug)]
pub struct KindTest {
    /// The type's own kind.
    pub kind: u32,
    /// The address of that word for kind 0. None if the type has no subtype, so that the kind itself will do.
    pub display: Option<usize>,
    /// The address of a word that holds `kind`, which can stand for the header of a null that passes.
    pub witness: usize,
}

impl Placement {
    /// The preferred addresses for the state that a store's instances share.
    pub(super) const SHARED: std::ops::Range<usize> = 0x4000_0000..0x5000_0000;

    /// The preferred addresses for instances' state. Each takes the first that is free.
    pub(super) const STATE: std::ops::Range<usize> = 0x1000_0000..0x3f00_0000;
    /// The preferred address of a linear memory. A memory reserves 8 GiB, so only one at a time
    /// gets it. Valgrind loads below this address, so the code that it measures is the same as
    /// without it.
    pub(crate) const MEMORY: usize = 0x7000_0000;

    /// The placement that the first instance in a process would get. It serves for compiling code
    /// that will not be run.
    pub fn nominal(module: &Module, keeps_records: bool) -> Placement {
        let place = |(id, memory): (MemoryId, _)| MemoryPlace {
            start: Placement::MEMORY + (id.index() << 40),
            capacity: Memory::usual_capacity(memory),
        };
        // Probes, if the code has any, are then shown as they would run.
        let probes = Probes { objects: true, branches: true, ..Probes::default() };
        Placement {
            probes,
            layout: Layout::new(
                module,
                usize::from(keeps_records) * size_of::<crate::profile::Record>(),
            ),
            state: Placement::STATE.start,
            shared: Placement::SHARED.start,
            memories: module.memories.iter().map(place).collect(),
            has_segment: !module.memories.is_empty(),
            kinds: Kinds::default().register(module),
        }
    }

    /// One of the linear memories.
    #[inline]
    pub fn memory(&self, memory: MemoryId) -> MemoryPlace {
        self.memories.get(memory.index()).copied().unwrap_or_default()
    }

    /// The first memory's start, if that is what `gs` holds and no address needs clamping.
    pub fn segment(&self) -> Option<usize> {
        let MemoryPlace { start, capacity } = self.memory(MemoryId::FIRST);
        (self.has_segment && start == Placement::MEMORY && capacity.is_none()).then_some(start)
    }

    /// The heap's [`Bump`](crate::heap::Bump).
    pub fn bump(&self) -> usize {
        self.shared
    }

    /// The bytes before each object's header: its [`Record`], or none.
    #[inline]
    pub fn prefix(&self) -> usize {
        self.layout.prefix
    }

    /// Where [`Record::fields`] counts from. Nothing reads the counts that are here.
    pub fn field_counts(&self) -> usize {
        self.state + self.layout.field_counts
    }

    /// With object probes, a pointer to the base of the [`Sites`](crate::profile::Sites).
    pub fn sites(&self) -> usize {
        self.state + SITES
    }

    /// A pointer to the [`Instance`], for asking its services.
    pub fn instance(&self) -> usize {
        self.state + INSTANCE
    }

    /// A pointer to the length of a linear memory in bytes.
    pub fn memory_len(&self, memory: MemoryId) -> usize {
        self.state + self.layout.memory_lens + 8 * memory.index()
    }

    /// The probes that the instance is ready for.
    pub fn probes(&self) -> Probes {
        self.probes
    }

    /// One of a function's counters.
    pub fn counter(&self, counter: Counter, function: FuncId) -> usize {
        self.counters() + self.layout.counters.offset(counter, function)
    }

    /// With branch probes, their counters, which follow the rest of the state.
    pub fn tallies(&self) -> Option<usize> {
        self.probes.has_tallies().then_some(self.state + self.layout.bytes)
    }

    pub(crate) fn counters(&self) -> usize {
        self.state + self.layout.bytes - self.layout.counters.bytes()
    }

    /// With object probes, a pointer to the base of the [`Shadow`](crate::profile::Shadow).
    pub fn shadow(&self) -> usize {
        self.state + SHADOW
    }

    /// The fuel counter, an `i32`: the steps that baseline code may run until its next
    /// [`Sample`](super::Sample).
    pub fn fuel(&self) -> usize {
        self.state + FUEL
    }

    /// Sixteen zero bytes, which no optimizer knows to be zero.
    pub fn zero(&self) -> usize {
        self.state + ZERO
    }

    /// A pointer to one of the host's routines.
    pub fn routine(&self, routine: Routine) -> usize {
        self.state + ROUTINES + 8 * routine as usize
    }

    /// A global's value; for an imported one, a pointer to it.
    pub fn global(&self, global: GlobalId) -> usize {
        self.state + self.layout.globals + 16 * global.index()
    }

    /// A function's [`Entry`].
    #[inline]
    pub fn entry(&self, function: FuncId) -> usize {
        self.state + self.layout.entries + size_of::<Entry>() * function.index()
    }

    /// An `i32`: the misses that the function's code may have before it reports one.
    pub fn misses_left(&self, function: FuncId) -> usize {
        self.state + self.layout.misses + 4 * function.index()
    }

    /// Decodes a call's profile key into its target and its receiver's class. The key's low half is
    /// the low half of the function's entry address, and its high half is the receiver's kind.
    /// Returns `None` if the target is not a function of this instance.
    pub fn reached(&self, key: u64) -> Option<(FuncId, Option<ClassId>)> {
        let distance =
            (key as u32).wrapping_sub((self.state + self.layout.entries) as u32) as usize;
        let function = (distance / size_of::<Entry>() < self.layout.functions)
            .then(|| FuncId::new(distance / size_of::<Entry>()))?;
        Some((function, self.class_of((key >> 32) as u32)))
    }

    /// A class whose objects have this kind.
    pub fn class_of(&self, kind: u32) -> Option<ClassId> {
        self.kinds.by_kind.get(&kind).copied()
    }

    /// Pointers to the entries of a method's implementers, indexed by the kind in a header.
    pub fn method(&self, method: MethodId) -> usize {
        let first = self.kinds.first_implementer as usize;
        self.state + self.layout.methods + self.layout.method_bytes * method.index() - 8 * first
    }

    /// The entries of a table of fixed size; for another, a pointer to its [`TableHeader`](super::TableHeader).
    pub fn table(&self, table: TableId) -> usize {
        self.state + self.layout.tables[table]
    }

    /// The reference to a string literal.
    pub fn text(&self, text: TextId) -> usize {
        self.state + self.layout.texts[text]
    }

    /// The reference to a static object.
    pub fn static_object(&self, object: StaticId) -> usize {
        self.state + self.layout.statics[object]
    }

    /// The kind of a class's objects.
    #[inline]
    pub fn kind(&self, class: ClassId) -> u32 {
        self.kinds.classes[class]
    }

    /// The test for a class, a signature, `struct` or `array`.
    pub fn kind_test(&self, module: &Module, target: HeapType) -> KindTest {
        let kind = self.kinds.of(target).expect("it is a type with a kind");
        let depth =
            target.ancestors(|ty| module.parent(ty)).map_while(|ty| self.kinds.of(ty)).count() - 1;
        let display = self.shared + Shared::DISPLAYS + 4 * depth;
        KindTest {
            kind,
            display: (!module.is_leaf(target)).then_some(display),
            witness: display + 4 * kind as usize,
        }
    }

    /// The kind that equal signatures share across the store.
    #[inline]
    pub fn signature(&self, signature: SigId) -> u32 {
        self.kinds.signatures[signature]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_importer_never_keeps_the_address_of_baseline_code() {
        let (stub, baseline, optimized) = (0x11, 0x20, 0x40);
        let entry = Entry {
            code: stub.into(),
            signature: Cell::default(),
            function: Cell::default(),
            owner: Cell::new(std::ptr::null()),
            stub: Cell::default(),
        };
        entry.set_baseline(baseline);
        assert_eq!((entry.code.load(Relaxed), entry.lasting_code()), (baseline, stub));
        entry.set_final(optimized);
        assert_eq!(entry.lasting_code(), optimized);
    }
}
