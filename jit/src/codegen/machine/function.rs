//! The machine IR: instructions of x86-64 in SSA form, in flat tables.
//!
//! An operand names a value, and the field of the instruction that is to hold its register. Register
//! allocation fills in the registers and keeps the values, so that its work can be checked and read.
//! An `i32` is always zero-extended. The flags are no value: an instruction reads those that the last
//! one to change them has set.

use super::opcode::Opcode;
use crate::codegen::x86::{Reg, Regs, Test};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;
use std::ops::Range;
use tare_ir::{FuncId, Pos, TrapKind};

/// Selection numbers the blocks in reverse postorder. Those that later passes add come behind.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Default)]
pub(in crate::codegen) struct Function {
    pub(super) blocks: PrimaryMap<Block, BlockData>,
    /// The blocks as they are to lie in memory.
    pub(super) order: Vec<Block>,
    pub(super) insts: Vec<Inst>,
    pub(super) operands: Vec<Operand>,
    pub(super) values: PrimaryMap<Value, ValueData>,
    pub(super) calls: Vec<Call>,
    pub(super) moves: Vec<Move>,
    pub(super) vectors: Vec<u128>,
    pub(super) frame: Frame,
    pub(super) is_allocated: bool,
}

#[derive(Clone, Default)]
pub(super) struct BlockData {
    pub params: SmallVec<[Value; 4]>,
    pub insts: Range<usize>,
    pub exit: Exit,
    pub exit_pos: Pos,
    pub edges: SmallVec<[Edge; 2]>,
    /// Each as its source and its index there. They are in the order of their sources until registers
    /// are allocated, and hold until blocks are placed.
    pub incoming: SmallVec<[(Block, u32); 2]>,
    /// How often it runs for each call of the function.
    pub frequency: f32,
    /// How many instructions that do nothing it is worth to align it.
    pub padding: u8,
}

#[derive(Clone)]
pub(super) struct Edge {
    pub target: Block,
    pub args: SmallVec<[Value; 4]>,
    pub frequency: f32,
}

/// How a block chooses its edge.
#[derive(Clone, Default)]
pub(super) enum Exit {
    /// Its last instruction leaves.
    #[default]
    End,
    Jump,
    /// The first if this test holds.
    Branch(Test),
    /// Its last instruction jumps through this table of edges.
    Switch(Vec<u32>),
    /// It ends in a call, and the second edge leads to the handler.
    Try,
}

#[derive(Clone)]
pub(super) struct Inst {
    pub op: Opcode,
    /// Whether it works on 64 bits rather than 32.
    pub is_wide: bool,
    /// Whether it is a call, or some operand must be in a certain register.
    pub is_constrained: bool,
    /// Whether something reads the flags that it sets, although it is no comparison.
    pub sets_live_flags: bool,
    /// What a fault here means, or what it traps with.
    pub trap: Option<TrapKind>,
    pub immediate: i32,
    /// With the operands for its base and index, this stands in the field [`Field::Rm`].
    pub memory: Option<Memory>,
    /// Uses come before definitions.
    pub operands: Range<u32>,
    pub pos: Pos,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Memory {
    pub area: Area,
    /// That of the index.
    pub shift: u8,
    pub offset: i32,
}

/// What an address is relative to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Area {
    Absolute,
    /// Linear memory, through `gs`. The address wraps at 32 bits.
    Segment,
    /// The stack pointer, where the arguments of calls go.
    Outgoing,
    /// The slots that lowering asked for.
    Locals,
    /// The function's own arguments.
    Incoming,
    /// The offset is an index into the vector constants.
    Vectors,
}

#[derive(Clone)]
pub(super) struct Call {
    /// Without one, an operand has the address.
    pub callee: Option<FuncId>,
    pub clobbers: Regs,
    /// The bytes of arguments that the callee pops.
    pub pops: u32,
    /// Whether objects can move during it.
    pub is_safepoint: bool,
    /// Its stack map: the slots that hold the live references.
    pub roots: Vec<Value>,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: Value,
    pub role: Role,
    pub field: Field,
    /// Where it has been put, or [`Operand::IN_MEMORY`].
    pub reg: Reg,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Use,
    Def,
    /// A definition in the register of the first use.
    Tied,
}

