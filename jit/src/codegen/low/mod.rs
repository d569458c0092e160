//! The low-level IR, which both back ends take.
//!
//! Lowering expands each operation of the graph into these simple ones: arithmetic, loads and
//! stores at plain addresses, checks that trap, and calls. The form is SSA with block parameters,
//! and every node but a constant has its place in a block. A reference is an `i64` that is marked as
//! a *root*. A value that is computed from one is valid only until the next call.

mod builder;

pub(super) use builder::Builder;

use cranelift_entity::{PrimaryMap, entity_impl};
use std::ops::Range;
use tare_ir::{
    Access, Cond, Conversion, DivOp, FloatCond, FloatOp, FuncId, IntOp, Pos, TrapKind, Type,
    VectorOp,
};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Block(u32);
entity_impl!(Block);

/// A node, and the value that it gives.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value(u32);
entity_impl!(Value);

/// An area of the frame, aligned for any value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(u32);
entity_impl!(Slot);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CallId(u32);
entity_impl!(CallId);

/// A part of [`Function::lists`].
#[derive(Clone, Copy, Default)]
pub(super) struct List(u32, u32);

#[derive(Clone, Default)]
pub(super) struct Function {
    pub convention: Convention,
    pub results: Vec<Type>,
    /// The first is the entry, whose parameters are the function's.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks as they were filled. Each comes after those that dominate it.
    pub order: Vec<Block>,
    pub nodes: PrimaryMap<Value, Node>,
    pub edges: Vec<Edge>,
    pub calls: PrimaryMap<CallId, Call>,
    /// Each one's size in bytes.
    pub slots: PrimaryMap<Slot, u32>,
    /// The slot whose every word holds a reference or null at each call.
    pub root_slot: Option<Slot>,
    pub vectors: Vec<u128>,
    pub has_vector_operations: bool,
    lists: Vec<Value>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Convention {
    /// That of the guest's functions, which pass an `i32` zero-extended.
    #[default]
    Guest,
    C,
}

#[derive(Clone, Default)]
pub(super) struct BlockData {
    pub params: List,
    pub start: Start,
    /// Constants and parameters can lie among these, wherever they belong.
    pub nodes: Range<u32>,
    pub exit: Exit,
    pub exit_pos: Pos,
    pub edges: Range<u32>,
    /// How often it runs for each call of the function.
    pub frequency: f32,
    pub is_cold: bool,
    /// If it runs in most rounds of a loop, a block before that loop which dominates it.
    pub preheader: Option<Block>,
}

/// How control comes to a block.
#[derive(Clone, Copy, Default)]
pub(super) enum Start {
    #[default]
    Edges,
    /// This call, which has a handler, has returned.
    Returned(CallId),
    /// A call has thrown this value.
    Caught(Value),
}

#[derive(Clone, Default)]
pub(super) enum Exit {
    #[default]
    Jump,
    /// Takes the first edge if the value is not zero.
    Branch(Value),
    /// Takes the edge that the table has at this index, which is within it.
    Switch(Value, Vec<u32>),
    /// Makes the call, and takes the second edge if that throws.
    Try(CallId),
    TailCall(CallId),
    Return(List),
    Trap(TrapKind),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub target: Block,
    pub args: List,
    /// The chance that its block takes it.
    pub share: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub op: Op,
    /// Never a reference's.
    pub ty: Type,
    pub is_root: bool,
    arity: u8,
    inputs: [Value; 3],
    pub pos: Pos,
}

/// The arithmetic is that of the graph, with two additions: `xor` takes any type, and `i32` has no
/// `mul_high`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Op {
    /// A scalar, zero-extended.
    Const(u64),
    /// An index into [`Function::vectors`].
    VectorConst(u32),
    /// The parameter of this block with this index.
    Param(Block, u32),
    /// What a call returns or throws.
    Result,
    Int(IntOp),
    Divide(DivOp),
    Compare(Cond),
    Float(FloatOp),
    FloatCompare(FloatCond),
    Convert(Conversion),
    Select,
    Vector(VectorOp),
    /// A vector with the low byte of an `i32` in every lane.
    RepeatByte,
    SlotAddress(Slot),
    StackPointer,
    /// Its input is the address.
    Load(Memory),
    /// Its inputs are the address and the value.
    Store(Memory),
    /// Traps if its input is zero, or else if it is not.
    Check {
        trap: TrapKind,
        if_zero: bool,
    },
    Call(CallId),
}

/// How memory is accessed. No access needs to be aligned.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Memory {
    pub access: Access,
    pub offset: i32,
    /// What a fault means, if there can be one.
    pub trap: Option<TrapKind>,
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub callee: Callee,
    pub convention: Convention,
    /// Whether objects can move during it, which makes it a *safepoint*.
    pub may_collect: bool,
    pub args: List,
    pub results: List,
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Direct(FuncId),
    /// The code at this address.
    At(Value),
}

impl Node {
    #[inline]
    pub fn inputs(&self) -> &[Value] {
        &self.inputs[..self.arity.into()]
    }

    /// The first two inputs. A unary operation has its one twice.
    #[inline]
    pub fn pair(&self) -> (Value, Value) {
        (self.inputs[0], self.inputs[1])
    }
}

impl Op {
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Op::Store(_) | Op::Call(_))
    }

    /// Whether it may write or trap, and so must run even if its value is unused.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self {
            Op::Store(_) | Op::Call(_) | Op::Check { .. } | Op::Divide(_) => true,
            Op::Convert(conversion) => {
                matches!(conversion, Conversion::TruncS | Conversion::TruncU)
            }
            Op::Load(memory) => memory.trap.is_some(),
            _ => false,
        }
    }
}

impl Memory {
    /// A whole value that cannot fault, as in an object or the runtime's own state.
    pub const fn trusted(offset: i32) -> Memory {
        Memory { access: Access::Whole, offset, trap: None }
    }

    pub const fn with_access(self, access: Access) -> Memory {
        Memory { access, ..self }
    }

    pub const fn with_trap(self, trap: Option<TrapKind>) -> Memory {
        Memory { trap, ..self }
    }
}

impl Function {
    pub const ENTRY: Block = Block(0);

    #[inline]
    pub fn list(&self, List(start, end): List) -> &[Value] {
        &self.lists[start as usize..end as usize]
    }

    #[inline]
    pub fn edges_of(&self, block: Block) -> &[Edge] {
        let Range { start, end } = self.blocks[block].edges;
        &self.edges[start as usize..end as usize]
    }

    #[inline]
    pub fn nodes_of(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + use<> {
        self.blocks[block].nodes.clone().map(Value)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    pub fn types(&self, list: List) -> smallvec::SmallVec<[Type; 8]> {
        self.list(list).iter().map(|&value| self.ty(value)).collect()
    }

    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.nodes[value].op { Some(bits) } else { None }
    }
}

/// The type that holds a value of the graph's.
#[inline]
pub(super) fn plain_type(ty: Type) -> Type {
    if ty.is_reference() { Type::I64 } else { ty }
}
