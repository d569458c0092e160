//! Vectors of floats, and their conversions. An operation leaves its result in the first register.

use super::sse::{PAND, POR, PXOR, xmm};
use crate::codegen::baseline::Baseline;
use Shape::{F32x4, F64x2, I32x4, I64x2};
use VectorKind::*;
use tare_ir::{Shape, VectorKind};

const ADD: u8 = 0x58;
const MUL: u8 = 0x59;
const SUB: u8 = 0x5c;
/// These two give their second operand if either is a NaN, or if both are zeros.
const MIN: u8 = 0x5d;
const MAX: u8 = 0x5f;
const CVTDQ2PS: u8 = 0x5b;
const CVTDQ2PD: [u8; 3] = [0xf3, 0x0f, 0xe6];
/// These two give the least `i32` for a float that is out of range.
const CVTTPS2DQ: [u8; 3] = [0xf3, 0x0f, 0x5b];
const CVTTPD2DQ: [u8; 3] = [0x66, 0x0f, 0xe6];
const MOVQ: [u8; 3] = [0xf3, 0x0f, 0x7e];

/// The least single float that is too large for an `i32`.
const PAST_I32: u64 = ((1u32 << 31) as f32).to_bits() as u64;
/// The sum of this double and a `u32` has that integer as its low word.
const BIAS: u64 = ((1u64 << 52) as f64).to_bits();

/// The conditions of `cmpps`, in the order of their encodings.
#[derive(Clone, Copy)]
enum Predicate {
    Equal,
    Less,
    AtMost,
    Unordered,
    Unequal,
}

