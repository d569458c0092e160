//! The operations of the machine IR. Most are one instruction of x86-64.

use crate::codegen::x86::{Alu, ROL, SHL, SHR, Test};
use std::fmt;
use tare_ir::{Access, FloatOp};

/// The comments give the operands by the [fields](super::function::Field) that name them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Opcode {
    /// Defines what the caller left in registers, and makes the frame.
    Entry,
    /// Defines the exception where the unwinder left it. It has no code.
    Caught,
    /// One of the allocator's [moves](super::function::Function::moves).
    Move,
    /// It has been removed.
    Nop,

    /// `reg op= rm`
    Alu(Alu),
    /// `memory op= reg`
    AluTo(Alu),
    /// `rm op= immediate`
    AluImm(Alu),
    /// Compares a byte in memory with the immediate.
    CompareByte,
    /// Compares a byte or a half word in memory with `reg`.
    CompareNarrow(Access),
    Test,
    TestImm,
    Mul,
    /// `reg = rm * immediate`
    MulImm,
    Neg,
    Not,
    /// A shift or rotation of `rm` by the immediate, by its number in the encoding.
    ShiftImm(u8),
    /// `reg = rm` shifted by `extra`
    Shift(u8),
    /// `reg = rm` rotated right by the immediate
    RotateImm,
    /// Rotates `rm` by `cl`.
    Rotate(u8),
    Lzcnt,
    Tzcnt,
    Popcnt,
    /// `reg = rm`, extended. With a register for `rm`, it only extends.
    Load(Access),
    Store(Access),
    StoreImm(Access),
    Lea,
    MoveIf(Test),
    /// `setcc`, then `movzx`.
    Set(Test),
    /// `rdx:rax = rax * rm`
    MulWide {
        is_signed: bool,
    },
    /// `cdq` or `cqo`.
    SpreadSign,
    Divide {
        is_signed: bool,
    },
    /// A signed division for its remainder, which a divisor of -1 jumps past, since that can overflow.
    Remainder,

    /// `reg = extra op rm`, or `reg = op rm`. `min` and `max` are the processor's, which give `rm` for
    /// a NaN or for two zeros.
    Float(FloatOp),
    /// `and`, `or` or `xor` of whole vector registers.
    FloatBits(Alu),
    FloatCompare,
    /// All ones if the comparison with the immediate's number holds.
    FloatMask,
    /// A move of a vector register, and a jump past it.
    FloatMoveIf(Test),
    /// To the other precision.
    FloatResize,
    FloatFromInt {
        is_double: bool,
    },
    /// Truncates, and gives the least integer if the result does not fit.
    FloatToInt {
        is_double: bool,
    },
    ToVector,
    FromVector,
    FloatLoad,
    FloatStore,
    VectorLoad,
    VectorStore,
    VectorZero,
    RepeatByte,

    /// Traps if the test holds.
    Check(Test),
    /// The immediate is an index into the [calls](super::function::Function::calls).
    Call,
    TailCall,
    Return,
    Trap,
    /// Takes the address of the jump table of the block that the immediate names.
    Table,
    JumpThroughTable,
}

impl Opcode {
    #[inline]
    pub fn changes_flags(self) -> bool {
        use Opcode::*;
        match self {
            Alu(_) | AluTo(_) | AluImm(_) | CompareByte | Test | TestImm | Mul | MulImm | Neg => {
                true
            }
            ShiftImm(_) | Rotate(_) | Lzcnt | Tzcnt | Popcnt | MulWide { .. } | Divide { .. } => {
                true
            }
            CompareNarrow(_) | Remainder | FloatCompare | Entry | Caught | Call | TailCall => true,
            Move | Nop | Not | Shift(_) | RotateImm | Load(_) | Store(_) | StoreImm(_) | Lea => {
                false
            }
            MoveIf(_) | Set(_) | SpreadSign | Float(_) | FloatBits(_) | FloatMask => false,
            FloatMoveIf(_) | FloatResize | FloatFromInt { .. } | FloatToInt { .. } => false,
            ToVector | FromVector | FloatLoad | FloatStore | VectorLoad | VectorStore => false,
            VectorZero | RepeatByte | Check(_) | Return | Trap | Table | JumpThroughTable => false,
        }
    }

