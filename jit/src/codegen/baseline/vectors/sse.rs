//! The instructions that vector operations are made of.

use crate::codegen::baseline::Baseline;
use crate::codegen::x86::{Reg, Rm, RmImm};
use VectorKind::*;
use tare_ir::{Shape, VectorKind};

/// An opcode of the integer group, after `66 0f`. One that has a second escape byte has that as its high byte.
pub(super) type Packed = u16;

pub(super) const PAND: Packed = 0xdb;
pub(super) const POR: Packed = 0xeb;
pub(super) const PXOR: Packed = 0xef;
pub(super) const PSHUFB: Packed = 0x3800;
const PSHUFD: Packed = 0x70;
pub(super) const PTEST: Packed = 0x3817;
const PINSRD: Packed = 0x3a22;

/// The instruction for lanes of 8, 16, 32 or 64 bits, if there is one.
pub(super) fn packed(kind: VectorKind, shape: Shape) -> Option<Packed> {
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

pub(super) fn xmm(number: u8) -> Rm {
    Rm::Reg(Reg(number))
}

impl Baseline<'_> {
    /// An operation that [`packed`] has an instruction for.
    pub(super) fn lanewise(&mut self, kind: VectorKind, shape: Shape, to: u8, from: u8) {
        self.packed(packed(kind, shape).expect("it is in the table"), to, xmm(from));
    }

    /// A shift that [`packed`] has an instruction for, by a constant.
    pub(super) fn shift_by(&mut self, kind: VectorKind, shape: Shape, of: u8, count: u32) {
        let extension = match kind {
            ShrU => 2,
            ShrS => 4,
            _ => 6,
        };
        self.packed(0x6d + shape.lane_bits().ilog2() as Packed, extension, xmm(of));
        self.asm.byte(count as u8);
    }

    /// Leaves the low half of each lane of the first register there, and puts the high half in the second.
    /// The shift `extend` widens both.
    pub(super) fn split_lanes(&mut self, extend: VectorKind, shape: Shape) {
        self.copy_vector(1, 0);
        for (shift, of) in [(Shl, 0), (extend, 0), (extend, 1)] {
            self.shift_by(shift, shape, of, shape.lane_bits() / 2);
        }
    }

    /// An instruction that takes single floats, or doubles after a prefix.
    pub(super) fn floating(&mut self, opcode: u8, shape: Shape, to: u8, from: u8) {
        let bytes = &[0x66, 0x0f, opcode][usize::from(shape != Shape::F64x2)..];
        self.asm.short_op(false, bytes, to, xmm(from));
    }

    pub(super) fn copy_vector(&mut self, to: u8, from: u8) {
        self.asm.load_vector(to, xmm(from));
    }

    /// Sets each lane to `bits`, by way of `rax`.
    pub(super) fn fill(&mut self, shape: Shape, to: u8, bits: u64) {
        let ones = u64::MAX / (u64::MAX >> (64 - shape.lane_bits()));
        self.asm.load_xmm(to, RmImm::Bits(bits * ones));
        self.shuffle_words(to, 0x44);
    }

    /// Keeps the first register's bits where `mask` has ones, and takes those of `other` elsewhere.
    pub(super) fn select_bits(&mut self, other: u8, mask: u8) {
        for (opcode, from) in [(PXOR, other), (PAND, mask), (PXOR, other)] {
            self.packed(opcode, 0, xmm(from));
        }
    }

    pub(super) fn shuffle_words(&mut self, of: u8, order: u8) {
        self.packed(PSHUFD, of, xmm(of));
        self.asm.byte(order);
    }

    pub(super) fn packed(&mut self, opcode: Packed, to: u8, from: Rm) {
        self.packed_as(false, opcode, to, from);
    }

    pub(super) fn packed_as(&mut self, is_wide: bool, opcode: Packed, to: u8, from: Rm) {
        match opcode.to_be_bytes() {
            [0, last] => self.asm.short_op(is_wide, &[0x66, 0x0f, last], to, from),
            [escape, last] => self.asm.short_op(is_wide, &[0x66, 0x0f, escape, last], to, from),
        }
    }
}
