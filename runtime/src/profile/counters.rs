//! The counters that probes write: whole pages of an instance's state, so that a file can take
//! their place for another process to read.

use crate::instance::Instance;
use crate::sys::Mapping;
use std::cell::Cell;
use tare_ir::module::FunctionKind;
use tare_ir::{Counter, EntityRef, FuncId, Module};

/// The offsets in the counters' area. Each kind of counter has a run of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CounterLayout {
    functions: usize,
}

impl CounterLayout {
    pub fn new(functions: usize) -> CounterLayout {
        CounterLayout { functions }
    }

    pub fn offset(self, counter: Counter, function: FuncId) -> usize {
        match counter {
            Counter::Calls => 8 * function.index(),
            _ => 8 * self.functions + function.index(),
        }
    }

    pub fn bytes(self) -> usize {
        (9 * self.functions).max(1).next_multiple_of(Mapping::PAGE)
    }
}

/// What the counters say about each function that the module defines, in its order.
#[derive(Clone, Debug)]
pub struct FunctionCounts {
    /// With [`Counter::Executed`], a count is only 0 or 1.
    pub counter: Counter,
    /// Names and counts.
    pub functions: Vec<(String, u64)>,
}

impl FunctionCounts {
    /// Reads a copy of the area; `None` if it is too short for these functions.
    pub(super) fn read(counter: Counter, names: Vec<Option<String>>, area: &[u8]) -> Option<Self> {
        let layout = CounterLayout::new(names.len());
        let area = area.get(..layout.bytes())?;
        let read = |(index, name): (usize, Option<String>)| {
            let bytes = &area[layout.offset(counter, FuncId::new(index))..];
            let count = match counter {
                Counter::Calls => u64::from_ne_bytes(*bytes.first_chunk()?),
                _ => bytes[0].into(),
            };
            Some((name?, count))
        };
        let functions = names.into_iter().enumerate().filter_map(read).collect();
        Some(FunctionCounts { counter, functions })
    }
}

/// The name of each function that has a counter.
pub(super) fn counted_names(module: &Module) -> Vec<Option<String>> {
    let functions = module.functions.values();
    functions.map(|it| (it.kind == FunctionKind::Defined).then(|| it.name.clone())).collect()
}

impl Instance {
    /// Does what a counting probe does in compiled code.
    pub fn count(&self, counter: Counter, function: FuncId) {
        let cells = &self.counters()[self.counter_layout().offset(counter, function)..];
        if counter == Counter::Executed {
            return cells[0].set(1);
        }
        let count = u64::from_ne_bytes(std::array::from_fn(|index| cells[index].get()));
        // SAFETY: the word is aligned and was just read. One store keeps it whole for `attach`.
        unsafe { (cells.as_ptr() as *mut u64).write_volatile(count + 1) };
    }

    /// The counts so far, if its functions have counting probes.
    pub fn function_counts(&self) -> Option<FunctionCounts> {
        let counter = self.placement().probes().counter()?;
        FunctionCounts::read(counter, counted_names(self.module()), &self.copy_counters())
    }

    /// The counters of branch and line probes; none without those.
    pub fn tallies(&self) -> &[Cell<u64>] {
        // SAFETY: with such probes, so many counters follow the instance's state.
        let counters = |first| unsafe {
            std::slice::from_raw_parts(first as *const Cell<u64>, tare_ir::Probes::TALLIES as usize)
        };
        self.placement().tallies().map_or(&[], counters)
    }

    pub(super) fn copy_counters(&self) -> Vec<u8> {
        self.counters().iter().map(Cell::get).collect()
    }

    pub(super) fn counters(&self) -> &[Cell<u8>] {
        let (start, len) = (self.placement().counters(), self.counter_layout().bytes());
        // SAFETY: the layout set these bytes aside in the instance's state.
        unsafe { std::slice::from_raw_parts(start as *const Cell<u8>, len) }
    }

    fn counter_layout(&self) -> CounterLayout {
        CounterLayout::new(self.module().functions.len())
    }
}