impl Baseline<'_> {
    pub(super) fn float_lanes(&mut self, kind: VectorKind, shape: Shape) {
        match kind {
            Gt | Ge | PMin | PMax => self.pop_vectors(&[1, 0]),
            Eq | Ne | Lt | Le | Add | Sub | Mul | Div | Min | Max => self.pop_vectors(&[0, 1]),
            _ => self.pop_vectors(&[0]),
        }
        match kind {
            Eq => self.compare_lanes(Predicate::Equal, shape, 0, 1),
            Ne => self.compare_lanes(Predicate::Unequal, shape, 0, 1),
            Lt | Gt => self.compare_lanes(Predicate::Less, shape, 0, 1),
            Le | Ge => self.compare_lanes(Predicate::AtMost, shape, 0, 1),
            Add => self.floating(ADD, shape, 0, 1),
            Sub => self.floating(SUB, shape, 0, 1),
            Mul => self.floating(MUL, shape, 0, 1),
            Div => self.floating(0x5e, shape, 0, 1),
            PMin => self.floating(MIN, shape, 0, 1),
            PMax => self.floating(MAX, shape, 0, 1),
            Min | Max => self.extreme_lanes(kind, shape),
            Sqrt => self.floating(0x51, shape, 0, 0),
            Nearest | Floor | Ceil | Trunc => self.round_lanes(kind, shape),
            Neg | Abs => {
                let sign = 1 << (shape.lane_bits() - 1);
                self.fill(shape, 1, if kind == Neg { sign } else { sign - 1 });
                self.packed(if kind == Neg { PXOR } else { PAND }, 0, xmm(1));
            }
            Promote => self.floating(0x5a, F32x4, 0, 0),
            Demote => self.floating(0x5a, F64x2, 0, 0),
            ConvertS => self.floating(CVTDQ2PS, F32x4, 0, 0),
            ConvertU => self.convert_unsigned(),
            ConvertLowS => self.asm.short_op(false, &CVTDQ2PD, 0, xmm(0)),
            ConvertLowU => {
                self.lanewise(ExtendLowU, I64x2, 0, 0);
                self.fill(F64x2, 1, BIAS);
                self.packed(POR, 0, xmm(1));
                self.floating(SUB, F64x2, 0, 1);
            }
            _ => unreachable!("{kind:?} is no operation on {shape:?}"),
        }
    }

    pub(super) fn truncate_singles(&mut self, is_signed: bool) {
        self.pop_vectors(&[0]);
        if is_signed {
            self.clear_nans(F32x4);
            return self.truncate_to_i32();
        }
        // A lane that is too large for an `i32` converts to just its top bit. The excess is converted apart.
        self.packed(PXOR, 1, xmm(1));
        self.floating(MAX, F32x4, 0, 1);
        self.asm.short_op(false, &CVTTPS2DQ, 2, xmm(0));
        self.fill(F32x4, 3, PAST_I32);
        self.floating(SUB, F32x4, 0, 3);
        self.floating(MAX, F32x4, 0, 1);
        self.truncate_to_i32();
        self.lanewise(Add, I32x4, 0, 2);
    }

    pub(super) fn truncate_doubles(&mut self, is_signed: bool) {
        self.pop_vectors(&[0]);
        self.clear_nans(F64x2);
        self.fill(
            F64x2,
            1,
            if is_signed { f64::from(i32::MAX) } else { u32::MAX.into() }.to_bits(),
        );
        self.floating(MIN, F64x2, 0, 1);
        if is_signed {
            return self.asm.short_op(false, &CVTTPD2DQ, 0, xmm(0));
        }
        self.packed(PXOR, 1, xmm(1));
        self.floating(MAX, F64x2, 0, 1);
        self.round_lanes(Trunc, F64x2);
        self.fill(F64x2, 1, BIAS);
        self.floating(ADD, F64x2, 0, 1);
        // The two low words move together, and the rest is cleared.
        self.shuffle_words(0, 0b10_00);
        self.asm.short_op(false, &MOVQ, 0, xmm(0));
    }

    /// Converts single floats that are no NaNs. Inverting the least `i32` gives the greatest.
    fn truncate_to_i32(&mut self) {
        self.fill(F32x4, 1, PAST_I32);
        self.compare_lanes(Predicate::AtMost, F32x4, 1, 0);
        self.asm.short_op(false, &CVTTPS2DQ, 0, xmm(0));
        self.packed(PXOR, 0, xmm(1));
    }

    /// The two halves of a lane convert exactly, so only their sum is rounded.
    fn convert_unsigned(&mut self) {
        self.split_lanes(ShrU, I32x4);
        self.floating(CVTDQ2PS, F32x4, 0, 0);
        self.floating(CVTDQ2PS, F32x4, 1, 1);
        self.fill(F32x4, 2, 65536f32.to_bits().into());
        self.floating(MUL, F32x4, 1, 2);
        self.floating(ADD, F32x4, 0, 1);
    }

    /// Taking the operands in both orders gives both signs of a zero. With a NaN the result is their sum.
    fn extreme_lanes(&mut self, kind: VectorKind, shape: Shape) {
        let (opcode, merge) = if kind == Min { (MIN, POR) } else { (MAX, PAND) };
        for (result, first, second) in [(2, 0, 1), (3, 1, 0)] {
            self.copy_vector(result, first);
            self.floating(opcode, shape, result, second);
        }
        self.packed(merge, 2, xmm(3));
        self.copy_vector(3, 0);
        self.compare_lanes(Predicate::Unordered, shape, 3, 1);
        self.floating(ADD, shape, 0, 1);
        self.select_bits(2, 3);
    }

    fn clear_nans(&mut self, shape: Shape) {
        self.copy_vector(1, 0);
        self.compare_lanes(Predicate::Equal, shape, 1, 1);
        self.packed(PAND, 0, xmm(1));
    }

    fn round_lanes(&mut self, kind: VectorKind, shape: Shape) {
        let mode = [Nearest, Floor, Ceil, Trunc].iter().position(|&known| known == kind);
        self.packed(0x3a08 + u16::from(shape == F64x2), 0, xmm(0));
        self.asm.byte(mode.expect("it is a way to round") as u8);
    }

    fn compare_lanes(&mut self, predicate: Predicate, shape: Shape, to: u8, from: u8) {
        self.floating(0xc2, shape, to, from);
        self.asm.byte(predicate as u8);
    }
}
