//! The families of scalar operations. All follow WebAssembly: integers wrap, shifts mask their count.

use crate::{Type, spelled};

spelled! {
    /// Integer arithmetic. Inputs and result have one type.
    IntOp {
        Add = "add", Sub = "sub", Mul = "mul",
        /// The upper half of the signed product.
        MulHighS = "mul_high_s",
        /// The upper half of the unsigned product.
        MulHighU = "mul_high_u",
        And = "and", Or = "or", Xor = "xor",
        Shl = "shl", ShrS = "shr_s", ShrU = "shr_u", Rotl = "rotl", Rotr = "rotr",
        Clz = "clz", Ctz = "ctz", Popcnt = "popcnt",
        /// Sign-extends the low byte.
        Extend8 = "extend8", Extend16 = "extend16", Extend32 = "extend32",
    }
}

impl IntOp {
    /// Whether it takes one input rather than two.
    pub fn is_unary(self) -> bool {
        use IntOp::*;
        match self {
            Clz | Ctz | Popcnt | Extend8 | Extend16 | Extend32 => true,
            Add | Sub | Mul | MulHighS | MulHighU | And | Or | Xor => false,
            Shl | ShrS | ShrU | Rotl | Rotr => false,
        }
    }
}

spelled! {
    /// Integer division. A zero divisor traps, and so does `div_s` of the minimum by -1.
    DivOp { DivS = "div_s", DivU = "div_u", RemS = "rem_s", RemU = "rem_u", }
}

spelled! {
    /// A comparison of integers.
    Cond {
        Eq = "eq", Ne = "ne",
        LtS = "lt_s", LeS = "le_s", GtS = "gt_s", GeS = "ge_s",
        LtU = "lt_u", LeU = "le_u", GtU = "gt_u", GeU = "ge_u",
    }
}

impl Cond {
    /// The condition that holds exactly when this one does not.
    pub fn negated(self) -> Cond {
        use Cond::*;
        [Ne, Eq, GeS, GtS, LeS, LtS, GeU, GtU, LeU, LtU][self as usize]
    }

    /// The same condition with its operands exchanged.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        [Eq, Ne, GtS, GeS, LtS, LeS, GtU, GeU, LtU, LeU][self as usize]
    }
}

spelled! {
    /// Floating-point arithmetic. `fmin` and `fmax` give NaN if either input is one.
    FloatOp {
        Add = "fadd", Sub = "fsub", Mul = "fmul", Div = "fdiv",
        Min = "fmin", Max = "fmax", CopySign = "fcopysign",
        Neg = "fneg", Abs = "fabs", Sqrt = "fsqrt",
        Ceil = "fceil", Floor = "ffloor", Trunc = "ftrunc", Nearest = "fnearest",
    }
}

impl FloatOp {
    /// Whether it takes one input rather than two.
    pub fn is_unary(self) -> bool {
        self >= FloatOp::Neg
    }
}

spelled! {
    /// A comparison of floats. Only `fne` holds for a NaN.
    FloatCond { Eq = "feq", Ne = "fne", Lt = "flt", Le = "fle", Gt = "fgt", Ge = "fge", }
}

spelled! {
    /// A conversion from the input's type to the node's.
    Conversion {
        /// `i64` to `i32`.
        Wrap = "wrap",
        /// `i32` to `i64`.
        ExtendS = "extend_s", ExtendU = "extend_u",
        /// Float to integer; traps on NaN or overflow.
        TruncS = "trunc_s", TruncU = "trunc_u",
        /// Float to integer; clamps, and NaN gives 0.
        TruncSatS = "trunc_sat_s", TruncSatU = "trunc_sat_u",
        /// Integer to float.
        FloatS = "float_s", FloatU = "float_u",
        /// `f32` to `f64`.
        Promote = "promote",
        /// `f64` to `f32`.
        Demote = "demote",
        /// The same bits, between an integer and a float of one width, or `ref` and `externref`.
        Reinterpret = "reinterpret",
    }
}

impl Conversion {
    #[inline]
    pub(crate) fn can_trap(self) -> bool {
        matches!(self, Conversion::TruncS | Conversion::TruncU)
    }

    pub(crate) fn accepts(self, from: Type, to: Type) -> bool {
        use Conversion::*;
        match self {
            Wrap => (from, to) == (Type::I64, Type::I32),
            ExtendS | ExtendU => (from, to) == (Type::I32, Type::I64),
            TruncS | TruncU | TruncSatS | TruncSatU => from.is_float() && to.is_int(),
            FloatS | FloatU => from.is_int() && to.is_float(),
            Promote => (from, to) == (Type::F32, Type::F64),
            Demote => (from, to) == (Type::F64, Type::F32),
            Reinterpret if from.is_traced() => to.is_traced() && from != to,
            Reinterpret => {
                from.bits() == to.bits()
                    && (from.is_int() && to.is_float() || from.is_float() && to.is_int())
            }
        }
    }
}

spelled! {
    /// How much of a value a load or store moves, and how a load extends it. Stores use the `u` forms.
    Access {
        /// The value's whole width.
        Whole = "whole",
        S8 = "s8", U8 = "u8", S16 = "s16", U16 = "u16", S32 = "s32", U32 = "u32",
    }
}

impl Access {
    /// The bytes moved for a value of type `ty`.
    #[inline]
    pub fn bytes(self, ty: Type) -> u32 {
        match self {
            Access::Whole => ty.bits() / 8,
            Access::S8 | Access::U8 => 1,
            Access::S16 | Access::U16 => 2,
            Access::S32 | Access::U32 => 4,
        }
    }

    /// Whether a load sign-extends.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Access::S8 | Access::S16 | Access::S32)
    }
}
