//! What baseline code counts, and where.

use tare_ir::FuncId;
use tare_ir::module::LoopId;

/// One place in a function that counts.
pub(crate) struct Counted {
    pub offset: u32,
    /// The address of its first counter.
    pub counter: usize,
    pub what: What,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum What {
    Entry,
    /// A loop's header, with its id and that of the last loop inside it.
    Loop(LoopId, LoopId),
    /// The edge with this index has a counter of its own.
    Branch {
        after: usize,
        edge: usize,
    },
    Switch {
        cases: usize,
    },
    Call(FuncId),
    /// A call with a cell for each of its first few keys.
    Indices,
    References,
}
