//! Recipes for vector operators.
//!
//! Most map to the IR operation of the same name. Special loads and stores, and extending
//! multiplications, are expanded to simpler operations, which the back end fuses again. A relaxed
//! operator always gives the result of WebAssembly's deterministic profile.

use super::memory::{describe, load, store};
use super::recipe::{Recipe, Value};
use tare_ir::{Access, Op, Shape, Type, VectorForm, VectorKind, VectorOp};
use wasmparser::{MemArg, Operator};

impl Recipe<'_> {
    pub(super) fn vector(&mut self, operator: &Operator) -> bool {
        use Operator::*;
        use Shape::*;
        use VectorKind::{ExtendLowS, ExtendLowU};
        let result = match *operator {
            V128Load8Splat { memarg } => self.load_splat(I8x16, memarg),
            V128Load16Splat { memarg } => self.load_splat(I16x8, memarg),
            V128Load32Splat { memarg } => self.load_splat(I32x4, memarg),
            V128Load64Splat { memarg } => self.load_splat(I64x2, memarg),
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
            V128Store8Lane { memarg, lane } => return self.store_lane(I8x16, lane, memarg),
            V128Store16Lane { memarg, lane } => return self.store_lane(I16x8, lane, memarg),
            V128Store32Lane { memarg, lane } => return self.store_lane(I32x4, lane, memarg),
            V128Store64Lane { memarg, lane } => return self.store_lane(I64x2, lane, memarg),
            I8x16Shuffle { lanes } => {
                let ([left, right], order) =
                    (self.take(), self.constant(Type::V128, u128::from_le_bytes(lanes)));
                self.lanewise(VectorKind::Shuffle, I8x16, 0, &[left, right, order])
            }
            F32x4RelaxedMadd => self.multiply_add(F32x4, VectorKind::Add),
            F32x4RelaxedNmadd => self.multiply_add(F32x4, VectorKind::Sub),
            F64x2RelaxedMadd => self.multiply_add(F64x2, VectorKind::Add),
            F64x2RelaxedNmadd => self.multiply_add(F64x2, VectorKind::Sub),
            I16x8RelaxedDotI8x16I7x16S => {
                let factors = self.take();
                self.dot_of_bytes(factors)
            }
            I32x4RelaxedDotI8x16I7x16AddS => {
                let [left, right, addend] = self.take();
                let dot = self.dot_of_bytes([left, right]);
                let pairs = self.lanewise(VectorKind::AddPairsS, I32x4, 0, &[dot]);
                self.lanewise(VectorKind::Add, I32x4, 0, &[pairs, addend])
            }
            _ => match self.named(strict(operator)) {
                Some(result) => result,
                None => return false,
            },
        };
        self.results.push(result);
        true
    }

    /// Finds an operator's operation by its name. For example, `i16x8.extend_low_i8x16_s` is
    /// `extend_low_s` on `i16x8`, because the second shape follows from the first.
    fn named(&mut self, operator: &Operator) -> Option<Value> {
        let (name, _, lane) = describe(operator);
        let mut words = name.split('_').skip(1);
        let shape = words.next().and_then(Shape::from_name)?;
        let name =
            words.filter(|word| Shape::from_name(word).is_none()).collect::<Vec<_>>().join("_");
        let kind =
            |name: &str| VectorKind::from_name(name).expect("validation refuses other proposals");
        let Some(half) = name.strip_prefix("extmul") else {
            self.operands = match operation(kind(&name), shape, lane).form() {
                VectorForm::Unary | VectorForm::Splat | VectorForm::Test | VectorForm::Extract => 1,
                VectorForm::Ternary => 3,
                _ => 2,
            };
            return Some(self.lanewise(kind(&name), shape, lane, &[0, 1, 2][..self.operands]));
        };
        let extend = kind(&format!("extend{half}"));
        let factors = self.take::<2>().map(|factor| self.lanewise(extend, shape, 0, &[factor]));
        Some(self.lanewise(VectorKind::Mul, shape, 0, &factors))
    }

    /// An unfused multiply-add: the product is rounded before it is added or subtracted.
    fn multiply_add(&mut self, shape: Shape, combine: VectorKind) -> Value {
        let [left, right, addend] = self.take();
        let product = self.lanewise(VectorKind::Mul, shape, 0, &[left, right]);
        self.lanewise(combine, shape, 0, &[addend, product])
    }

    /// Adds the products of the even signed bytes and of the odd ones, saturating.
    fn dot_of_bytes(&mut self, factors: [Value; 2]) -> Value {
        let count = self.constant(Type::I32, 8);
        let products =
            [&[VectorKind::Shl, VectorKind::ShrS][..], &[VectorKind::ShrS]].map(|shifts| {
                let bytes = factors.map(|factor| {
                    shifts.iter().fold(factor, |value, &shift| {
                        self.lanewise(shift, Shape::I16x8, 0, &[value, count])
                    })
                });
                self.lanewise(VectorKind::Mul, Shape::I16x8, 0, &bytes)
            });
        self.lanewise(VectorKind::AddSatS, Shape::I16x8, 0, &products)
    }

    fn lanewise(&mut self, kind: VectorKind, shape: Shape, lane: u8, inputs: &[Value]) -> Value {
        let op = operation(kind, shape, lane);
        let ty = match op.form() {
            VectorForm::Test => Type::I32,
            VectorForm::Extract => shape.scalar(),
            _ => Type::V128,
        };
        self.apply(Op::Vector(op), ty, inputs)
    }

    /// Loads one lane's worth.
    fn load_scalar(&mut self, shape: Shape, memarg: MemArg, address: Value) -> Value {
        self.apply(load(lane_access(shape), memarg), shape.scalar(), &[address])
    }

    fn load_splat(&mut self, shape: Shape, memarg: MemArg) -> Value {
        let [address] = self.take();
        let scalar = self.load_scalar(shape, memarg, address);
        self.lanewise(VectorKind::Splat, shape, 0, &[scalar])
    }

    fn load_lane(&mut self, shape: Shape, lane: u8, memarg: MemArg) -> Value {
        let [address, vector] = self.take();
        let scalar = self.load_scalar(shape, memarg, address);
        self.lanewise(VectorKind::Replace, shape, lane, &[vector, scalar])
    }

    fn load_into_zero(&mut self, shape: Shape, memarg: MemArg) -> Value {
        let ([address], zero) = (self.take(), self.constant(Type::V128, 0));
        let scalar = self.load_scalar(shape, memarg, address);
        self.lanewise(VectorKind::Replace, shape, 0, &[zero, scalar])
    }

    fn load_extended(&mut self, extend: VectorKind, shape: Shape, memarg: MemArg) -> Value {
        let halves = self.load_splat(Shape::I64x2, memarg);
        self.lanewise(extend, shape, 0, &[halves])
    }

    fn store_lane(&mut self, shape: Shape, lane: u8, memarg: MemArg) -> bool {
        let ([address, vector], access) = (self.take(), lane_access(shape));
        let kind = if access == Access::Whole { VectorKind::Extract } else { VectorKind::ExtractU };
        let scalar = self.lanewise(kind, shape, lane, &[vector]);
        self.run(store(access, memarg), &[address, scalar]);
        true
    }
}

