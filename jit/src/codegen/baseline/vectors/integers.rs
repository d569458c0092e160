//! Vectors of integers. An operation leaves its result in the first register.

use super::sse::{PAND, POR, PSHUFB, PXOR, Packed, packed, xmm};
use crate::codegen::baseline::Baseline;
use crate::codegen::x86::{Alu, RAX, Rm, RmImm};
use Shape::{I8x16, I16x8, I32x4, I64x2};
use VectorKind::*;
use tare_ir::{Shape, VectorForm, VectorKind, VectorOp};

const PMULHRSW: Packed = 0x380b;
const PMULUDQ: Packed = 0xf4;
const PUNPCKLBW: Packed = 0x60;
const PUNPCKHBW: Packed = 0x68;

impl Baseline<'_> {
    pub(super) fn int_lanes(&mut self, op: VectorOp) {
        let (kind, shape) = (op.kind(), op.shape());
        match (kind, packed(kind, shape)) {
            (Ne | LtS | LeS | GeS | LtU | LeU | GtU | GeU, _) => {
                self.pop_vectors(if matches!(kind, LtS | GeS | LeU | GtU) {
                    &[1, 0]
                } else {
                    &[0, 1]
                });
                let is_unsigned = matches!(kind, LtU | LeU | GtU | GeU);
                if is_unsigned {
                    self.lanewise(MinU, shape, 0, 1);
                }
                self.lanewise(if is_unsigned || kind == Ne { Eq } else { GtS }, shape, 0, 1);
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
                self.lanewise(Sub, shape, 0, 1);
            }
            (BitSelect, _) => {
                self.pop_vectors(&[0, 1, 2]);
                self.select_bits(1, 2);
            }
            (Swizzle, _) => {
                self.pop_vectors(&[0, 2]);
                self.pick_bytes(0);
            }
            (Shuffle, _) => {
                self.pop_vectors(&[0, 1, 2]);
                self.pick_bytes(0);
                // Flipping this bit swaps the indices of the two inputs.
                self.fill(I8x16, 3, 16);
                self.packed(PXOR, 2, xmm(3));
                self.pick_bytes(1);
                self.packed(POR, 0, xmm(1));
            }
            (Mul, None) => self.multiply_longs(),
            (Abs, None) => {
                self.pop_vectors(&[0]);
                self.invert_negative_lanes();
                self.lanewise(Sub, shape, 0, 2);
            }
            (Popcnt, _) => self.count_ones(),
            (AddPairsS, _) => self.add_pairs(ShrS, shape),
            (AddPairsU, _) => self.add_pairs(ShrU, shape),
            (Q15Mul, _) => {
                self.pop_vectors(&[0, 1]);
                self.packed(PMULHRSW, 0, xmm(1));
                // Only the square of the least number gives this, and it must saturate instead.
                self.fill(shape, 1, 0x8000);
                self.lanewise(Eq, shape, 1, 0);
                self.packed(PXOR, 0, xmm(1));
            }
            (_, None) => unreachable!("{kind:?} is no operation on {shape:?}"),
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
    }

    pub(super) fn shift_lanes(&mut self, kind: VectorKind, shape: Shape) {
        let count = self.pop();
        self.asm.load(RAX, count);
        self.asm.alu(false, Alu::And, Rm::Reg(RAX), RmImm::Bits((shape.lane_bits() - 1).into()));
        self.asm.load_xmm(1, RAX.into());
        self.pop_vectors(&[0]);
        match (kind, shape) {
            // Each byte is doubled into a lane of 16 bits, whose high byte then gets the result. A left shift
            // would move bits of the low byte into it, so there the low byte's result is moved up.
            (_, I8x16) => {
                self.copy_vector(2, 0);
                for (unpack, half) in [(PUNPCKLBW, 0), (PUNPCKHBW, 2)] {
                    self.packed(unpack, half, xmm(half));
                    self.lanewise(kind, I16x8, half, 1);
                    if kind == Shl {
                        self.shift_by(Shl, I16x8, half, 8);
                    }
                    self.shift_by(ShrU, I16x8, half, 8);
                }
                self.lanewise(NarrowU, I8x16, 0, 2);
            }
            // A negative lane is inverted before and after, so that the zeros that come in become ones.
            (ShrS, I64x2) => {
                self.invert_negative_lanes();
                self.lanewise(ShrU, shape, 0, 1);
                self.packed(PXOR, 0, xmm(2));
            }
            _ => self.lanewise(kind, shape, 0, 1),
        }
    }

    /// Leaves the mask of those lanes, which have 64 bits, in the third register.
    fn invert_negative_lanes(&mut self) {
        self.packed(PXOR, 2, xmm(2));
        self.lanewise(GtS, I64x2, 2, 0);
        self.packed(PXOR, 0, xmm(2));
    }

    /// Long multiplication with digits of 32 bits. The product of the high digits overflows wholly.
    fn multiply_longs(&mut self) {
        self.pop_vectors(&[0, 1]);
        for (product, high, low) in [(2, 0, 1), (3, 1, 0)] {
            self.copy_vector(product, high);
            self.shift_by(ShrU, I64x2, product, 32);
            self.packed(PMULUDQ, product, xmm(low));
        }
        self.lanewise(Add, I64x2, 2, 3);
        self.shift_by(Shl, I64x2, 2, 32);
        self.packed(PMULUDQ, 0, xmm(1));
        self.lanewise(Add, I64x2, 0, 2);
    }

    /// Adds up neighbouring bits, then pairs, then nibbles.
    fn count_ones(&mut self) {
        self.pop_vectors(&[0]);
        for (width, mask) in [(1, 0x55), (2, 0x33), (4, 0x0f)] {
            self.copy_vector(1, 0);
            self.shift_by(ShrU, I16x8, 1, width);
            self.fill(I8x16, 2, mask);
            self.packed(PAND, 0, xmm(2));
            self.packed(PAND, 1, xmm(2));
            self.lanewise(Add, I8x16, 0, 1);
        }
    }

    /// Adds the two halves of each lane, which the shift `extend` widens.
    fn add_pairs(&mut self, extend: VectorKind, shape: Shape) {
        self.pop_vectors(&[0]);
        self.split_lanes(extend, shape);
        self.lanewise(Add, shape, 0, 1);
    }

    /// Replaces a register's bytes by those that the third register indexes, or by 0 for an index over 15.
    fn pick_bytes(&mut self, of: u8) {
        // This sets the top bit of such an index, for which pshufb gives 0.
        self.fill(I8x16, 3, 0x70);
        self.lanewise(AddSatU, I8x16, 3, 2);
        self.packed(PSHUFB, of, xmm(3));
    }

    fn invert(&mut self) {
        self.lanewise(Eq, I32x4, 1, 1);
        self.packed(PXOR, 0, xmm(1));
    }
}
