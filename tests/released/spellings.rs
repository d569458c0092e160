//! Each variant of the IR's enums keeps its name, and its spelling in `.ir` files.

use tare::ir::*;

macro_rules! spelled {
    ($($name:ident { $($variant:ident = $word:literal),* })*) => {$($(
        assert_eq!($name::$variant.name(), $word);
        assert_eq!($name::from_name($word), Some($name::$variant));
        assert!($name::ALL.contains(&$name::$variant));
    )*)*};
}

#[test]
fn variants_keep_their_spellings() {
    spelled! {
        Type {
            None = "none", I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64", V128 = "v128",
            Ref = "ref", FuncRef = "funcref", ExternRef = "externref"
        }
        Storage {
            U8 = "u8", I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64", Ref = "ref"
        }
        IntOp {
            Add = "add", Sub = "sub", Mul = "mul", MulHighS = "mul_high_s", MulHighU = "mul_high_u",
            And = "and", Or = "or", Xor = "xor", Shl = "shl", ShrS = "shr_s", ShrU = "shr_u",
            Rotl = "rotl", Rotr = "rotr", Clz = "clz", Ctz = "ctz", Popcnt = "popcnt",
            Extend8 = "extend8", Extend16 = "extend16", Extend32 = "extend32"
        }
        DivOp {
            DivS = "div_s", DivU = "div_u", RemS = "rem_s", RemU = "rem_u"
        }
        Cond {
            Eq = "eq", Ne = "ne", LtS = "lt_s", LeS = "le_s", GtS = "gt_s", GeS = "ge_s",
            LtU = "lt_u", LeU = "le_u", GtU = "gt_u", GeU = "ge_u"
        }
        FloatOp {
            Add = "fadd", Sub = "fsub", Mul = "fmul", Div = "fdiv", Min = "fmin", Max = "fmax",
            CopySign = "fcopysign", Neg = "fneg", Abs = "fabs", Sqrt = "fsqrt", Ceil = "fceil",
            Floor = "ffloor", Trunc = "ftrunc", Nearest = "fnearest"
        }
        FloatCond {
            Eq = "feq", Ne = "fne", Lt = "flt", Le = "fle", Gt = "fgt", Ge = "fge"
        }
        Conversion {
            Wrap = "wrap", ExtendS = "extend_s", ExtendU = "extend_u", TruncS = "trunc_s",
            TruncU = "trunc_u", TruncSatS = "trunc_sat_s", TruncSatU = "trunc_sat_u",
            FloatS = "float_s", FloatU = "float_u", Promote = "promote", Demote = "demote",
            Reinterpret = "reinterpret"
        }
        Access {
            Whole = "whole", S8 = "s8", U8 = "u8", S16 = "s16", U16 = "u16", S32 = "s32",
            U32 = "u32"
        }
        Shape {
            V128 = "v128", I8x16 = "i8x16", I16x8 = "i16x8", I32x4 = "i32x4", I64x2 = "i64x2",
            F32x4 = "f32x4", F64x2 = "f64x2"
        }
        VectorKind {
            Splat = "splat", Extract = "extract_lane", ExtractS = "extract_lane_s",
            ExtractU = "extract_lane_u", Replace = "replace_lane", Swizzle = "swizzle",
            Shuffle = "shuffle", Not = "not", And = "and", AndNot = "andnot", Or = "or",
            Xor = "xor", BitSelect = "bitselect", AnyTrue = "any_true", AllTrue = "all_true",
            Bitmask = "bitmask", Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge",
            LtS = "lt_s", LeS = "le_s", GtS = "gt_s", GeS = "ge_s", LtU = "lt_u", LeU = "le_u",
            GtU = "gt_u", GeU = "ge_u", Add = "add", Sub = "sub", Mul = "mul", Div = "div",
            Neg = "neg", Abs = "abs", Sqrt = "sqrt", Min = "min", Max = "max", PMin = "pmin",
            PMax = "pmax", MinS = "min_s", MaxS = "max_s", MinU = "min_u", MaxU = "max_u",
            Ceil = "ceil", Floor = "floor", Trunc = "trunc", Nearest = "nearest",
            AddSatS = "add_sat_s", AddSatU = "add_sat_u", SubSatS = "sub_sat_s",
            SubSatU = "sub_sat_u", AverageU = "avgr_u", Popcnt = "popcnt", Q15Mul = "q15mulr_sat_s",
            Dot = "dot_s", Shl = "shl", ShrS = "shr_s", ShrU = "shr_u", NarrowS = "narrow_s",
            NarrowU = "narrow_u", ExtendLowS = "extend_low_s", ExtendLowU = "extend_low_u",
            ExtendHighS = "extend_high_s", ExtendHighU = "extend_high_u",
            AddPairsS = "extadd_pairwise_s", AddPairsU = "extadd_pairwise_u",
            TruncSatS = "trunc_sat_s", TruncSatU = "trunc_sat_u",
            TruncSatZeroS = "trunc_sat_s_zero", TruncSatZeroU = "trunc_sat_u_zero",
            ConvertS = "convert_s", ConvertU = "convert_u", ConvertLowS = "convert_low_s",
            ConvertLowU = "convert_low_u", Demote = "demote_zero", Promote = "promote_low"
        }
        Builtin {
            PrintText = "print_text", PrintSigned = "print_signed",
            PrintUnsigned = "print_unsigned", PrintHex = "print_hex", PrintF32 = "print_f32",
            PrintF64 = "print_f64", Concat = "concat", TextEquals = "text_equals",
            ParseI64 = "parse_i64", Args = "args", Nanos = "nanos", FloatRem = "float_rem"
        }
        Counter {
            Executed = "executed", Calls = "calls"
        }
        Event {
            New = "new", NewText = "new_text", Read = "read", Write = "write", Load = "load",
            Store = "store", EnterAllocator = "enter_allocator", LeaveAllocator = "leave_allocator"
        }
        TrapKind {
            Unreachable = "unreachable", MemoryOutOfBounds = "memory_out_of_bounds",
            TableOutOfBounds = "table_out_of_bounds", UndefinedElement = "undefined_element",
            UninitializedElement = "uninitialized_element",
            SignatureMismatch = "signature_mismatch", DivideByZero = "divide_by_zero",
            IntegerOverflow = "integer_overflow", InvalidConversion = "invalid_conversion",
            StackOverflow = "stack_overflow", IndexOutOfBounds = "index_out_of_bounds",
            UnwrapNone = "unwrap_none", AssertionFailed = "assertion_failed",
            InvalidLength = "invalid_length", InvalidNumber = "invalid_number",
            OutOfHeap = "out_of_heap", MissingBody = "missing_body"
        }
    }
}
