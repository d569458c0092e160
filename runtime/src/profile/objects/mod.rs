//! The object profile, which counts the reads and writes of each object.
//!
//! Only live objects have a record. When an object dies, its counts are added to those of its
//! allocation site, and it is remembered individually only if it is among the most accessed.

mod authors;
mod blocks;
mod collected;
mod ledger;
mod shadow;

pub use collected::{Record, Sites};
pub use ledger::{Accesses, ObjectCounts, ObjectTally, SiteTally};
pub use shadow::{Block, Shadow};

use crate::Stop;
use crate::code::Caller;
use crate::heap::{Dead, Object};
use crate::instance::{Instance, Placement};
use blocks::Blocks;
use collected::Collected;
use ledger::Ledger;
use std::io::Write;
use tare_ir::{Event, FuncId, Module, Site};

/// The objects of a store, as the instance that has object probes sees them.
pub(crate) struct Tracker {
    ledger: Ledger,
    collected: Collected,
    blocks: Option<Blocks>,
}

impl Tracker {
    /// Gives nothing without object probes.
    pub fn new(module: &Module, placement: &Placement) -> Result<Option<Tracker>, String> {
        if !placement.probes().objects || placement.prefix() == 0 {
            return Ok(None);
        }
        let refused = |error| format!("cannot map the object profile: {error}");
        let blocks = module
            .main_memory()
            .map(|memory| Blocks::new(placement, memory))
            .transpose()
            .map_err(refused)?;
        let collected = Collected::new(module, placement).map_err(refused)?;
        // SAFETY: the layout set this word aside in the instance's state.
        unsafe { (placement.sites() as *mut *const Sites).write(collected.sites()) };
        Ok(Some(Tracker { ledger: Ledger::default(), collected, blocks }))
    }

    /// Takes the counts of objects that have died.
    pub fn bury(&mut self, dead: Dead) {
        self.collected.bury(&mut self.ledger, dead);
    }
}

impl Instance {
    /// Says how many of the busiest objects to remember, and where to write each event as a line
    /// of JSON. Only with [`Probes::trace`](tare_ir::Probes::trace) does the trace have them all.
    pub fn configure_objects(&self, busiest: usize, trace: Option<Box<dyn Write>>) {
        if let Some(tracker) = &mut *self.shared.tracker.borrow_mut() {
            tracker.ledger.configure(busiest, trace);
        }
    }

    /// See [`Record::precedes_use`].
    fn with_constants<T>(&self, work: impl FnOnce(&mut Tracker) -> T) -> Option<T> {
        let is_wanted = self.placement().probes().objects && Record::precedes_use(self.module());
        self.shared.tracker.borrow_mut().as_mut().filter(|_| is_wanted).map(work)
    }

    pub(crate) fn number_constant(&self, object: Object) {
        self.with_constants(|it| it.collected.number_constant(object));
    }

    pub(crate) fn record_constants(&self) -> Result<(), Stop> {
        self.with_constants(|it| it.collected.add_constants(&mut it.ledger, self)).unwrap_or(Ok(()))
    }

    /// Writes out the rest of the trace.
    pub fn flush_trace(&self) -> Result<(), Stop> {
        self.shared.tracker.borrow_mut().as_mut().map_or(Ok(()), |tracker| tracker.ledger.flush())
    }

    /// The counts so far, if it has object probes.
    pub fn object_counts(&self) -> Option<ObjectCounts> {
        let tracker = self.shared.tracker.borrow();
        let Tracker { ledger, collected, blocks } = tracker.as_ref()?;
        let mut books = ledger.books.clone();
        collected.add_to(self, &mut books);
        blocks.iter().for_each(|blocks| blocks.add_to(&mut books));
        Some(books.close())
    }

    /// # Safety
    /// The values must be the event's inputs, and its reference must be valid.
    pub(crate) unsafe fn track(
        &self,
        event: Event,
        [a, b, c]: [usize; 3],
        caller: &dyn Caller,
    ) -> Result<(), Stop> {
        let mut tracker = self.shared.tracker.borrow_mut();
        // A dump can bring probes that nobody has asked for.
        let Some(Tracker { ledger, collected, blocks }) = &mut *tracker else { return Ok(()) };
        // SAFETY: it is used only by the events whose first input is an object.
        let object = unsafe { Object::new(a as u128) };
        match (event, blocks) {
            (Event::New | Event::NewText, _) => {
                let site = Site::new(FuncId::from_u32(b as u32), c as u32);
                let is_text = event == Event::NewText;
                let blamed = collected.blame(self.module(), site, caller);
                collected.add(ledger, self, object, Some((site, blamed)), is_text)
            }
            (Event::Read | Event::Write, _) => {
                collected.access(ledger, self, object, b..b + 1, event == Event::Write)
            }
            (Event::ReadMany | Event::WriteMany, _) => {
                collected.access(ledger, self, object, b..b + c, event == Event::WriteMany)
            }
            (Event::Load | Event::Store, Some(blocks)) => {
                blocks.access(ledger, a, event == Event::Store)
            }
            (Event::EnterAllocator, Some(blocks)) => {
                blocks.enter_allocator();
                Ok(())
            }
            (Event::LeaveAllocator, Some(blocks)) => blocks.leave_allocator(
                ledger,
                &collected.sites().made,
                [a, b, c],
                self.memory(blocks.memory).map_or(0, |memory| memory.bytes()),
                caller,
            ),
            _ => Ok(()),
        }
    }
}
