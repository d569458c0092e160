//! Where an instance's state lies.
//!
//! Code is compiled for one instance, so these addresses are constants in it, and functions take
//! no context argument. An instance asks for addresses below 2 GiB, which fit an instruction's
//! displacement: a load from linear memory is then `[index + constant]`, with no base register.

use super::Instance;
use crate::heap::{Bump, HEADER, Header};
use crate::profile::CounterLayout;
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::{
    Counter, EntityRef, FuncId, GlobalId, MethodId, Module, PrimaryMap, Probes, SigId, Storage,
    TableId, TextId,
};

/// How a function is reached by whoever does not call it directly.
#[repr(C)]
#[derive(Debug)]
pub struct Entry {
    /// Its machine code. For a native function, the C function.
    pub code: AtomicUsize,
    /// Its signature's number in the store.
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

    /// Gives the function the code that it keeps.
    pub fn set_final(&self, code: usize) {
        self.stub.set(0);
        self.code.store(code, Relaxed);
    }

    /// Whether the function runs as baseline code.
    pub fn is_baseline(&self) -> bool {
        self.stub.get() != 0
    }

    /// An address that leads to the function's best code, now and later.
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
}

impl Routine {
    pub(super) const ALL: [Routine; 3] = [Routine::Service, Routine::Move, Routine::Fill];

    pub(super) fn address(self) -> usize {
        match self {
            Routine::Service => crate::sys::service_address(),
            Routine::Move => libc::memmove as *const () as usize,
            Routine::Fill => libc::memset as *const () as usize,
        }
    }
}

/// The offsets of an instance's state, which the module alone decides.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    globals: usize,
    entries: usize,
    methods: usize,
    kinds: usize,
    tables: PrimaryMap<TableId, usize>,
    texts: PrimaryMap<TextId, usize>,
    counters: CounterLayout,
    /// The counters are the last pages.
    pub(super) bytes: usize,
}

const INSTANCE: usize = size_of::<Bump>();
const MEMORY_LEN: usize = INSTANCE + 8;
const SHADOW: usize = MEMORY_LEN + 8;
const BUDGET: usize = SHADOW + 8;
const ZERO: usize = (BUDGET + 8).next_multiple_of(16);
const ROUTINES: usize = ZERO + 16;

impl Layout {
    pub(super) fn new(module: &Module) -> Layout {
        let mut end = ROUTINES + 8 * Routine::ALL.len();
        let mut take = |bytes: usize| {
            end = end.next_multiple_of(16) + bytes;
            end - bytes
        };
        let kinds = Header::FIRST_CLASS as usize + module.classes.len();
        let counters = CounterLayout::new(module.functions.len());
        let text_bytes = module.texts.values().map(|it| Header::array_bytes(Storage::U8, it.len()));
        let table_entries = module.tables.values().map(|table| table.fixed_size().unwrap_or(1));
        Layout {
            globals: take(16 * module.globals.len()),
            entries: take(size_of::<Entry>() * module.functions.len()),
            methods: take(8 * kinds * module.methods.len()),
            kinds,
            texts: text_bytes.map(|bytes| take(bytes) + HEADER).collect(),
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
    pub(super) memory: usize,
    pub(super) memory_capacity: Option<usize>,
    pub(super) signatures: PrimaryMap<SigId, u32>,
    pub(super) probes: Probes,
}

impl Placement {
    /// Where instances ask for their state, each at the first of these that is free.
    pub(super) const STATE: std::ops::Range<usize> = 0x1000_0000..0x3f00_0000;
    /// Where a linear memory asks to be. It is 8 GiB long, so only one at a time gets it. Valgrind
    /// lies below this, so the code that it counts is the code that runs without it.
    pub(super) const MEMORY: usize = 0x7000_0000;

    /// What the first instance in a process gets: for compiling code that is not to be run.
    pub fn nominal(module: &Module) -> Placement {
        let mut known = rustc_hash::FxHashMap::default();
        let number = |signature| {
            let next = known.len() as u32;
            *known.entry(signature).or_insert(next)
        };
        let signatures = module.signatures.values().map(number).collect();
        // Probes, if the code has any, are then shown as they would run.
        let mut probes = Probes::default();
        (probes.objects, probes.branches) = (true, true);
        Placement {
            probes,
            layout: Layout::new(module),
            state: Placement::STATE.start,
            memory: Placement::MEMORY,
            memory_capacity: None,
            signatures,
        }
    }

    /// The first byte of linear memory. The byte before it is readable.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// If code must clamp its addresses in linear memory, the offset of the guard page that ends it.
    pub fn memory_capacity(&self) -> Option<usize> {
        self.memory_capacity
    }

    /// The heap's [`Bump`].
    pub fn bump(&self) -> usize {
        self.state
    }

    /// A pointer to the [`Instance`], for asking its services.
    pub fn instance(&self) -> usize {
        self.state + INSTANCE
    }

    /// A pointer to the length of linear memory in bytes.
    pub fn memory_len(&self) -> usize {
        self.state + MEMORY_LEN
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
        self.probes.branches.then_some(self.state + self.layout.bytes)
    }

    pub(crate) fn counters(&self) -> usize {
        self.state + self.layout.bytes - self.layout.counters.bytes()
    }

    /// With object probes, a pointer to the base of the [`Shadow`](crate::profile::Shadow).
    pub fn shadow(&self) -> usize {
        self.state + SHADOW
    }

    /// The work that baseline code may do until its next [`Sample`](super::Sample), as an `i32`.
    pub fn budget(&self) -> usize {
        self.state + BUDGET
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

    /// Pointers to the entries of a method's implementers, indexed by the kind in a header.
    pub fn method(&self, method: MethodId) -> usize {
        self.state + self.layout.methods + 8 * self.layout.kinds * method.index()
    }

    /// The entries of a table of fixed size; for another, a pointer to its [`TableHeader`](super::TableHeader).
    pub fn table(&self, table: TableId) -> usize {
        self.state + self.layout.tables[table]
    }

    /// The reference to a string literal.
    pub fn text(&self, text: TextId) -> usize {
        self.state + self.layout.texts[text]
    }

    /// The number that equal signatures share across the store.
    #[inline]
    pub fn signature(&self, signature: SigId) -> u32 {
        self.signatures[signature]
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