fn operation(kind: VectorKind, shape: Shape, lane: u8) -> VectorOp {
    VectorOp::new(kind, shape, lane).expect("the IR has each of WebAssembly's vector operations")
}

/// The operator whose answer a relaxed one gives.
fn strict<'a, 'b>(operator: &'a Operator<'b>) -> &'a Operator<'b> {
    use Operator::*;
    match operator {
        I8x16RelaxedSwizzle => &I8x16Swizzle,
        I32x4RelaxedTruncF32x4S => &I32x4TruncSatF32x4S,
        I32x4RelaxedTruncF32x4U => &I32x4TruncSatF32x4U,
        I32x4RelaxedTruncF64x2SZero => &I32x4TruncSatF64x2SZero,
        I32x4RelaxedTruncF64x2UZero => &I32x4TruncSatF64x2UZero,
        I8x16RelaxedLaneselect
        | I16x8RelaxedLaneselect
        | I32x4RelaxedLaneselect
        | I64x2RelaxedLaneselect => &V128Bitselect,
        F32x4RelaxedMin => &F32x4Min,
        F32x4RelaxedMax => &F32x4Max,
        F64x2RelaxedMin => &F64x2Min,
        F64x2RelaxedMax => &F64x2Max,
        I16x8RelaxedQ15mulrS => &I16x8Q15MulrSatS,
        other => other,
    }
}

fn lane_access(shape: Shape) -> Access {
    match shape {
        Shape::I8x16 => Access::U8,
        Shape::I16x8 => Access::U16,
        _ => Access::Whole,
    }
}
