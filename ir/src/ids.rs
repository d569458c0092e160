//! Typed indices into the flat tables of graphs and modules.

use crate::Module;
use crate::text::{FunctionNames, Word};
use cranelift_entity::{EntityRef, entity_impl};
use std::fmt;

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
        pub struct $name(u32);
        entity_impl!($name);
        numbered!($name, $prefix);
        read_by_number!($name, $prefix);
    )*};
}

macro_rules! numbered {
    ($name:ident, $prefix:literal) => {
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), { self.0 })
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

macro_rules! read_by_number {
    ($name:ident, $prefix:literal $(, $implied:expr)?) => {
        impl Word for $name {
            $(const IMPLIED: Option<Self> = Some($implied);)?

            fn spell(self, _: &Module) -> String {
                self.to_string()
            }

            fn read(word: &str, _: &FunctionNames) -> Option<Self> {
                word.strip_prefix($prefix)?.parse().ok().map(Self)
            }
        }
    };
}

// An `Op` must fit eight bytes. For that, the ids in a `Callee` are aligned to two bytes only, and
// those of tables and memories have one byte.
const _: () = assert!(size_of::<crate::Op>() == 8);

/// A function of a module. The text form has its name rather than its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
#[repr(Rust, packed(2))]
pub struct FuncId(u32);
entity_impl!(FuncId);
numbered!(FuncId, "func");

ids! {
    /// An operation in a graph, and the value that it gives.
    Node = "%";
    /// A basic block. The default is the entry.
    Block = "b";
    /// An entry in a graph's table of [`Position`](crate::Position)s. The default is the function's start.
    Pos = "p";
    /// A signature of a module.
    #[repr(Rust, packed(2))]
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
    #[repr(Rust, packed(2))]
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
    ($($(#[$doc:meta])* $name:ident = $prefix:literal $(or $implied:expr)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u8);

        impl EntityRef for $name {
            fn new(index: usize) -> Self {
                Self(index.try_into().expect("front ends bound their number"))
            }

            fn index(self) -> usize {
                self.0.into()
            }
        }

        numbered!($name, $prefix);
        read_by_number!($name, $prefix $(, $implied)?);
    )*};
}

narrow_ids! {
    /// A table of references.
    TableId = "table";
    /// A linear memory. As in WebAssembly's text, an operation need not name the first.
    MemoryId = "memory" or MemoryId::FIRST;
}

impl MemoryId {
    /// The first memory, which is the only one of most modules.
    pub const FIRST: MemoryId = MemoryId(0);
}
