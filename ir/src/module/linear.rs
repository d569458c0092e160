//! WebAssembly's state: memory, tables, globals and the segments that fill them.

use crate::{ClassId, FuncId, GlobalId, IntOp, MemoryId, StaticId, TableId, TextId, Type};
use smallvec::SmallVec;

/// The two-level name of an import.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImportName {
    /// Who provides it.
    pub module: String,
    /// Its name there.
    pub name: String,
}

impl ImportName {
    /// The item `name` of `module`.
    pub fn new(module: &str, name: &str) -> ImportName {
        ImportName { module: module.into(), name: name.into() }
    }
}

impl std::fmt::Display for ImportName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}::{}", self.module.escape_debug(), self.name.escape_debug())
    }
}

/// Something that a module exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// A function.
    Function(FuncId),
    /// A table.
    Table(TableId),
    /// A linear memory.
    Memory(MemoryId),
    /// A global.
    Global(GlobalId),

    /// A tag, as the class of its exceptions.
    Tag(ClassId),
}

/// The least and the greatest size: in pages for a memory, in entries for a table.
pub type Limits = (u64, Option<u64>);

/// A linear memory.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The type of its addresses and sizes, `i32` or `i64`.
    pub index: Type,
    /// Its sizes, in pages.
    pub limits: Limits,
    /// Whether threads could share it.
    pub is_shared: bool,
    /// Where it comes from, if not from this module.
    pub import: Option<ImportName>,
}

impl Memory {
    /// The bytes in a page.
    pub const PAGE: usize = 1 << 16;
    /// The most pages that 32-bit addresses reach.
    pub const MAX_PAGES: u32 = 1 << 16;
}

/// A table of references.
#[derive(Clone, Debug)]
pub struct Table {
    /// The type of its entries.
    pub ty: Type,
    /// Its sizes, in entries.
    pub limits: Limits,
    /// Where it comes from, if not from this module.
    pub import: Option<ImportName>,
    /// Whether anything but this module's active segments may change it.
    pub written: bool,
    /// The type of its indices in the program, `i32` or `i64`. Operations take an `i32` either way.
    pub index: Type,
    /// What its entries start as; empty for null.
    pub initial: ConstExpr,
}

impl Table {
    /// Its size, if that never changes and is known before linking.
    pub fn fixed_size(&self) -> Option<u32> {
        let (least, most) = self.limits;
        let is_fixed = self.import.is_none() && (!self.written || most == Some(least));
        least.try_into().ok().filter(|_| is_fixed)
    }
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct Global {
    /// The type of its value.
    pub ty: Type,
    /// Whether it can be set.
    pub mutable: bool,
    /// Its first value; empty if it is imported.
    pub initial: ConstExpr,
    /// Where it comes from, if not from this module.
    pub import: Option<ImportName>,
}

impl Global {
    /// A global of this module.
    pub fn new(ty: Type, mutable: bool, initial: impl IntoIterator<Item = ConstOp>) -> Global {
        Global { ty, mutable, initial: initial.into_iter().collect(), import: None }
    }
}

/// An expression evaluated when an instance is made, in postfix order.
pub type ConstExpr = SmallVec<[ConstOp; 1]>;

/// One step of a [`ConstExpr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstOp {
    /// Pushes a constant of this type with these bits.
    Value(Type, u128),
    /// Pushes an earlier global's value.
    Global(GlobalId),
    /// Pushes a reference to a function.
    Function(FuncId),
    /// Pushes a string literal.
    Text(TextId),
    /// Pops two integers of this type and pushes the result.
    Int(Type, IntOp),
    /// Pushes a static object.
    Static(StaticId),
    /// Pops a value for each field, and pushes a new struct.
    New(ClassId),
    /// Pops a value and an `i32` length, and pushes a new array of that value.
    NewFilled(ClassId),
    /// Pops so many values, and pushes a new array of them.
    NewFixed(ClassId, u32),
    /// Pops an `i32`, and pushes it as an `i31`.
    I31,
    /// Pops a `ref` or an `externref`, and pushes it as the other, which has this type.
    Reinterpret(Type),
}

/// Bytes for linear memory.
#[derive(Clone, Debug)]
pub struct Data {
    /// The bytes, which may be a part of the module's file.
    pub bytes: bytes::Bytes,
    /// The address to which instantiation copies the bytes. A passive segment, for `memory.init`,
    /// has none.
    pub offset: Option<ConstExpr>,
    /// The memory that `offset` is in.
    pub memory: MemoryId,
}

/// References for a table.
#[derive(Clone, Debug)]
pub struct Elements {
    /// The type of the references.
    pub ty: Type,
    /// The references.
    pub items: Vec<ConstExpr>,
    /// The table and the index to which instantiation copies them. A passive segment, for
    /// `table.init`, has none.
    pub target: Option<(TableId, ConstExpr)>,
}
