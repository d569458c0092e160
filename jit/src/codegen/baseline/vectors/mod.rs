//! Vector operations, in SSE4.2. Operands are loaded from the frame into the first three vector
//! registers, and the result is stored back. The few operations that would take a long sequence are left
//! to the interpreter's evaluator.

use super::Baseline;
use crate::codegen::x86::{Alu, RAX, Reg, Rm, RmImm, Test};
use VectorKind::*;
use tare_ir::{Shape, Type, VectorForm, VectorKind, VectorOp};

/// An opcode of the integer group, after `66 0f`. One that has a second escape byte has that as its high byte.
type Packed = u16;

const PAND: Packed = 0xdb;
const POR: Packed = 0xeb;
const PXOR: Packed = 0xef;
const PSHUFB: Packed = 0x3800;
const PSHUFD: Packed = 0x70;
const PTEST: Packed = 0x3817;
const PINSRD: Packed = 0x3a22;

/// The instruction for lanes of 8, 16, 32 or 64 bits, if there is one.
fn packed(kind: VectorKind, shape: Shape) -> Option<Packed> {
    let by_width = match kind {
        And => [PAND; 4],
        Or => [POR; 4],
        Xor => [PXOR; 4],
        AndNot => [0xdf; 4],
        Add => [0xfc, 0xfd, 0xfe, 0xd4],
        Sub => [0xf8, 0xf9, 0xfa, 0xfb],
        Mul => [0, 0xd5, 0x3840, 0],
        Eq => [0x74, 0x75, 0x76, 0x3829],
        GtS => [0x64, 0x65, 0x66, 0x3837],
        MinS => [0x3838, 0xea, 0x3839, 0],
        MaxS => [0x383c, 0xee, 0x383d, 0],
        MinU => [0xda, 0x383a, 0x383b, 0],
        MaxU => [0xde, 0x383e, 0x383f, 0],
        AddSatS => [0xec, 0xed, 0, 0],
        AddSatU => [0xdc, 0xdd, 0, 0],
        SubSatS => [0xe8, 0xe9, 0, 0],
        SubSatU => [0xd8, 0xd9, 0, 0],
        AverageU => [0xe0, 0xe3, 0, 0],
        NarrowS => [0x63, 0x6b, 0, 0],
        NarrowU => [0x67, 0x382b, 0, 0],
        Dot => [0, 0, 0xf5, 0],
        Shl => [0, 0xf1, 0xf2, 0xf3],
        ShrU => [0, 0xd1, 0xd2, 0xd3],
        ShrS => [0, 0xe1, 0xe2, 0],
        Abs => [0x381c, 0x381d, 0x381e, 0],
        ExtendLowS | ExtendHighS => [0, 0x3820, 0x3823, 0x3825],
        ExtendLowU | ExtendHighU => [0, 0x3830, 0x3833, 0x3835],
        Replace => [0x3a20, 0xc4, PINSRD, PINSRD],
        _ => return None,
    };
    Some(by_width[shape.lane_bits().ilog2() as usize - 3]).filter(|&opcode| opcode != 0)
}

fn xmm(number: u8) -> Rm {
    Rm::Reg(Reg(number))
}

