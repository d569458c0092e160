//! The reads and writes of each object. Only live objects have a record: when one dies, its counts
//! join its site's, and it stays only if it is among the busiest.

mod blocks;
mod collected;
mod ledger;
mod shadow;

pub use ledger::{Accesses, ObjectCounts, ObjectTally, SiteTally};
pub use shadow::{Block, Shadow};

use crate::Stop;
use crate::code::Caller;
use crate::heap::Object;
use crate::instance::{Instance, Placement};
use blocks::Blocks;
use collected::Collected;
use ledger::Ledger;
use std::io::Write;
use tare_ir::{Event, FuncId, Module, Site};

/// One instance's objects.
pub(crate) struct Tracker {
    ledger: Ledger,
    collected: Collected,
    blocks: Option<Blocks>,
}

impl Tracker {
    /// Gives nothing without object probes.
    pub fn new(module: &Module, placement: &Placement) -> Result<Option<Tracker>, String> {
        if !placement.probes().objects {
            return Ok(None);
        }
        let blocks = module.memory.as_ref().map(|_| Blocks::new(placement)).transpose();
        let blocks = blocks.map_err(|error| format!("cannot map the object profile: {error}"))?;
        Ok(Some(Tracker { ledger: Ledger::default(), collected: Collected::default(), blocks }))
    }
}

impl Instance {
    /// Says how many of the busiest objects to remember, and where to write each event as a line
    /// of JSON. Only with [`Probes::trace`](tare_ir::Probes::trace) does the trace have them all.
    pub fn configure_objects(&self, busiest: usize, trace: Option<Box<dyn Write>>) {
        if let Some(tracker) = &mut *self.tracker.borrow_mut() {
            tracker.ledger.configure(busiest, trace);
        }
    }

    /// Writes out the rest of the trace.
    pub fn flush_trace(&self) -> Result<(), Stop> {
        self.tracker.borrow_mut().as_mut().map_or(Ok(()), |tracker| tracker.ledger.flush())
    }

    /// The counts so far, if it has object probes.
    pub fn object_counts(&self) -> Option<ObjectCounts> {
        let tracker = self.tracker.borrow();
        let Tracker { ledger, collected, blocks } = tracker.as_ref()?;
        let mut books = ledger.books().clone();
        collected.add_to(&mut books);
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
        let mut tracker = self.tracker.borrow_mut();
        // A dump can bring probes that nobody has asked for.
        let Some(Tracker { ledger, collected, blocks }) = &mut *tracker else { return Ok(()) };
        // SAFETY: it is used only by the events whose first input is an object.
        let (object, module) = (unsafe { Object::new(a as u128) }, &**self.module());
        let tags = &mut self.heap.borrow_mut().tags;
        match (event, blocks) {
            (Event::New | Event::NewText, _) => {
                let site = Site::new(FuncId::from_u32(b as u32), c as u32);
                let is_text = event == Event::NewText;
                collected.add(ledger, tags, module, object, Some(site), is_text).map(drop)
            }
            (Event::Read | Event::Write, _) => {
                collected.access(ledger, tags, module, object, b, event == Event::Write)
            }
            (Event::Load | Event::Store, Some(blocks)) => {
                blocks.access(ledger, a as u32, event == Event::Store)
            }
            (Event::EnterAllocator, Some(blocks)) => {
                blocks.enter_allocator();
                Ok(())
            }
            (Event::LeaveAllocator, Some(blocks)) => {
                blocks.leave_allocator(ledger, [a, b, c].map(|word| word as u32), caller)
            }
            _ => Ok(()),
        }
    }
}
