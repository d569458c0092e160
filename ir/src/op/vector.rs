//! Vector operations: WebAssembly's, as a kind of operation applied to a shape.

use crate::text::{FunctionNames, Word};
use crate::{Module, Type, spelled};

/// A vector operation, spelled as in WebAssembly: `i32x4.add`, `f64x2.replace_lane.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorOp {
    kind: VectorKind,
    shape: Shape,
    lane: u8,
}

impl VectorOp {
    /// The operation, if that kind exists for that shape. Kinds that name no lane take lane 0.
    pub fn new(kind: VectorKind, shape: Shape, lane: u8) -> Option<VectorOp> {
        let (form, shapes) = kind.row();
        let lanes = if form.names_lane() { shape.lanes() } else { 1 };
        let exists = shapes.contains(&shape) && u32::from(lane) < lanes;
        exists.then_some(VectorOp { kind, shape, lane })
    }

    /// What is done.
    pub fn kind(self) -> VectorKind {
        self.kind
    }

    /// The shape of the result, or of the input if the result is a scalar.
    pub fn shape(self) -> Shape {
        self.shape
    }

    /// The lane that is extracted or replaced.
    pub fn lane(self) -> u8 {
        self.lane
    }

    /// The pattern of inputs and result.
    pub fn form(self) -> VectorForm {
        self.kind.row().0
    }
}

impl Word for VectorOp {
    fn spell(self, _: &Module) -> String {
        let lane = if self.form().names_lane() { format!(".{}", self.lane) } else { String::new() };
        format!("{}.{}{lane}", self.shape.name(), self.kind.name())
    }

    fn read(word: &str, _: &FunctionNames) -> Option<Self> {
        let (shape, rest) = word.split_once('.')?;
        let (kind, lane) = rest.split_once('.').unwrap_or((rest, "0"));
        VectorOp::new(VectorKind::from_name(kind)?, Shape::from_name(shape)?, lane.parse().ok()?)
    }
}

spelled! {
    /// How 128 bits divide into lanes.
    Shape {
        /// No lanes: for bitwise operations.
        V128 = "v128",
        I8x16 = "i8x16", I16x8 = "i16x8", I32x4 = "i32x4", I64x2 = "i64x2", F32x4 = "f32x4", F64x2 = "f64x2",
    }
}

impl Shape {
    /// The width of a lane.
    pub fn lane_bits(self) -> u32 {
        match self {
            Shape::V128 | Shape::I8x16 => 8,
            Shape::I16x8 => 16,
            Shape::I32x4 | Shape::F32x4 => 32,
            Shape::I64x2 | Shape::F64x2 => 64,
        }
    }

    /// The number of lanes.
    pub fn lanes(self) -> u32 {
        128 / self.lane_bits()
    }

    /// The type of a lane's value outside a vector.
    pub fn scalar(self) -> Type {
        match self {
            Shape::I64x2 => Type::I64,
            Shape::F32x4 => Type::F32,
            Shape::F64x2 => Type::F64,
            _ => Type::I32,
        }
    }
}

/// The inputs and result of a vector operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorForm {
    /// (vector) -> vector
    Unary,
    /// (vector, vector) -> vector
    Binary,
    /// (vector, vector, vector) -> vector
    Ternary,
    /// (vector, i32) -> vector
    Shift,
    /// (vector) -> i32
    Test,
    /// (scalar) -> vector
    Splat,
    /// (vector) -> scalar
    Extract,
    /// (vector, scalar) -> vector
    Replace,
}

impl VectorForm {
    fn names_lane(self) -> bool {
        matches!(self, VectorForm::Extract | VectorForm::Replace)
    }
}

