//! Vector operations, in SSE4.2. Operands are loaded from the frame into the first vector registers, and
//! the result is stored back from the first. No operation uses more than four.

mod floats;
mod integers;
mod sse;

use super::Baseline;
use crate::codegen::x86::{RAX, Rm, RmImm, Test};
use VectorKind::*;
use sse::{PTEST, PXOR, packed, xmm};
use tare_ir::{Shape, Type, VectorForm, VectorKind, VectorOp};

impl Baseline<'_> {
    pub(super) fn vector_constant(&mut self, bits: u128) {
        // Two stores of 64 bits each would stall the load that follows.
        self.asm.load_xmm(0, RmImm::Bits(bits as u64));
        self.insert_lane(Shape::I64x2, 1, RmImm::Bits((bits >> 64) as u64));
        self.push_vector();
    }

    /// Does an operation whose result has the type `ty`.
    pub(super) fn vector(&mut self, op: VectorOp, ty: Type) {
        let (kind, shape) = (op.kind(), op.shape());
        match op.form() {
            VectorForm::Extract => return self.extract_lane(op, ty),
            VectorForm::Test => return self.vector_test(kind, shape),
            VectorForm::Splat => self.splat(shape),
            VectorForm::Replace => {
                let value = self.pop();
                self.pop_vectors(&[0]);
                self.insert_lane(shape, op.lane(), value);
            }
            VectorForm::Shift => self.shift_lanes(kind, shape),
            _ if matches!(kind, TruncSatS | TruncSatU) => self.truncate_singles(kind == TruncSatS),
            _ if matches!(kind, TruncSatZeroS | TruncSatZeroU) => {
                self.truncate_doubles(kind == TruncSatZeroS)
            }
            _ if shape.scalar().is_float() => self.float_lanes(kind, shape),
            _ => self.int_lanes(op),
        }
        self.push_vector();
    }

    fn vector_test(&mut self, kind: VectorKind, shape: Shape) {
        self.pop_vectors(&[0]);
        if kind == Bitmask {
            if shape == Shape::I16x8 {
                self.packed(PXOR, 1, xmm(1));
                self.lanewise(NarrowS, Shape::I8x16, 0, 1);
            }
            let opcode: &[u8] = match shape {
                Shape::I32x4 => &[0x0f, 0x50],
                Shape::I64x2 => &[0x66, 0x0f, 0x50],
                _ => &[0x66, 0x0f, 0xd7],
            };
            let mask = self.push_register(Type::I32);
            return self.asm.short_op(false, opcode, mask.0, xmm(0));
        }
        if kind == AllTrue {
            self.packed(PXOR, 1, xmm(1));
            self.lanewise(Eq, shape, 0, 1);
        }
        self.packed(PTEST, 0, xmm(0));
        self.push_outcome(if kind == AllTrue { Test::EQUAL } else { Test::NOT_EQUAL });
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
