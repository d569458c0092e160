//! A module's state while it runs. Compiled code and the interpreter share all of it.

mod builtins;
mod console;
mod describe;
mod externs;
mod initialize;
mod layout;
mod link;
mod memory;
mod objects;
mod services;
mod shared;
mod table;

pub use layout::{Entry, KindTest, Layout, MemoryPlace, Placement, Routine};
pub(crate) use link::Import;
pub use memory::Memory;
pub use services::{CodeProvider, Sample, Service};
pub(crate) use shared::Shared;
pub use table::{Table, TableHeader};

use crate::HostFunction;
use crate::code::CodeMap;
use crate::heap::Bump;
use crate::sys::{Libraries, Mapping};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use tare_ir::{
    DataId, ElemId, FuncId, GlobalId, MemoryId, MethodId, Module, PrimaryMap, SecondaryMap, TableId,
};

/// One instance of a module. It is valid only as long as its [`Store`](crate::Store).
pub struct Instance {
    module: Arc<Module>,
    placement: Placement,
    /// What compiled code reaches at constant addresses; see [`Layout`].
    _state: Mapping,
    memories: PrimaryMap<MemoryId, Rc<Memory>>,
    /// The one that host functions get: that exported as `memory`, or else the first.
    host_memory: Option<Rc<Memory>>,
    tables: PrimaryMap<TableId, Rc<Table>>,
    /// Where each global's value is: here, or in the instance that it was imported from.
    globals: PrimaryMap<GlobalId, usize>,
    hosts: SecondaryMap<FuncId, Option<Rc<HostFunction>>>,
    /// The imports that the user's libraries provide.
    natives: SecondaryMap<FuncId, Option<usize>>,
    data_dropped: PrimaryMap<DataId, Cell<bool>>,
    segments: PrimaryMap<ElemId, Rc<Table>>,
    pub(crate) shared: Rc<Shared>,
    console: RefCell<console::Console>,
    args: Vec<String>,
    code: Arc<CodeMap>,
    provider: OnceCell<Box<dyn CodeProvider>>,
    libraries: Libraries,
    pub(crate) calls_c: bool,
}

fn max_extra_code(module: &Module) -> usize {
    module.functions.len() + 64
}

impl Instance {
    /// The module.
    #[inline]
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The addresses that its code is compiled for.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// Its installed code.
    pub fn code(&self) -> &Arc<CodeMap> {
        &self.code
    }

    /// Sets the compiler that this instance's stubs and baseline code call. Later calls have no
    /// effect.
    pub fn set_provider(&self, provider: impl CodeProvider + 'static) {
        self.provider.get_or_init(|| Box::new(provider));
    }

    /// Refills the fuel counter with the steps that baseline code may run until its next
    /// [`Sample`].
    pub fn set_fuel(&self, steps: u32) {
        // SAFETY: the layout has this word, which only the instance's own thread touches.
        unsafe { (self.placement.fuel() as *mut u32).write(steps) }
    }

    /// Sets the misses that the function's code may have before it reports one.
    pub fn set_misses_left(&self, function: FuncId, misses: u32) {
        assert!(self.module.functions.is_valid(function));
        // SAFETY: the layout has this word, which only the instance's own thread touches.
        unsafe { (self.placement.misses_left(function) as *mut u32).write(misses) }
    }

    /// How many entries for on-stack replacement, and recompiles, its [code](Instance::code) has room for.
    pub fn max_extra_code(&self) -> usize {
        max_extra_code(&self.module)
    }

    /// One of its linear memories.
    #[inline]
    pub fn memory(&self, memory: MemoryId) -> Option<&Memory> {
        self.memories.get(memory).map(|memory| &**memory)
    }

    /// One of its tables.
    #[inline]
    pub fn table(&self, table: TableId) -> &Table {
        &self.tables[table]
    }

    /// The bits of a global.
    #[inline]
    pub fn global(&self, global: GlobalId) -> &Cell<u128> {
        // SAFETY: this is a global's slot in an instance of the same store.
        unsafe { &*(self.globals[global] as *const Cell<u128>) }
    }

    /// The function's entry. Its address is what a reference to the function holds.
    #[inline]
    pub fn entry(&self, function: FuncId) -> &Entry {
        assert!(self.module.functions.is_valid(function));
        // SAFETY: the layout has an entry for each function, and zeros are a valid one.
        unsafe { &*(self.placement.entry(function) as *const Entry) }
    }

    /// Whether the function is an import that the host provides.
    pub fn is_host(&self, function: FuncId) -> bool {
        self.hosts[function].is_some()
    }

    /// If it is a host function, the address of its C function, and the first two arguments for that.
    pub fn host(&self, function: FuncId) -> Option<[usize; 3]> {
        let memory = self.host_memory.as_ref().map_or(0, |memory| Rc::as_ptr(memory) as usize);
        let host = self.hosts[function].as_ref()?;
        Some([host.enter as usize, (&raw const *host.body).cast::<()>() as usize, memory])
    }

    /// The address of the C function, if it is an import that one of the user's libraries provides.
    pub fn native(&self, function: FuncId) -> Option<usize> {
        self.natives[function]
    }

    /// The function that implements a method for objects of a kind.
    pub fn implementer(&self, method: MethodId, kind: u32) -> Option<FuncId> {
        let implementers = &self.module.methods[method].implementers;
        implementers
            .iter()
            .find(|&&(class, _)| self.placement.kind(class) == kind)
            .map(|&(_, function)| function)
    }

    /// Ends a call: writes out what the program has printed, and reports what it has allocated.
    pub fn flush(&self) -> Result<(), crate::Stop> {
        self.shared.heap.borrow_mut().report_new_objects(self.bump());
        self.console.borrow_mut().flush()
    }

    /// The bump allocator of its heap.
    #[inline]
    pub fn bump(&self) -> &Bump {
        self.shared.bump()
    }
}