spelled! {
    /// What a vector operation does to its lanes.
    VectorKind {
        Splat = "splat", Extract = "extract_lane", ExtractS = "extract_lane_s", ExtractU = "extract_lane_u",
        Replace = "replace_lane", Swizzle = "swizzle",
        /// The third input is a constant of 16 indices below 32.
        Shuffle = "shuffle",
        Not = "not", And = "and", AndNot = "andnot", Or = "or", Xor = "xor", BitSelect = "bitselect",
        AnyTrue = "any_true", AllTrue = "all_true", Bitmask = "bitmask",
        Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge",
        LtS = "lt_s", LeS = "le_s", GtS = "gt_s", GeS = "ge_s", LtU = "lt_u", LeU = "le_u", GtU = "gt_u", GeU = "ge_u",
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", Neg = "neg", Abs = "abs", Sqrt = "sqrt",
        Min = "min", Max = "max", PMin = "pmin", PMax = "pmax",
        MinS = "min_s", MaxS = "max_s", MinU = "min_u", MaxU = "max_u",
        Ceil = "ceil", Floor = "floor", Trunc = "trunc", Nearest = "nearest",
        AddSatS = "add_sat_s", AddSatU = "add_sat_u", SubSatS = "sub_sat_s", SubSatU = "sub_sat_u",
        AverageU = "avgr_u", Popcnt = "popcnt", Q15Mul = "q15mulr_sat_s", Dot = "dot_s",
        Shl = "shl", ShrS = "shr_s", ShrU = "shr_u",
        NarrowS = "narrow_s", NarrowU = "narrow_u",
        ExtendLowS = "extend_low_s", ExtendLowU = "extend_low_u",
        ExtendHighS = "extend_high_s", ExtendHighU = "extend_high_u",
        AddPairsS = "extadd_pairwise_s", AddPairsU = "extadd_pairwise_u",
        TruncSatS = "trunc_sat_s", TruncSatU = "trunc_sat_u",
        TruncSatZeroS = "trunc_sat_s_zero", TruncSatZeroU = "trunc_sat_u_zero",
        ConvertS = "convert_s", ConvertU = "convert_u", ConvertLowS = "convert_low_s", ConvertLowU = "convert_low_u",
        Demote = "demote_zero", Promote = "promote_low",
    }
}

impl VectorKind {
    /// The kind's form and the shapes that have it.
    fn row(self) -> (VectorForm, &'static [Shape]) {
        use Shape::*;
        use VectorForm::{Binary, Shift, Ternary, Test, Unary};
        use VectorKind::*;
        const LANED: &[Shape] = &[I8x16, I16x8, I32x4, I64x2, F32x4, F64x2];
        const INTS: &[Shape] = &[I8x16, I16x8, I32x4, I64x2];
        const FLOATS: &[Shape] = &[F32x4, F64x2];
        const SMALL: &[Shape] = &[I8x16, I16x8];
        match self {
            Splat => (VectorForm::Splat, LANED),
            Extract => (VectorForm::Extract, &[I32x4, I64x2, F32x4, F64x2]),
            ExtractS | ExtractU => (VectorForm::Extract, SMALL),
            Replace => (VectorForm::Replace, LANED),
            Swizzle => (Binary, &[I8x16]),
            Shuffle => (Ternary, &[I8x16]),
            Not => (Unary, &[V128]),
            And | AndNot | Or | Xor => (Binary, &[V128]),
            BitSelect => (Ternary, &[V128]),
            AnyTrue => (Test, &[V128]),
            AllTrue | Bitmask => (Test, INTS),
            Eq | Ne | Add | Sub => (Binary, LANED),
            Lt | Le | Gt | Ge | Div | Min | Max | PMin | PMax => (Binary, FLOATS),
            LtS | LeS | GtS | GeS => (Binary, INTS),
            LtU | LeU | GtU | GeU | MinS | MaxS | MinU | MaxU => (Binary, &[I8x16, I16x8, I32x4]),
            Mul => (Binary, &[I16x8, I32x4, I64x2, F32x4, F64x2]),
            Neg | Abs => (Unary, LANED),
            Sqrt | Ceil | Floor | Trunc | Nearest => (Unary, FLOATS),
            AddSatS | AddSatU | SubSatS | SubSatU | AverageU | NarrowS | NarrowU => (Binary, SMALL),
            Popcnt => (Unary, &[I8x16]),
            Q15Mul => (Binary, &[I16x8]),
            Dot => (Binary, &[I32x4]),
            Shl | ShrS | ShrU => (Shift, INTS),
            ExtendLowS | ExtendLowU | ExtendHighS | ExtendHighU => (Unary, &[I16x8, I32x4, I64x2]),
            AddPairsS | AddPairsU => (Unary, &[I16x8, I32x4]),
            TruncSatS | TruncSatU | TruncSatZeroS | TruncSatZeroU => (Unary, &[I32x4]),
            ConvertS | ConvertU | Demote => (Unary, &[F32x4]),
            ConvertLowS | ConvertLowU | Promote => (Unary, &[F64x2]),
        }
    }
}