/// Where an instruction names an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    /// The ModRM byte's register.
    Reg,
    /// Its other operand, which can be memory too.
    Rm,
    /// The VEX prefix's register.
    Extra,
    Base,
    Index,
    Fixed(Reg),
}

#[derive(Clone, Copy)]
pub(super) struct ValueData {
    /// The block that defines it.
    pub home: Block,
    pub origin: Origin,
    pub is_vector: bool,
    /// Whether it is a reference that the collector must find.
    pub is_root: bool,
    /// Its spill slot, which is named by one of the values that share it.
    pub slot: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// The index holds until registers are allocated.
    Inst(u32),
    /// Its place among its block's parameters.
    Param(u32),
    /// No instruction defines it: it is made where it is needed, and never stored.
    Constant(u64),
}

/// Where the allocator moves a value from or to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Reg(Reg),
    Slot(Value),
    Constant(u64),
    /// A slot for breaking a cycle of moves.
    Scratch,
}

/// It never changes the flags.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: Place,
    pub from: Place,
    /// Whether the two registers trade their values.
    pub is_swap: bool,
}

/// From the stack pointer up, a frame has outgoing arguments, locals and spill slots. Sizes are in bytes.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub outgoing: u32,
    pub locals: u32,
    /// The part of the locals whose every word holds a reference or null at each call.
    pub root_area: Range<u32>,
    /// The function's own arguments that it pops.
    pub pops: u32,
    /// The spill slots in use, each with the points from which and up to which it may be.
    pub lifetimes: Vec<((u32, u32), Value)>,
    pub has_scratch: bool,
    /// Once the frame is laid out, each slot's distance from the stack pointer.
    pub offsets: SecondaryMap<Value, Option<u32>>,
    pub scratch: u32,
    pub bytes: u32,
}

impl Operand {
    /// It is read from its slot, or from the constant pool.
    pub const IN_MEMORY: Reg = Reg(u8::MAX);

    #[inline]
    pub fn new(value: Value, role: Role, field: Field) -> Operand {
        Operand { value, role, field, reg: Reg(0) }
    }

    #[inline]
    pub fn is_def(&self) -> bool {
        self.role != Role::Use
    }
}

impl Inst {
    /// One without operands.
    #[inline]
    pub fn new(op: Opcode, pos: Pos) -> Inst {
        Inst {
            op,
            is_wide: false,
            is_constrained: false,
            sets_live_flags: false,
            trap: None,
            immediate: 0,
            memory: None,
            operands: 0..0,
            pos,
        }
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.operands.start as usize..self.operands.end as usize
    }

    pub fn remove(&mut self) {
        *self = Inst::new(Opcode::Nop, self.pos);
    }
}

impl BlockData {
    /// The edge of a branch that is taken more often.
    pub fn likelier(&self) -> usize {
        usize::from(self.edges[1].frequency > self.edges[0].frequency)
    }
}

impl ValueData {
    /// The registers that can hold it.
    #[inline]
    pub fn class(&self) -> Regs {
        if self.is_vector { Regs::VECTOR } else { Regs::GENERAL }
    }
}

impl Function {
    pub(super) const ENTRY: Block = Block(0);

    #[inline]
    pub(super) fn operands_of(&self, inst: usize) -> &[Operand] {
        &self.operands[self.insts[inst].range()]
    }

    /// Gives an instruction another list of operands.
    pub(super) fn set_operands(
        &mut self,
        inst: usize,
        operands: impl IntoIterator<Item = Operand>,
    ) {
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        self.insts[inst].operands = start..self.operands.len() as u32;
    }

