//! The side effects of operations, and the alias classes of the state that they access.

use crate::{FieldId, GlobalId, Storage};

/// An operation's effect. All but `Pure` nodes are fixed in a block, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It has no effect, and may run anywhere that its inputs are available.
    Pure,
    /// It has no effect, but its value is valid only from this point on, so it cannot be hoisted.
    Anchor,
    /// May trap, as decided by the inputs alone.
    Check,
    /// Reads state of one class.
    Read(Alias),
    /// Changes, and may read, state of one class.
    Write(Alias),
    /// Makes a new object.
    Allocate,
    /// Must happen in order, but touches nothing that the program can load.
    Observe,
    /// May read, write or trap in any way.
    Opaque,
    /// Ends a block.
    Terminate,
}

/// An alias class. Different classes never overlap, except that two imported globals may be the
/// same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    /// The bytes of all linear memories.
    Memory,
    /// Their sizes, which only grow.
    MemorySize,
    /// One global.
    Global(GlobalId),
    /// All tables and segments.
    Tables,
    /// One field, in every object.
    Field(FieldId),
    /// The elements of every array with this storage.
    Element(Storage),
}

/// What may happen at an operation, beside its effect.
pub(super) struct Risks {
    pub traps: bool,
    /// Whether it may run the garbage collector. A wrong `false` corrupts the heap.
    pub collects: bool,
}

pub(super) const SAFE: Risks = Risks { traps: false, collects: false };
pub(super) const TRAPS: Risks = Risks { traps: true, collects: false };
pub(super) const COLLECTS: Risks = Risks { traps: false, collects: true };
pub(super) const ANYTHING: Risks = Risks { traps: true, collects: true };
