//! The state that all instances of a store share: the garbage-collected heap, and its roots outside
//! the stack.

use super::{Placement, Table};
use crate::code::Caller;
use crate::heap::{Bump, Dead, Heap, Kinds, ModuleKinds, Mutator};
use crate::profile::{Record, Tracker};
use crate::sys::{Interrupter, Mapping};
use crate::{RunConfig, Stop};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tare_ir::Module;
use tare_ir::module::FunctionKind;

pub(crate) struct Shared {
    /// What compiled code reaches at constant addresses: the [`Bump`], and then the displays of [`Kinds`].
    state: Mapping,
    /// How many words of the displays have been copied to `state`.
    published: Cell<usize>,
    pub heap: RefCell<Heap>,
    pub tracker: RefCell<Option<Tracker>>,
    /// If objects have records, the names of each kind and of its fields.
    pub type_names: RefCell<rustc_hash::FxHashMap<u32, (String, Vec<String>)>>,
    pub roots: RefCell<Roots>,
    pub interrupter: Interrupter,
    pub callbacks: crate::sys::Callbacks,
}

/// The references that are in no frame and no object.
#[derive(Default)]
pub(crate) struct Roots {
    /// The addresses of globals.
    pub globals: Vec<usize>,
    pub tables: Vec<Rc<Table>>,
    pub host: super::externs::Externs,
    /// The exception whose backtrace is kept.
    pub last_thrown: u64,
}

impl Shared {
    /// The distance of the displays from the [`Bump`].
    pub const DISPLAYS: usize = 64;
    /// A test may read this many words past the last display.
    const SLACK: usize = 128;

    pub fn new(config: &RunConfig, interrupter: Interrupter) -> std::io::Result<Shared> {
        const BYTES: usize = 4 * Kinds::MAX_WORDS;
        let state = Mapping::usable(BYTES, Placement::SHARED.step_by(BYTES))?;
        let heap = Heap::new(config, if config.keeps_records { size_of::<Record>() } else { 0 });
        Ok(Shared {
            state,
            published: Cell::new(0),
            heap: heap.into(),
            tracker: None.into(),
            type_names: Default::default(),
            roots: Default::default(),
            interrupter,
            callbacks: Default::default(),
        })
    }

    pub fn address(&self) -> usize {
        self.state.start()
    }

    #[inline]
    pub fn bump(&self) -> &Bump {
        // SAFETY: the state starts with one, and zeros are a valid one.
        unsafe { &*(self.state.start() as *const Bump) }
    }

    pub fn is_new_throw(&self, exception: u64) -> bool {
        std::mem::replace(&mut self.roots.borrow_mut().last_thrown, exception) != exception
    }

    /// Gives a module's types their kinds.
    pub fn register(&self, module: &Module) -> Result<ModuleKinds, String> {
        let heap = &mut *self.heap.borrow_mut();
        let mut natives =
            module.functions.values().filter(|it| matches!(it.kind, FunctionKind::Native(_)));
        heap.is_lent |= natives
            .any(|it| module.signatures[it.signature].params().contains(&tare_ir::Type::Ref));
        let kinds = heap.kinds.register(module);
        let (displays, most, known) =
            (&heap.kinds.displays, Kinds::MAX_WORDS - Shared::SLACK, self.published.get());
        if displays.len() > most {
            return Err(format!(
                "the types and their supertypes are more than the limit of {most}"
            ));
        }
        let first = (self.address() + Shared::DISPLAYS) as *mut u32;
        // SAFETY: they fit the state, and no code reads the new words yet.
        unsafe { first.add(known).copy_from(displays[known..].as_ptr(), displays.len() - known) };
        self.published.set(displays.len());
        for (id, class) in module.classes.iter().filter(|_| heap.prefix > 0) {
            let fields = class.fields.iter().map(|&field| module.fields[field].name.clone());
            self.type_names
                .borrow_mut()
                .insert(kinds.classes[id], (class.name.clone(), fields.collect()));
        }
        Ok(kinds)
    }

    /// Takes room for objects. Every reference that is not in `caller` or a root is then stale.
    #[inline]
    pub fn allocate(
        &self,
        bytes: usize,
        behind: usize,
        caller: &mut dyn Caller,
    ) -> Result<usize, Stop> {
        self.heap.borrow_mut().allocate(
            self.bump(),
            bytes,
            behind,
            &mut Program { shared: self, caller },
        )
    }
}

struct Program<'a> {
    shared: &'a Shared,
    caller: &'a mut dyn Caller,
}

impl Mutator for Program<'_> {
    fn visit_roots(&mut self, is_minor: bool, visit: &mut dyn FnMut(&mut u64)) {
        self.caller.visit_roots(visit);
        let Roots { globals, tables, host, last_thrown } = &mut *self.shared.roots.borrow_mut();
        for &global in &*globals {
            // SAFETY: it is the low half of a global, in an instance that the store keeps.
            visit(unsafe { &mut *(global as *mut u64) });
        }
        tables.iter().for_each(|table| table.visit_roots(is_minor, visit));
        host.visit_roots(is_minor, visit);
        visit(last_thrown);
    }

    fn bury(&mut self, dead: Dead) {
        if let Some(tracker) = &mut *self.shared.tracker.borrow_mut() {
            tracker.bury(dead);
        }
    }
}