    #[inline]
    pub fn reads_flags(self) -> bool {
        use Opcode::*;
        matches!(self, MoveIf(_) | Set(_) | FloatMoveIf(_) | Check(_))
    }

    /// Whether all that it does is to set the flags.
    #[inline]
    pub fn is_comparison(self) -> bool {
        use crate::codegen::x86::Alu::Compare;
        use Opcode::*;
        matches!(self, Alu(Compare) | AluTo(Compare) | AluImm(Compare))
            || matches!(self, CompareByte | CompareNarrow(_) | Test | TestImm | FloatCompare)
    }

    pub fn has_immediate(self) -> bool {
        use Opcode::*;
        matches!(self, AluImm(_) | CompareByte | TestImm | MulImm | ShiftImm(_) | RotateImm)
            || matches!(self, StoreImm(_) | FloatMask)
    }

    /// Whether control never goes on to the next instruction.
    pub fn leaves(self) -> bool {
        matches!(self, Opcode::TailCall | Opcode::Return | Opcode::Trap | Opcode::JumpThroughTable)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Opcode::*;
        let alu = |op| ["add", "or", "", "", "and", "sub", "xor", "cmp"][op as usize];
        let signed = |is_signed| if is_signed { "i" } else { "" };
        let precision = |is_double| if is_double { "f64" } else { "f32" };
        let (first, second) = match *self {
            Entry => ("entry", ""),
            Caught => ("caught", ""),
            Move => ("move", ""),
            Nop => ("nop", ""),
            Alu(op) | AluTo(op) | AluImm(op) => (alu(op), ""),
            CompareByte => ("cmp_u8", ""),
            CompareNarrow(access) => ("cmp_", access.name()),
            Test | TestImm => ("test", ""),
            Mul | MulImm => ("imul", ""),
            Neg => ("neg", ""),
            Not => ("not", ""),
            ShiftImm(SHL) | Shift(SHL) => ("shl", ""),
            ShiftImm(SHR) | Shift(SHR) => ("shr", ""),
            ShiftImm(_) | Shift(_) => ("sar", ""),
            Rotate(ROL) => ("rol", ""),
            Rotate(_) | RotateImm => ("ror", ""),
            Lzcnt => ("lzcnt", ""),
            Tzcnt => ("tzcnt", ""),
            Popcnt => ("popcnt", ""),
            Load(Access::Whole) | Store(Access::Whole) | StoreImm(Access::Whole) => ("mov", ""),
            Load(access) | Store(access) | StoreImm(access) => ("mov_", access.name()),
            Lea => ("lea", ""),
            MoveIf(test) => ("cmov", test.name()),
            Set(test) => ("set", test.name()),
            MulWide { is_signed } => (signed(is_signed), "mul_wide"),
            SpreadSign => ("spread_sign", ""),
            Divide { is_signed } => (signed(is_signed), "div"),
            Remainder => ("irem", ""),
            Float(op) => (op.name(), ""),
            FloatBits(op) => ("v", alu(op)),
            FloatCompare => ("fcmp", ""),
            FloatMask => ("fmask", ""),
            FloatMoveIf(test) => ("vcmov", test.name()),
            FloatResize => ("fresize", ""),
            FloatFromInt { is_double } => (precision(is_double), "_from_int"),
            FloatToInt { is_double } => (precision(is_double), "_to_int"),
            ToVector => ("to_vector", ""),
            FromVector => ("from_vector", ""),
            FloatLoad | FloatStore => ("fmov", ""),
            VectorLoad | VectorStore => ("vmov", ""),
            VectorZero => ("vzero", ""),
            RepeatByte => ("repeat_byte", ""),
            Check(test) => ("trap_if_", test.name()),
            Call => ("call", ""),
            TailCall => ("tail_call", ""),
            Return => ("return", ""),
            Trap => ("trap", ""),
            Table => ("table", ""),
            JumpThroughTable => ("jmp", ""),
        };
        write!(f, "{first}{second}")
    }
}
