//! A body as the steps of a stack machine, for compiling in one pass without a graph.

use crate::{CallMode, Callee, Op, SigId, Type};

/// A valid function body.
/// No step follows a jump until the next `Else`, `Catch` or `End`.
#[derive(Clone, Debug, Default)]
pub struct Bytecode {
    /// The parameters, then the variables that start as zero.
    pub locals: Vec<Type>,
    /// Each step with the offset of its site. The last ends the function.
    pub steps: Vec<(Instr, u32)>,
    /// The cases of each `Switch`, its default last.
    pub switches: Vec<Vec<u32>>,
    /// The bits of each `Vector`.
    pub vectors: Vec<u128>,
}

/// One step, which means what it does in WebAssembly. A jump names its block by depth, and a block
/// has the type of its result or [`Type::None`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Instr {
    Const(Type, u64),
    /// An index into [`Bytecode::vectors`].
    Vector(u32),
    Get(u32),
    Set(u32),
    Tee(u32),
    Drop,
    /// Pushes a copy of the operand that lies so far below the top.
    Pick(u32),
    /// Drops operands from under the top ones.
    Slide {
        kept: u32,
        dropped: u32,
    },
    Select,
    IsZero,
    /// Arithmetic, a comparison or `Unwrap`, whose operands give its type.
    Arithmetic(Op),
    /// Any other operation, with the type of its result and the number of its operands.
    Apply(Op, Type, u8),
    /// Adds to the offset of the access that follows, as its upper half.
    Far(u32),
    /// A plain call or a tail call.
    Call(Callee, CallMode),
    /// Gives the block that follows these parameters and results, in place of its own type.
    Takes(SigId),
    Block(Type),
    Loop(Type, LoopId),
    If(Type),
    Else,
    /// Opens a block whose `Catch` gets all that is thrown before that.
    Try(Type),
    /// Like `Else`, with the exception pushed.
    Catch,
    Throw,
    /// Throws as from within the block at this depth.
    Delegate(u32),
    End,
    Jump(u32),
    JumpIf(u32),
    /// An index into [`Bytecode::switches`].
    Switch(u32),
    Return,
    Unreachable,
}

/// Names a loop within its function. Later loops have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(pub u32);
