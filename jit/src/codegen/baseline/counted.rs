//! Describes the counters in a function's baseline code, so that they can be read back as a
//! profile.

use tare_ir::FuncId;
use tare_ir::module::LoopId;

/// A site in the bytecode that has counters.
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
    /// A branch. The counter at `after` counts the edge with index `edge`.
    Branch {
        after: usize,
        edge: usize,
    },
    Switch {
        cases: usize,
    },
    Call(FuncId),
    /// A call through a table, with a count for each of the first few indices seen. `References` is
    /// the same for a call by reference.
    Indices,
    References,
}
