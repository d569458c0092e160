//! Machine instructions in SSA form, with values in place of general registers.

use super::x86::{Reg, Regs};
use crate::codegen::code::Target;
use cranelift_entity::{PrimaryMap, entity_impl};
use iced_x86::Instruction;
use smallvec::SmallVec;
use std::ops::Range;
use tare_ir::{Pos, TrapKind};

/// Blocks are numbered in reverse postorder.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value(u32);
entity_impl!(Value, "v");

#[derive(Default)]
pub(super) struct Function {
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub values: PrimaryMap<Value, ValueData>,
    pub calls: Vec<Call>,
    /// For each word of Cranelift's frame, whether it keeps its place and its use.
    pub pinned: Vec<bool>,
}

#[derive(Default)]
pub(super) struct BlockData {
    /// The entry's are the registers as the caller left them.
    pub params: Vec<Value>,
    pub insts: Range<usize>,
    /// Those of its instructions, and the copies between them.
    pub operands: Range<usize>,
    pub exit: Exit,
    pub edges: SmallVec<[Edge; 2]>,
    /// Each as its source and its index there, in the order of their sources.
    pub incoming: SmallVec<[(Block, u32); 2]>,
    pub frequency: f32,
    /// Where Cranelift put it.
    pub offset: u32,
}

pub(super) struct Edge {
    pub target: Block,
    pub args: SmallVec<[Value; 4]>,
    pub frequency: f32,
}

/// How a block chooses its edge.
#[derive(Clone, Default)]
pub(super) enum Exit {
    /// It has none.
    #[default]
    End,
    Jump,
    /// The first if this condition holds.
    Branch(u8),
    /// Its last instruction jumps through this table of edges.
    Switch(Vec<u32>),
    /// It ends in a call, and the second edge leads to the handler.
    Try,
}

pub(super) struct Inst {
    pub x86: Instruction,
    pub kind: Kind,
    /// Uses come before definitions.
    pub operands: Range<u32>,
    pub pos: Pos,
    pub trap: Option<TrapKind>,
    /// Whether some operand must be in a certain register.
    pub is_constrained: bool,
    /// Whether anything after it reads the flags as it leaves them.
    pub are_flags_live: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain,
    Gone,
    /// A conditional jump to a trap, which has this position.
    Check(TrapKind, Pos),
    /// An index into the calls.
    Call(u32),
    /// A return or a tail call, which the epilogue comes before.
    Leave(Option<Target>),
    /// Takes the address of its block's jump table.
    Table,
}

pub(super) struct Call {
    pub callee: Option<Target>,
    pub clobbers: Regs,
    /// The bytes of arguments that the callee pops.
    pub pops: u32,
    /// The pinned slots that hold references, as offsets from the stack pointer.
    pub roots: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// Until SSA is constructed, its register or word of the frame; see [`Function::word`].
    pub value: Value,
    pub role: Role,
    pub field: Field,
    /// Where it has been put, or [`Operand::IN_SLOT`].
    pub reg: Reg,
    /// What is to become of the value after this instruction.
    pub outlook: Outlook,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Use,
    Def,
    /// A definition in the register of the first use.
    Tied,
    /// A reference, which must be in its slot during the call if it is used afterwards.
    Root,
    /// These two start a copy, which ends at the next operand and is no instruction's.
    CopyFrom,
    Constant,
    CopyTo,
}

/// Where an instruction names an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Explicit(u8),
    Base,
    Index,
    Fixed(Reg),
    Nowhere,
}

/// What is expected of a value from some point on.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    /// The instructions until its next use, and more for a use that is not sure. Infinite if there is none.
    pub distance: f32,
    /// The chance that this comes before a call.
    pub before_call: f32,
    /// The reloads that calls would cause if it had no preserved register.
    pub reloads: f32,
}

#[derive(Clone, Copy)]
pub(super) struct ValueData {
    pub home: Block,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Inst(u32),
    /// Its place among its block's parameters.
    Param(u32),
    /// No instruction defines it: it is made where it is needed, and never stored.
    Constant(u64),
}

impl Outlook {
    pub const DEAD: Outlook = Outlook { distance: f32::INFINITY, before_call: 0.0, reloads: 0.0 };

    #[inline]
    pub fn is_dead(self) -> bool {
        self.distance == f32::INFINITY
    }
}

impl Operand {
    pub const IN_SLOT: Reg = u8::MAX;

    pub fn new(value: Value, role: Role, field: Field) -> Operand {
        Operand { value, role, field, reg: 0, outlook: Outlook::DEAD }
    }

    #[inline]
    pub fn is_def(&self) -> bool {
        matches!(self.role, Role::Def | Role::Tied)
    }
}

impl Inst {
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.operands.start as usize..self.operands.end as usize
    }

    pub fn remove(&mut self) {
        (self.kind, self.x86, self.operands.end) =
            (Kind::Gone, Instruction::with(iced_x86::Code::Nopd), self.operands.start);
    }
}

impl Function {
    pub const ENTRY: Block = Block(0);

    /// Names a register before there are values.
    pub fn register(reg: Reg) -> Value {
        Value(reg.into())
    }

    /// The same for a word of the frame.
    pub fn word(index: usize) -> Value {
        Value(16 + index as u32)
    }

    #[inline]
    pub fn operands_of(&self, inst: usize) -> &[Operand] {
        &self.operands[self.insts[inst].range()]
    }

    /// Gives an instruction another list of operands.
    pub fn set_operands(&mut self, inst: usize, operands: impl IntoIterator<Item = Operand>) {
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        self.insts[inst].operands = start..self.operands.len() as u32;
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Origin::Constant(bits) = self.values[value].origin { Some(bits) } else { None }
    }

    /// The instruction that defines a value.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<usize> {
        if let Origin::Inst(inst) = self.values[value].origin { Some(inst as usize) } else { None }
    }

    /// What stands before an edge for a value that is live after it.
    #[inline]
    pub fn before_edge(&self, edge: &Edge, value: Value) -> Value {
        match self.values[value] {
            ValueData { home, origin: Origin::Param(index) } if home == edge.target => {
                edge.args[index as usize]
            }
            _ => value,
        }
    }

    #[inline]
    pub fn edge(&self, (source, index): (Block, u32)) -> &Edge {
        &self.blocks[source].edges[index as usize]
    }

    /// Whether an edge from the block itself or a later one leads to it.
    pub fn is_header(&self, block: Block) -> bool {
        self.blocks[block].incoming.last().is_some_and(|&(source, _)| source >= block)
    }
}