impl Baseline<'_> {
    pub(super) fn vector_constant(&mut self, bits: u128) {
        // Two stores of a word each would stall the load that follows.
        self.asm.load_xmm(0, RmImm::Bits(bits as u64));
        self.insert_lane(Shape::I64x2, 1, RmImm::Bits((bits >> 64) as u64));
        self.push_vector();
    }

    /// Does an operation whose result has the type `ty`, unless it is one for the evaluator.
    pub(super) fn vector(&mut self, op: VectorOp, ty: Type) -> bool {
        let (kind, shape) = (op.kind(), op.shape());
        match op.form() {
            VectorForm::Extract => self.extract_lane(op, ty),
            VectorForm::Test => return self.vector_test(kind, shape),
            VectorForm::Splat => self.splat(shape),
            VectorForm::Replace => {
                let value = self.pop();
                self.pop_vectors(&[0]);
                self.insert_lane(shape, op.lane(), value);
                self.push_vector();
            }
            _ if shape.scalar().is_float() && self.float_lanes(kind, shape) => self.push_vector(),
            _ if !shape.scalar().is_float() && self.int_lanes(op) => self.push_vector(),
            _ => return false,
        }
        true
    }

    /// Leaves the result in the first register.
    fn int_lanes(&mut self, op: VectorOp) -> bool {
        let (kind, shape) = (op.kind(), op.shape());
        let of = |kind| packed(kind, shape).expect("every shape with this operation has it");
        match (kind, packed(kind, shape)) {
            (Ne | LtS | LeS | GeS | LtU | LeU | GtU | GeU, _) => {
                self.pop_vectors(if matches!(kind, LtS | GeS | LeU | GtU) {
                    &[1, 0]
                } else {
                    &[0, 1]
                });
                let is_unsigned = matches!(kind, LtU | LeU | GtU | GeU);
                if is_unsigned {
                    self.packed(of(MinU), 0, xmm(1));
                }
                self.packed(of(if is_unsigned || kind == Ne { Eq } else { GtS }), 0, xmm(1));
                if matches!(kind, Ne | LeS | GeS | LtU | GtU) {
                    self.invert();
                }
            }
            (Not, _) => {
                self.pop_vectors(&[0]);
                self.invert();
            }
            (Neg, _) => {
                self.pop_vectors(&[1]);
                self.packed(PXOR, 0, xmm(0));
                self.packed(of(Sub), 0, xmm(1));
            }
            (BitSelect, _) => {
                self.pop_vectors(&[0, 1, 2]);
                [(PXOR, 1), (PAND, 2), (PXOR, 1)]
                    .into_iter()
                    .for_each(|(opcode, other)| self.packed(opcode, 0, xmm(other)));
            }
            (Swizzle, _) => {
                self.pop_vectors(&[0, 2]);
                self.pick_bytes(0);
            }
            (Shuffle, _) => {
                self.pop_vectors(&[0, 1, 2]);
                self.pick_bytes(0);
                // Flipping this bit swaps the indices of the two inputs.
                self.repeat_byte(3, 16);
                self.packed(PXOR, 2, xmm(3));
                self.pick_bytes(1);
                self.packed(POR, 0, xmm(1));
            }
            (_, None) => return false,
            (Shl | ShrS | ShrU, Some(opcode)) => {
                let count = self.pop();
                self.asm.load(RAX, count);
                self.asm.alu(
                    false,
                    Alu::And,
                    Rm::Reg(RAX),
                    RmImm::Bits((shape.lane_bits() - 1).into()),
                );
                self.asm.load_xmm(1, RAX.into());
                self.pop_vectors(&[0]);
                self.packed(opcode, 0, xmm(1));
            }
            (_, Some(opcode)) if op.form() == VectorForm::Unary => {
                self.pop_vectors(&[0]);
                if matches!(kind, ExtendHighS | ExtendHighU) {
                    self.shuffle_words(0, 0xee);
                }
                self.packed(opcode, 0, xmm(0));
            }
            (_, Some(opcode)) => {
                self.pop_vectors(if kind == AndNot { &[1, 0] } else { &[0, 1] });
                self.packed(opcode, 0, xmm(1));
            }
        }
        true
    }

    fn float_lanes(&mut self, kind: VectorKind, shape: Shape) -> bool {
        let is_double = shape == Shape::F64x2;
        if let Some(mode) = [Nearest, Floor, Ceil, Trunc].iter().position(|&known| known == kind) {
            self.pop_vectors(&[0]);
            self.packed(0x3a08 + u16::from(is_double), 0, xmm(0));
            self.asm.byte(mode as u8);
            return true;
        }
        if let Neg | Abs = kind {
            self.pop_vectors(&[1]);
            let signs = if is_double { 1 << 63 } else { 1 << 63 | 1 << 31 };
            self.asm.load_xmm(0, RmImm::Bits(if kind == Neg { signs } else { !signs }));
            self.shuffle_words(0, 0x44);
            self.packed(if kind == Neg { PXOR } else { PAND }, 0, xmm(1));
            return true;
        }
        let (opcode, predicate, order): (u8, _, &[u8]) = match kind {
            Sqrt => (0x51, None, &[1]),
            ConvertS => (0x5b, None, &[1]),
            Promote | Demote => (0x5a, None, &[1]),
            Add => (0x58, None, &[0, 1]),
            Mul => (0x59, None, &[0, 1]),
            Sub => (0x5c, None, &[0, 1]),
            Div => (0x5e, None, &[0, 1]),
            PMin => (0x5d, None, &[1, 0]),
            PMax => (0x5f, None, &[1, 0]),
            Eq => (0xc2, Some(0), &[0, 1]),
            Lt => (0xc2, Some(1), &[0, 1]),
            Le => (0xc2, Some(2), &[0, 1]),
            Ne => (0xc2, Some(4), &[0, 1]),
            Gt => (0xc2, Some(1), &[1, 0]),
            Ge => (0xc2, Some(2), &[1, 0]),
            _ => return false,
        };
        self.pop_vectors(order);
        // The prefix says that the inputs are doubles.
        let takes_doubles = is_double != matches!(kind, Promote | Demote);
        self.asm.short_op(false, &[0x66, 0x0f, opcode][usize::from(!takes_doubles)..], 0, xmm(1));
        predicate.inspect(|&predicate| self.asm.byte(predicate));
        true
    }

    fn vector_test(&mut self, kind: VectorKind, shape: Shape) -> bool {
        if kind == Bitmask {
            let opcode: &[u8] = match shape {
                Shape::I8x16 => &[0x66, 0x0f, 0xd7],
                Shape::I32x4 => &[0x0f, 0x50],
                Shape::I64x2 => &[0x66, 0x0f, 0x50],
                _ => return false,
            };
            self.pop_vectors(&[0]);
            let mask = self.push_register(Type::I32);
            self.asm.short_op(false, opcode, mask.0, xmm(0));
            return true;
        }
        self.pop_vectors(&[0]);
        if kind == AllTrue {
            self.packed(PXOR, 1, xmm(1));
            self.packed(packed(Eq, shape).expect("all lanes can be compared"), 0, xmm(1));
        }
        self.packed(PTEST, 0, xmm(0));
        self.push_outcome(if kind == AllTrue { Test::EQUAL } else { Test::NOT_EQUAL });
        true
    }

    fn splat(&mut self, shape: Shape) {
        let value = self.pop();
        self.asm.load_xmm(0, value);
        // punpcklbw and punpcklwd double a narrow lane, until it fills a word.
        for (_, opcode) in
            [(8, 0x60), (16, 0x61)].into_iter().filter(|&(bits, _)| shape.lane_bits() <= bits)
        {
            self.packed(opcode, 0, xmm(0));
        }
        self.shuffle_words(0, if shape.lane_bits() == 64 { 0x44 } else { 0 });
        self.push_vector();
    }

    fn extract_lane(&mut self, op: VectorOp, ty: Type) {
        let (bytes, vector) = (op.shape().lane_bits() / 8, self.pop_vector());
        let opcode: &[u8] = match (op.kind(), bytes) {
            (ExtractS, 1) => &[0x0f, 0xbe],
            (ExtractU, 1) => &[0x0f, 0xb6],
            (ExtractS, _) => &[0x0f, 0xbf],
            (ExtractU, _) => &[0x0f, 0xb7],
            _ => &[0x8b],
        };
        let result = self.push_register(ty);
        self.asm.short_op(
            bytes == 8,
            opcode,
            result.0,
            vector.plus((bytes * u32::from(op.lane())) as i32),
        );
    }

    fn insert_lane(&mut self, shape: Shape, lane: u8, value: RmImm) {
        let value = self.asm.in_place(value, RAX);
        self.packed_as(
            shape.lane_bits() == 64,
            packed(Replace, shape).expect("any lane can be set"),
            0,
            value,
        );
        self.asm.byte(lane);
    }

    /// Replaces a register's bytes by those that the third register indexes, or by 0 for an index over 15.
    fn pick_bytes(&mut self, of: u8) {
        // This sets the top bit of such an index, for which pshufb gives 0.
        self.repeat_byte(3, 0x70);
        self.packed(packed(AddSatU, Shape::I8x16).expect("it is in the table"), 3, xmm(2));
        self.packed(PSHUFB, of, xmm(3));
    }

    fn repeat_byte(&mut self, to: u8, byte: u8) {
        self.asm.load_xmm(to, RmImm::Bits(u32::from_le_bytes([byte; 4]).into()));
        self.shuffle_words(to, 0);
    }

    fn shuffle_words(&mut self, of: u8, order: u8) {
        self.packed(PSHUFD, of, xmm(of));
        self.asm.byte(order);
    }

    fn invert(&mut self) {
        self.packed(packed(Eq, Shape::I32x4).expect("it is in the table"), 1, xmm(1));
        self.packed(PXOR, 0, xmm(1));
    }

    fn packed(&mut self, opcode: Packed, to: u8, from: Rm) {
        self.packed_as(false, opcode, to, from);
    }

    fn packed_as(&mut self, is_wide: bool, opcode: Packed, to: u8, from: Rm) {
        match opcode.to_be_bytes() {
            [0, last] => self.asm.short_op(is_wide, &[0x66, 0x0f, last], to, from),
            [escape, last] => self.asm.short_op(is_wide, &[0x66, 0x0f, escape, last], to, from),
        }
    }

    fn pop_vector(&mut self) -> Rm {
        let RmImm::In(place) = self.pop() else { unreachable!("a vector lies in the frame") };
        place
    }

    /// Pops operands into these registers, the last from the top.
    fn pop_vectors(&mut self, registers: &[u8]) {
        for &register in registers.iter().rev() {
            let place = self.pop_vector();
            self.asm.load_vector(register, place);
        }
    }

    fn push_vector(&mut self) {
        let slot = self.push_slot(Type::V128);
        self.asm.store_vector(slot, 0);
    }
}
