//! Vector operators. Most are found by name; those that load, store or multiply halves are put
//! together from simpler operations, which the back end fuses again. A relaxed one always gives the
//! answer of WebAssembly's deterministic profile.

use super::Translator;
use super::memory::{load, store};
use tare_ir::{Access, Op, Shape, Type, VectorForm, VectorKind, VectorOp};
use wasmparser::{MemArg, Operator};

impl Translator<'_> {
    pub(super) fn vector(&mut self, operator: &Operator) {
        use Operator::*;
        use Shape::*;
        use VectorKind::{ExtendLowS, ExtendLowU, Splat};
        match *operator {
            V128Load8Splat { memarg } => self.load_into(Splat, I8x16, 0, memarg),
            V128Load16Splat { memarg } => self.load_into(Splat, I16x8, 0, memarg),
            V128Load32Splat { memarg } => self.load_into(Splat, I32x4, 0, memarg),
            V128Load64Splat { memarg } => self.load_into(Splat, I64x2, 0, memarg),
            V128Load8x8S { memarg } => self.load_extended(ExtendLowS, I16x8, memarg),
            V128Load8x8U { memarg } => self.load_extended(ExtendLowU, I16x8, memarg),
            V128Load16x4S { memarg } => self.load_extended(ExtendLowS, I32x4, memarg),
            V128Load16x4U { memarg } => self.load_extended(ExtendLowU, I32x4, memarg),
            V128Load32x2S { memarg } => self.load_extended(ExtendLowS, I64x2, memarg),
            V128Load32x2U { memarg } => self.load_extended(ExtendLowU, I64x2, memarg),
            V128Load32Zero { memarg } => self.load_into_zero(I32x4, memarg),
            V128Load64Zero { memarg } => self.load_into_zero(I64x2, memarg),
            V128Load8Lane { memarg, lane } => self.load_lane(I8x16, lane, memarg),
            V128Load16Lane { memarg, lane } => self.load_lane(I16x8, lane, memarg),
            V128Load32Lane { memarg, lane } => self.load_lane(I32x4, lane, memarg),
            V128Load64Lane { memarg, lane } => self.load_lane(I64x2, lane, memarg),
            V128Store8Lane { memarg, lane } => self.store_lane(I8x16, lane, memarg),
            V128Store16Lane { memarg, lane } => self.store_lane(I16x8, lane, memarg),
            V128Store32Lane { memarg, lane } => self.store_lane(I32x4, lane, memarg),
            V128Store64Lane { memarg, lane } => self.store_lane(I64x2, lane, memarg),
            I8x16Shuffle { lanes } => {
                self.push_constant(Type::V128, u128::from_le_bytes(lanes));
                self.lanewise(VectorKind::Shuffle, I8x16, 0);
            }
            I8x16RelaxedSwizzle => self.named(&I8x16Swizzle),
            I32x4RelaxedTruncF32x4S => self.named(&I32x4TruncSatF32x4S),
            I32x4RelaxedTruncF32x4U => self.named(&I32x4TruncSatF32x4U),
            I32x4RelaxedTruncF64x2SZero => self.named(&I32x4TruncSatF64x2SZero),
            I32x4RelaxedTruncF64x2UZero => self.named(&I32x4TruncSatF64x2UZero),
            I8x16RelaxedLaneselect
            | I16x8RelaxedLaneselect
            | I32x4RelaxedLaneselect
            | I64x2RelaxedLaneselect => self.named(&V128Bitselect),
            F32x4RelaxedMin => self.named(&F32x4Min),
            F32x4RelaxedMax => self.named(&F32x4Max),
            F64x2RelaxedMin => self.named(&F64x2Min),
            F64x2RelaxedMax => self.named(&F64x2Max),
            I16x8RelaxedQ15mulrS => self.named(&I16x8Q15MulrSatS),
            F32x4RelaxedMadd => self.multiply_add(F32x4, VectorKind::Add),
            F32x4RelaxedNmadd => self.multiply_add(F32x4, VectorKind::Sub),
            F64x2RelaxedMadd => self.multiply_add(F64x2, VectorKind::Add),
            F64x2RelaxedNmadd => self.multiply_add(F64x2, VectorKind::Sub),
            I16x8RelaxedDotI8x16I7x16S => self.dot_of_bytes(),
            I32x4RelaxedDotI8x16I7x16AddS => {
                let addend = self.pop();
                self.dot_of_bytes();
                self.lanewise(VectorKind::AddPairsS, I32x4, 0);
                self.stack.push(addend);
                self.lanewise(VectorKind::Add, I32x4, 0);
            }
            _ => self.named(operator),
        }
    }

    /// `i16x8.extend_low_i8x16_s` is `extend_low_s` on `i16x8`: the second shape follows from the first.
    fn named(&mut self, operator: &Operator) {
        let (name, lane) = name_and_lane(operator);
        let mut words = name.split('_').skip(1);
        let shape = words.next().and_then(Shape::from_name).expect("its shape comes first");
        let name =
            words.filter(|word| Shape::from_name(word).is_none()).collect::<Vec<_>>().join("_");
        let kind =
            |name: &str| VectorKind::from_name(name).expect("validation refuses other proposals");
        let Some(half) = name.strip_prefix("extmul") else {
            return self.lanewise(kind(&name), shape, lane);
        };
        let extend = kind(&format!("extend{half}"));
        for operand in self.pop_many(2) {
            self.stack.push(operand);
            self.lanewise(extend, shape, 0);
        }
        self.lanewise(VectorKind::Mul, shape, 0);
    }

    /// The product is rounded before it is added, or taken away.
    fn multiply_add(&mut self, shape: Shape, combine: VectorKind) {
        let operands = self.stack.len() - 3;
        self.stack[operands..].rotate_right(1);
        self.lanewise(VectorKind::Mul, shape, 0);
        self.lanewise(combine, shape, 0);
    }

    /// Adds the products of the even signed bytes and of the odd ones, saturating.
    fn dot_of_bytes(&mut self) {
        let factors = self.pop_many(2);
        for shifts in [&[VectorKind::Shl, VectorKind::ShrS][..], &[VectorKind::ShrS]] {
            for &factor in &factors {
                self.stack.push(factor);
                for &shift in shifts {
                    self.push_constant(Type::I32, 8);
                    self.lanewise(shift, Shape::I16x8, 0);
                }
            }
            self.lanewise(VectorKind::Mul, Shape::I16x8, 0);
        }
        self.lanewise(VectorKind::AddSatS, Shape::I16x8, 0);
    }

    fn lanewise(&mut self, kind: VectorKind, shape: Shape, lane: u8) {
        let op = VectorOp::new(kind, shape, lane)
            .expect("the IR has each of WebAssembly's vector operations");
        let (ty, arity) = match op.form() {
            VectorForm::Unary | VectorForm::Splat => (Type::V128, 1),
            VectorForm::Test => (Type::I32, 1),
            VectorForm::Extract => (shape.scalar(), 1),
            VectorForm::Ternary => (Type::V128, 3),
            _ => (Type::V128, 2),
        };
        self.apply(Op::Vector(op), ty, arity);
    }

    /// Loads one lane's worth from the address on top of the stack, and applies `kind` to it.
    fn load_into(&mut self, kind: VectorKind, shape: Shape, lane: u8, memarg: MemArg) {
        self.apply(load(self.module, lane_access(shape), memarg), shape.scalar(), 1);
        self.lanewise(kind, shape, lane);
    }

    fn load_lane(&mut self, shape: Shape, lane: u8, memarg: MemArg) {
        let operands = self.stack.len() - 2;
        self.stack[operands..].reverse();
        self.load_into(VectorKind::Replace, shape, lane, memarg);
    }

    fn load_into_zero(&mut self, shape: Shape, memarg: MemArg) {
        self.push_constant(Type::V128, 0);
        self.load_lane(shape, 0, memarg);
    }

    fn load_extended(&mut self, extend: VectorKind, shape: Shape, memarg: MemArg) {
        self.load_into(VectorKind::Splat, Shape::I64x2, 0, memarg);
        self.lanewise(extend, shape, 0);
    }

    fn store_lane(&mut self, shape: Shape, lane: u8, memarg: MemArg) {
        let access = lane_access(shape);
        let kind = if access == Access::Whole { VectorKind::Extract } else { VectorKind::ExtractU };
        self.lanewise(kind, shape, lane);
        self.apply(store(self.module, access, memarg), Type::None, 2);
    }
}

fn lane_access(shape: Shape) -> Access {
    match shape {
        Shape::I8x16 => Access::U8,
        Shape::I16x8 => Access::U16,
        _ => Access::Whole,
    }
}

/// The name of the operator's visitor, such as `visit_i32x4_add`, and its lane or 0.
fn name_and_lane(operator: &Operator) -> (&'static str, u8) {
    macro_rules! lane {
        (lane = $lane:ident) => {
            *$lane
        };
        ($($other:tt)*) => {
            0
        };
    }
    macro_rules! describe {
        ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
            #[allow(unused_variables)]
            match operator {
                $(Operator::$op $({ $($arg),* })? => (stringify!($visit), lane!($($($arg = $arg)*)?)),)*
                _ => unreachable!("validation refuses other proposals"),
            }
        };
    }
    wasmparser::for_each_visit_simd_operator!(describe)
}
