//! Probes: the instrumentation nodes that record a profile. They are inserted before any
//! optimization and never removed, so the counts do not depend on how the program is compiled.

use crate::{ClassId, FuncId, Type, spelled};
use smallvec::SmallVec;

/// Which probes a module gets. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    /// Marks each function that is entered.
    pub executed: bool,
    /// Counts how often each function is entered.
    pub calls: bool,
    /// Counts the reads and writes of each object.
    pub objects: bool,
    /// With `objects`, takes every access to the runtime, which can then write it to a trace.
    pub trace: bool,
    /// Counts edges, calls and their targets.
    pub branches: bool,
    /// Marks each of the user's source lines that is reached.
    pub lines: bool,
}

impl Probes {
    /// The counters that an instance with `branches` or `lines` has for [`Tally`](crate::Op::Tally).
    pub const TALLIES: u32 = 1 << 24;

    /// The number of (function, receiver class) pairs that are counted separately at one call site.
    /// Each pair has a *cell* of two counters, a key and a count. One more cell counts all other
    /// pairs.
    pub const TARGETS: u32 = 7;

    /// The key of a cell, which is never 0.
    pub fn key_of((function, class): (FuncId, Option<ClassId>)) -> u64 {
        u64::from(class.map_or(0, |class| class.as_u32() + 1)) << 32
            | u64::from(function.as_u32() + 1)
    }

    /// The reverse of [`key_of`](Probes::key_of).
    pub fn target_of(key: u64) -> (FuncId, Option<ClassId>) {
        (
            FuncId::from_u32(key as u32 - 1),
            ((key >> 32) as u32).checked_sub(1).map(ClassId::from_u32),
        )
    }

    /// Whether an instance needs the [tallies](Probes::TALLIES).
    pub fn has_tallies(self) -> bool {
        self.branches || self.lines
    }

    /// What functions record on entry. A count also tells whether a function ran.
    pub fn counter(self) -> Option<Counter> {
        self.calls.then_some(Counter::Calls).or(self.executed.then_some(Counter::Executed))
    }
}

spelled! {
    /// A figure that is kept for each function.
    Counter {
        /// A byte that is set to 1.
        Executed = "executed",
        /// A 64-bit word that is incremented.
        Calls = "calls",
    }
}

spelled! {
    /// Something that has just happened to an object, or to a block of linear memory.
    Event {
        /// (object, function: i32, offset: i32) It was made at that site.
        New = "new",
        /// Like `New`, for a `str`.
        NewText = "new_text",
        /// (object, index of the field or element: i64)
        Read = "read",
        /// As for `Read`.
        Write = "write",
        /// (address) Linear memory was read there.
        Load = "load",
        /// (address)
        Store = "store",
        /// () What follows, until `LeaveAllocator`, is not the program's own work.
        EnterAllocator = "enter_allocator",
        /// (new address, old address, size) As after `realloc`; an address is 0 if there is none.
        LeaveAllocator = "leave_allocator",
        /// (array, first index: i64, count: i64) So many elements were read.
        ReadMany = "read_many",
        /// As for `ReadMany`.
        WriteMany = "write_many",
    }
}

impl Event {
    /// The types of the inputs, where addresses in the [main memory](crate::Module::main_memory) have this type.
    pub fn inputs(self, address: Type) -> SmallVec<[Type; 3]> {
        use Type::*;
        SmallVec::from_slice(match self {
            Event::New | Event::NewText => &[Ref, I32, I32],
            Event::Read | Event::Write => &[Ref, I64],
            Event::Load | Event::Store => std::slice::from_ref(&address),
            Event::EnterAllocator => &[],
            Event::ReadMany | Event::WriteMany => &[Ref, I64, I64],
            Event::LeaveAllocator => return SmallVec::from_buf([address; 3]),
        })
    }
}