    /// Whether an instruction is an addition or a short shift that a `lea` could do. That has a
    /// register of its own for the result, and leaves the flags.
    #[inline]
    pub(super) fn can_be_lea(&self, inst: usize) -> bool {
        use crate::codegen::x86::{Alu, SHL};
        let Inst { op, immediate, memory, sets_live_flags, .. } = self.insts[inst];
        let is_sum = matches!(op, Opcode::Alu(Alu::Add) | Opcode::AluImm(Alu::Add))
            || op == Opcode::ShiftImm(SHL) && (1..=3).contains(&immediate);
        is_sum && memory.is_none() && !sets_live_flags
    }

    /// Makes such an instruction a `lea`. Its operands keep their order.
    pub(super) fn make_lea(&mut self, inst: usize) {
        let inst = &mut self.insts[inst];
        let (fields, shift, offset): (&[Field], _, _) = match inst.op {
            Opcode::Alu(_) => (&[Field::Base, Field::Index, Field::Reg], 0, 0),
            Opcode::AluImm(_) => (&[Field::Base, Field::Reg], 0, inst.immediate),
            _ => (&[Field::Index, Field::Reg], inst.immediate as u8, 0),
        };
        for (operand, &field) in self.operands[inst.range()].iter_mut().zip(fields) {
            operand.field = field;
            operand.role = if field == Field::Reg { Role::Def } else { Role::Use };
        }
        (inst.op, inst.memory) =
            (Opcode::Lea, Some(Memory { area: Area::Absolute, shift, offset }));
    }

    #[inline]
    pub(super) fn constant(&self, value: Value) -> Option<u64> {
        if let Origin::Constant(bits) = self.values[value].origin { Some(bits) } else { None }
    }

    /// The instruction that defines a value.
    #[inline]
    pub(super) fn definition(&self, value: Value) -> Option<usize> {
        if let Origin::Inst(inst) = self.values[value].origin { Some(inst as usize) } else { None }
    }

    /// Records where the values that these instructions of `block` define come from.
    pub(super) fn note_definitions(&mut self, block: Block, insts: Range<usize>) {
        for inst in insts {
            for def in self.operands[self.insts[inst].range()].iter().filter(|it| it.is_def()) {
                let data = &mut self.values[def.value];
                (data.home, data.origin) = (block, Origin::Inst(inst as u32));
            }
        }
    }

    /// What stands before an edge for a value that is live after it.
    #[inline]
    pub(super) fn before_edge(&self, edge: &Edge, value: Value) -> Value {
        match self.values[value] {
            ValueData { home, origin: Origin::Param(index), .. } if home == edge.target => {
                edge.args[index as usize]
            }
            _ => value,
        }
    }

    #[inline]
    pub(super) fn edge(&self, (source, index): (Block, u32)) -> &Edge {
        &self.blocks[source].edges[index as usize]
    }

    /// Whether an edge from the block itself or a later one leads to it.
    pub(super) fn is_header(&self, block: Block) -> bool {
        self.blocks[block].incoming.last().is_some_and(|&(source, _)| source >= block)
    }

    /// Whether an edge into it may need moves.
    #[inline]
    pub(super) fn is_merge(&self, block: Block) -> bool {
        self.blocks[block].incoming.len() > 1 || !self.blocks[block].params.is_empty()
    }

    /// Where an operand has been put.
    pub(super) fn place_of(&self, operand: &Operand) -> Place {
        match self.constant(operand.value) {
            _ if operand.reg != Operand::IN_MEMORY => Place::Reg(operand.reg),
            Some(bits) => Place::Constant(bits),
            None => Place::Slot(self.values[operand.value].slot),
        }
    }

    /// Whether a move is of a vector register's sixteen bytes.
    pub(super) fn is_vector_move(&self, it: Move) -> bool {
        [it.to, it.from].into_iter().any(|place| match place {
            Place::Reg(reg) => reg.is_vector(),
            Place::Slot(slot) => self.values[slot].is_vector,
            Place::Constant(_) | Place::Scratch => false,
        })
    }
}
