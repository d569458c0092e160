//! Floating-point arithmetic, conversions, and the few operations on whole vectors. What takes several
//! instructions is done without branches.

use super::*;
use crate::codegen::x86::{Alu, SAR, SHR};
use tare_ir::{Access, FloatOp};

/// The immediate of [`Opcode::FloatMask`] that asks whether neither operand is NaN.
const ORDERED: i32 = 7;

impl Selector<'_> {
    pub(super) fn float(&mut self, value: low::Value, node: &low::Node, op: FloatOp) {
        let (result, (x, y), ty) = (self.value(value), node.pair(), node.ty);
        let (bytes, sign) = (ty.bits() / 8, 1 << (ty.bits() - 1));
        match op {
            FloatOp::Add | FloatOp::Mul | FloatOp::Sub | FloatOp::Div => {
                let commutes = matches!(op, FloatOp::Add | FloatOp::Mul);
                let (x, y) = if commutes { self.commuted(node) } else { (x, y) };
                let (x, y) = (self.value(x), self.source(y, bytes));
                self.inst(Opcode::Float(op), is_wide(ty))
                    .read(x, Field::Extra)
                    .source(y)
                    .def(result, Field::Reg);
            }
            FloatOp::Sqrt | FloatOp::Ceil | FloatOp::Floor | FloatOp::Trunc | FloatOp::Nearest => {
                self.unary(Opcode::Float(op), is_wide(ty), x, bytes, result);
            }
            FloatOp::Neg | FloatOp::Abs => {
                let (op, mask) =
                    if op == FloatOp::Neg { (Alu::Xor, sign) } else { (Alu::And, sign - 1) };
                let operands = [self.value(x), self.constant(mask, true)];
                self.combine_into(Opcode::FloatBits(op), ty, operands, result);
            }
            FloatOp::CopySign => {
                let parts = [(x, sign - 1), (y, sign)].map(|(part, mask)| {
                    let operands = [self.value(part), self.constant(mask, true)];
                    self.combine(Opcode::FloatBits(Alu::And), ty, operands)
                });
                self.combine_into(Opcode::FloatBits(Alu::Or), ty, parts, result);
            }
            // Taking it in both orders settles the sign of a zero, and a sum gives the right NaN.
            FloatOp::Min | FloatOp::Max => {
                let (x, y) = (self.value(x), self.value(y));
                let both =
                    [[x, y], [y, x]].map(|operands| self.combine(Opcode::Float(op), ty, operands));
                let merge = if op == FloatOp::Min { Alu::Or } else { Alu::And };
                let ordered = self.combine(Opcode::FloatBits(merge), ty, both);
                let nan = self.combine(Opcode::Float(FloatOp::Add), ty, [x, y]);
                self.compare_floats(ty, x, y);
                self.overwrite(Opcode::FloatMoveIf(Test::PARITY), false, [ordered, nan], result);
            }
        }
    }

    pub(super) fn convert(&mut self, value: low::Value, node: &low::Node, conversion: Conversion) {
        let (result, x, to) = (self.value(value), node.pair().0, node.ty);
        let from = self.low.ty(x);
        let (bytes, from_int) = (from.bits() / 8, Opcode::FloatFromInt { is_double: is_wide(to) });
        match conversion {
            Conversion::Wrap | Conversion::ExtendU => {
                self.unary(Opcode::Load(Access::Whole), false, x, 4, result);
            }
            Conversion::ExtendS => self.unary(Opcode::Load(Access::S32), true, x, 4, result),
            Conversion::Promote | Conversion::Demote => {
                self.unary(Opcode::FloatResize, is_wide(from), x, bytes, result);
            }
            Conversion::Reinterpret if is_vector(to) => {
                self.unary(Opcode::ToVector, is_wide(to), x, bytes, result);
            }
            Conversion::Reinterpret => {
                let x = self.value(x);
                self.inst(Opcode::FromVector, is_wide(to))
                    .read(x, Field::Reg)
                    .def(result, Field::Rm);
            }
            Conversion::FloatS => self.unary(from_int, is_wide(from), x, bytes, result),
            // An unsigned `i32` is a signed `i64` as it stands.
            Conversion::FloatU if from == Type::I32 => {
                let x = self.value(x);
                self.inst(from_int, true).read(x, Field::Rm).def(result, Field::Reg);
            }
            Conversion::FloatU => self.float_from_u64(x, to, result),
            Conversion::TruncS | Conversion::TruncU => {
                let (x, is_signed) = (self.value(x), conversion == Conversion::TruncS);
                self.check_range(x, from, to, is_signed);
                self.truncate(x, from, to, is_signed, result);
            }
            Conversion::TruncSatS | Conversion::TruncSatU => {
                let x = self.value(x);
                self.saturate(x, from, to, conversion == Conversion::TruncSatS, result);
            }
        }
    }

    /// A number that would be negative is halved first, keeping its last bit for the rounding.
    fn float_from_u64(&mut self, x: low::Value, to: Type, result: Value) {
        let x = self.value(x);
        let [half, odd, halved, fitting] = [(); 4].map(|()| self.temporary(false));
        self.inst(Opcode::ShiftImm(SHR), true).read(x, Field::Rm).immediate(1).tied(half);
        self.inst(Opcode::AluImm(Alu::And), true).read(x, Field::Rm).immediate(1).tied(odd);
        self.overwrite(Opcode::Alu(Alu::Or), true, [half, odd], halved);
        self.inst(Opcode::Test, true).read(x, Field::Reg).read(x, Field::Rm);
        self.overwrite(Opcode::MoveIf(Test::NEGATIVE.negated()), true, [halved, x], fitting);
        let (float, convert) =
            (self.temporary(true), Opcode::FloatFromInt { is_double: is_wide(to) });
        self.inst(convert, true).read(fitting, Field::Rm).def(float, Field::Reg);
        let doubled = self.combine(Opcode::Float(FloatOp::Add), to, [float, float]);
        self.inst(Opcode::Test, true).read(x, Field::Reg).read(x, Field::Rm);
        self.overwrite(Opcode::FloatMoveIf(Test::NEGATIVE), false, [float, doubled], result);
    }

    /// Traps unless the float's integral part fits the integer.
    fn check_range(&mut self, x: Value, from: Type, to: Type, is_signed: bool) {
        let limit = limit(to, is_signed);
        // Only where the type is precise enough are there floats just below the least integer.
        let (lowest, is_too_low) = match (is_signed, from, to) {
            (false, ..) => (-1.0, Test::NOT_ABOVE),
            (true, Type::F64, Type::I32) => (-limit - 1.0, Test::NOT_ABOVE),
            (true, ..) => (-limit, Test::BELOW),
        };
        let [lowest, limit] = [lowest, limit].map(|bound| self.float_constant(from, bound));
        self.compare_floats(from, x, lowest);
        self.check(Test::PARITY, TrapKind::InvalidConversion);
        self.check(is_too_low, TrapKind::IntegerOverflow);
        self.compare_floats(from, x, limit);
        self.check(Test::NOT_BELOW, TrapKind::IntegerOverflow);
    }

    /// Converts a float whose integral part fits.
    fn truncate(&mut self, x: Value, from: Type, to: Type, is_signed: bool, result: Value) {
        let convert = Opcode::FloatToInt { is_double: is_wide(from) };
        if is_signed || to == Type::I32 {
            self.inst(convert, is_wide(to) || !is_signed)
                .read(x, Field::Rm)
                .def(result, Field::Reg);
            return;
        }
        // From 2^63 on, the plain conversion gives just the top bit, and that of the excess the rest.
        let top = self.float_constant(from, limit(to, true));
        let excess = self.combine(Opcode::Float(FloatOp::Sub), from, [x, top]);
        let [plain, rest, is_high, extra] = [(); 4].map(|()| self.temporary(false));
        self.inst(convert, true).read(x, Field::Rm).def(plain, Field::Reg);
        self.inst(convert, true).read(excess, Field::Rm).def(rest, Field::Reg);
        self.inst(Opcode::ShiftImm(SAR), true).read(plain, Field::Rm).immediate(63).tied(is_high);
        self.overwrite(Opcode::Alu(Alu::And), true, [rest, is_high], extra);
        self.overwrite(Opcode::Alu(Alu::Or), true, [plain, extra], result);
    }

    /// A signed conversion already gives the least integer for what is too low.
    fn saturate(&mut self, x: Value, from: Type, to: Type, is_signed: bool, result: Value) {
        let number = if is_signed {
            let is_number = self.temporary(true);
            let mut mask = self.inst(Opcode::FloatMask, is_wide(from));
            mask.read(x, Field::Extra)
                .read(x, Field::Rm)
                .immediate(ORDERED)
                .def(is_number, Field::Reg);
            self.combine(Opcode::FloatBits(Alu::And), from, [x, is_number])
        } else {
            let zero = self.constant(0, true);
            self.combine(Opcode::Float(FloatOp::Max), from, [x, zero])
        };
        if (from, to) == (Type::F64, Type::I32) {
            let greatest = self.float_constant(from, limit(to, is_signed) - 1.0);
            let clamped = self.combine(Opcode::Float(FloatOp::Min), from, [number, greatest]);
            return self.truncate(clamped, from, to, is_signed, result);
        }
        let (fitting, limit) =
            (self.temporary(false), self.float_constant(from, limit(to, is_signed)));
        let greatest = self.constant(u64::MAX >> (64 - to.bits() + u32::from(is_signed)), false);
        self.truncate(number, from, to, is_signed, fitting);
        self.compare_floats(from, number, limit);
        self.overwrite(Opcode::MoveIf(Test::NOT_BELOW), is_wide(to), [fitting, greatest], result);
    }

    pub(super) fn xor_vectors(&mut self, value: low::Value, node: &low::Node) {
        let (result, (x, y)) = (self.value(value), node.pair());
        let operands = [self.value(x), self.value(y)];
        self.combine_into(Opcode::FloatBits(Alu::Xor), node.ty, operands, result);
    }

    pub(super) fn vector_constant(&mut self, value: low::Value, index: u32) {
        let result = self.value(value);
        if self.low.vectors[index as usize] == 0 {
            self.inst(Opcode::VectorZero, false).def(result, Field::Reg);
        } else {
            self.load_from(
                Address::at(Area::Vectors, index as i32),
                Type::V128,
                Access::Whole,
                result,
            );
        }
    }

    pub(super) fn repeat_byte(&mut self, value: low::Value, node: &low::Node) {
        let (result, moved) = (self.value(value), self.temporary(true));
        self.unary(Opcode::ToVector, false, node.pair().0, 4, moved);
        self.inst(Opcode::RepeatByte, false).read(moved, Field::Rm).def(result, Field::Reg);
    }

    fn float_constant(&mut self, ty: Type, number: f64) -> Value {
        self.constant(
            if is_wide(ty) { number.to_bits() } else { (number as f32).to_bits().into() },
            true,
        )
    }

    fn compare_floats(&mut self, ty: Type, x: Value, y: Value) {
        self.inst(Opcode::FloatCompare, is_wide(ty)).read(x, Field::Reg).read(y, Field::Rm);
    }

    /// An instruction of three vector registers.
    fn combine(&mut self, op: Opcode, ty: Type, operands: [Value; 2]) -> Value {
        let result = self.temporary(true);
        self.combine_into(op, ty, operands, result);
        result
    }

    fn combine_into(&mut self, op: Opcode, ty: Type, [x, y]: [Value; 2], result: Value) {
        self.inst(op, is_wide(ty)).read(x, Field::Extra).read(y, Field::Rm).def(result, Field::Reg);
    }

    /// An instruction whose result takes the place of its first operand.
    fn overwrite(&mut self, op: Opcode, is_wide: bool, [x, y]: [Value; 2], result: Value) {
        self.inst(op, is_wide).read(x, Field::Reg).read(y, Field::Rm).tied(result);
    }
}

/// The least number that is too great for the integer.
fn limit(ty: Type, is_signed: bool) -> f64 {
    (1u128 << (ty.bits() - u32::from(is_signed))) as f64
}
