//! A module's state while it runs. Compiled code and the interpreter share all of it.

mod builtins;
mod console;
mod initialize;
mod layout;
mod link;
mod memory;
mod services;
mod table;

pub use layout::{Entry, Layout, Placement, Routine};
pub(crate) use link::Import;
pub use memory::Memory;
pub use services::{CodeProvider, Sample, Service};
pub use table::{Table, TableHeader};

use crate::HostFunction;
use crate::code::CodeMap;
use crate::heap::{Bump, Heap};
use crate::sys::{Libraries, Mapping};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use tare_ir::{
    ClassId, DataId, ElemId, FuncId, GlobalId, MethodId, Module, PrimaryMap, SecondaryMap, TableId,
};

/// One instance of a module. It is valid only as long as its [`Store`](crate::Store).
pub struct Instance {
    module: Arc<Module>,
    placement: Placement,
    /// What compiled code reaches at constant addresses; see [`Layout`].
    _state: Mapping,
    memory: Option<Rc<Memory>>,
    tables: PrimaryMap<TableId, Rc<Table>>,
    /// Where each global's value is: here, or in the instance that it was imported from.
    globals: PrimaryMap<GlobalId, usize>,
    hosts: SecondaryMap<FuncId, Option<Rc<HostFunction>>>,
    data_dropped: PrimaryMap<DataId, Cell<bool>>,
    elements_dropped: PrimaryMap<ElemId, Cell<bool>>,
    pub(crate) heap: RefCell<Heap>,
    pub(crate) tracker: RefCell<Option<crate::profile::Tracker>>,
    console: RefCell<console::Console>,
    args: Vec<String>,
    code: Arc<CodeMap>,
    provider: OnceCell<Box<dyn CodeProvider>>,
    libraries: Libraries,
    pub(crate) calls_c: bool,
}

fn max_osr_entries(module: &Module) -> usize {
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

    /// Says who answers its stubs and its baseline code. Only the first word counts.
    pub fn set_provider(&self, provider: impl CodeProvider + 'static) {
        self.provider.get_or_init(|| Box::new(provider));
    }

    /// Sets the steps that baseline code may take until its next [`Sample`].
    pub fn set_budget(&self, steps: u32) {
        // SAFETY: the layout has this word, which only the instance's own thread touches.
        unsafe { (self.placement.budget() as *mut u32).write(steps) }
    }

    /// How many entries for on-stack replacement its [code](Instance::code) has room for.
    pub fn max_osr_entries(&self) -> usize {
        max_osr_entries(&self.module)
    }

    /// Its linear memory.
    #[inline]
    pub fn memory(&self) -> Option<&Memory> {
        self.memory.as_deref()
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

    /// The function that implements a method for a class.
    pub fn implementer(&self, method: MethodId, class: ClassId) -> Option<FuncId> {
        let implementers = &self.module.methods[method].implementers;
        implementers.iter().find(|&&(known, _)| known == class).map(|&(_, function)| function)
    }

    /// Ends a call: writes out what the program has printed, and reports what it has allocated.
    pub fn flush(&self) -> Result<(), crate::Stop> {
        self.heap.borrow_mut().report_new_objects(self.bump());
        self.console.borrow_mut().flush()
    }

    /// Its heap's cursor.
    #[inline]
    pub fn bump(&self) -> &Bump {
        // SAFETY: the layout starts with one, and zeros are a valid one.
        unsafe { &*(self.placement.bump() as *const Bump) }
    }
}
