//! Typed indices into the flat tables of graphs and modules.

use crate::Module;
use crate::text::{FunctionNames, Word};
use cranelift_entity::{EntityRef, entity_impl};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);

        impl Word for $name {
            fn spell(self, _: &Module) -> String {
                self.to_string()
            }

            fn read(word: &str, _: &FunctionNames) -> Option<Self> {
                word.strip_prefix($prefix)?.parse().ok().map(Self)
            }
        }
    )*};
}

/// A function of a module. The text form has its name rather than its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct FuncId(u32);
entity_impl!(FuncId, "func");

ids! {
    /// An operation in a graph, and the value that it gives.
    Node = "%";
    /// A basic block. The default is the entry.
    Block = "b";
    /// An entry in a graph's table of [`Position`](crate::Position)s. The default is the function's start.
    Pos = "p";
    /// A signature of a module.
    SigId = "sig";
    /// A global variable.
    GlobalId = "global";
    /// A data segment.
    DataId = "data";
    /// An element segment.
    ElemId = "elem";
    /// A struct type.
    ClassId = "class";
    /// A field of one struct type.
    FieldId = "field";
    /// A method of a trait.
    MethodId = "method";
    /// A string literal.
    TextId = "text";
    /// An object that exists from the start.
    StaticId = "static";
}

impl Block {
    pub(crate) const FIRST: Block = Block(0);
}

macro_rules! narrow_ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u16);

        impl EntityRef for $name {
            fn new(index: usize) -> Self {
                Self(index.try_into().expect("front ends bound their number"))
            }

            fn index(self) -> usize {
                self.0.into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl Word for $name {
            fn spell(self, _: &Module) -> String {
                self.to_string()
            }

            fn read(word: &str, _: &FunctionNames) -> Option<Self> {
                word.strip_prefix($prefix)?.parse().ok().map(Self)
            }
        }
    )*};
}

// These are narrow so that an operation naming two things fits eight bytes.
narrow_ids! {
    /// A table of references.
    TableId = "table";
    /// A linear memory.
    MemoryId = "memory";
}

impl MemoryId {
    /// The one that [`Module::memory`] holds.
    pub const FIRST: MemoryId = MemoryId(0);
}
