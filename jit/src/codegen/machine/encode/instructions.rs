//! The bytes of each operation.

use super::{Fields, Note, Writer};
use crate::codegen::machine::function::{Area, Block, Inst};
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::{Alu, RDX, Reg, Rm, RmImm, SHL, SHR, SPARE_XMM, Test, Vex};
use tare_ir::{Access, FloatOp};

pub(super) const MOVE_VECTOR: Vex = vex(0, 1, 0x10);
pub(super) const STORE_VECTOR: Vex = vex(0, 1, 0x11);
pub(super) const MOVE_ALIGNED: Vex = vex(0, 1, 0x28);
pub(super) const XOR_VECTORS: Vex = vex(0, 1, 0x57);

const fn vex(prefix: u8, map: u8, opcode: u8) -> Vex {
    Vex { prefix, map, opcode }
}

/// An operation on one float.
pub(super) const fn scalar(is_double: bool, opcode: u8) -> Vex {
    vex(if is_double { 0xf2 } else { 0xf3 }, 1, opcode)
}

impl Writer<'_> {
    /// This has no `_` arm, so that a new operation does not compile until it has an encoding.
    pub(super) fn instruction(&mut self, inst: &Inst) {
        let fields @ Fields { reg, extra, rm, .. } = self.fields(inst);
        let (is_wide, immediate, is_short) =
            (inst.is_wide, inst.immediate, i8::try_from(inst.immediate).is_ok());
        if let Some(trap) =
            inst.trap.filter(|_| !matches!(inst.op, Opcode::Check(_) | Opcode::Remainder))
        {
            self.note(Note::Trap(trap));
        }
        if inst.memory.is_some_and(|memory| memory.area == Area::Segment) {
            // gs, and an address of 32 bits
            self.asm.raw(&[0x65, 0x67]);
        }
        // The opcode, what stands in the ModRM byte's register, and the bytes of the immediate.
        let (opcode, reg, bytes): (&[u8], u8, usize) = match inst.op {
            Opcode::Alu(op) => (&[(op as u8) << 3 | 3], reg, 0),
            Opcode::AluTo(op) => (&[(op as u8) << 3 | 1], reg, 0),
            Opcode::AluImm(op) if is_short => (&[0x83], op as u8, 1),
            Opcode::AluImm(op) => (&[0x81], op as u8, 4),
            Opcode::CompareByte => (&[0x80], Alu::Compare as u8, 1),
            Opcode::CompareNarrow(Access::U8) => {
                return self.byte_op(false, &[0x38], reg, rm, Rm::Reg(Reg(reg)));
            }
            Opcode::CompareNarrow(_) => (&[0x66, 0x39], reg, 0),
            Opcode::Test => (&[0x85], reg, 0),
            Opcode::TestImm => (&[0xf7], 0, 4),
            Opcode::Mul => (&[0x0f, 0xaf], reg, 0),
            Opcode::MulImm if is_short => (&[0x6b], reg, 1),
            Opcode::MulImm => (&[0x69], reg, 4),
            Opcode::Not => (&[0xf7], 2, 0),
            Opcode::Neg => (&[0xf7], 3, 0),
            Opcode::MulWide { is_signed } => (&[0xf7], 4 + u8::from(is_signed), 0),
            Opcode::Divide { is_signed } => (&[0xf7], 6 + u8::from(is_signed), 0),
            Opcode::ShiftImm(kind) => (&[0xc1], kind, 1),
            Opcode::Rotate(kind) => (&[0xd3], kind, 0),
            Opcode::Lzcnt => (&[0xf3, 0x0f, 0xbd], reg, 0),
            Opcode::Tzcnt => (&[0xf3, 0x0f, 0xbc], reg, 0),
            Opcode::Popcnt => (&[0xf3, 0x0f, 0xb8], reg, 0),
            Opcode::Load(Access::U8) => return self.byte_op(is_wide, &[0x0f, 0xb6], reg, rm, rm),
            Opcode::Load(Access::S8) => return self.byte_op(is_wide, &[0x0f, 0xbe], reg, rm, rm),
            Opcode::Load(Access::U16) => (&[0x0f, 0xb7], reg, 0),
            Opcode::Load(Access::S16) => (&[0x0f, 0xbf], reg, 0),
            Opcode::Load(Access::S32) => (&[0x63], reg, 0),
            Opcode::Load(Access::Whole | Access::U32) => (&[0x8b], reg, 0),
            Opcode::Store(Access::U8) => {
                return self.byte_op(false, &[0x88], reg, rm, Rm::Reg(Reg(reg)));
            }
            Opcode::Store(Access::U16) => (&[0x66, 0x89], reg, 0),
            Opcode::Store(_) => (&[0x89], reg, 0),
            Opcode::StoreImm(Access::U8) => (&[0xc6], 0, 1),
            Opcode::StoreImm(Access::U16) => (&[0x66, 0xc7], 0, 2),
            Opcode::StoreImm(_) => (&[0xc7], 0, 4),
            Opcode::Lea => (&[0x8d], reg, 0),
            Opcode::MoveIf(test) => (&[0x0f, 0x40 | test.0], reg, 0),
            Opcode::JumpThroughTable => (&[0xff], 4, 0),
            Opcode::Set(test) => {
                let Rm::Reg(result) = rm else { unreachable!("a result is in a register") };
                self.byte_op(false, &[0x0f, 0x90 | test.0], 0, rm, rm);
                return self.byte_op(false, &[0x0f, 0xb6], result.0, rm, rm);
            }
            Opcode::Shift(kind) => {
                let prefix = match kind {
                    SHL => 0x66,
                    SHR => 0xf2,
                    _ => 0xf3,
                };
                return self.asm.vex(is_wide, vex(prefix, 2, 0xf7), reg, extra, rm);
            }
            Opcode::RotateImm => {
                self.asm.vex(is_wide, vex(0xf2, 3, 0xf0), reg, 0, rm);
                return self.asm.byte(immediate as u8);
            }
            Opcode::SpreadSign => {
                return self.asm.raw(if is_wide { &[0x48, 0x99] } else { &[0x99] });
            }
            Opcode::Remainder => return self.remainder(inst, rm),
            Opcode::Check(test) => {
                self.asm.raw(&[0x0f, 0x80 | test.0, 0, 0, 0, 0]);
                return self.note(Note::Check(inst.trap.expect("a check has its trap"), inst.pos));
            }
            Opcode::Table => {
                self.asm.load_address(Reg(reg), Rm::Relative);
                return self.note(Note::Table(Block::from_u32(immediate as u32)));
            }
            Opcode::Entry => return self.prologue(),
            Opcode::TailCall => return self.tail_call(inst),
            Opcode::Return => return self.leave(),
            // ud2
            Opcode::Trap => return self.asm.raw(&[0x0f, 0x0b]),
            Opcode::Caught | Opcode::Nop => return,
            Opcode::Move | Opcode::Call => unreachable!("its block writes it"),
            Opcode::Float(op) => return self.float(op, is_wide, fields),
            Opcode::FloatBits(op) => {
                let opcode = match op {
                    Alu::And => 0x54,
                    Alu::Or => 0x56,
                    _ => 0x57,
                };
                return self.vector_op(
                    false,
                    vex(if is_wide { 0x66 } else { 0 }, 1, opcode),
                    fields,
                    16,
                    None,
                );
            }
            Opcode::FloatCompare => {
                let compare = vex(if is_wide { 0x66 } else { 0 }, 1, 0x2e);
                return self.vector_op(false, compare, fields, size(is_wide), None);
            }
            Opcode::FloatMask => {
                return self.vector_op(
                    false,
                    scalar(is_wide, 0xc2),
                    fields,
                    size(is_wide),
                    Some(immediate as u8),
                );
            }
            Opcode::FloatMoveIf(test) => {
                return self.skip(test.negated(), |this| {
                    this.vector_op(false, MOVE_VECTOR, fields, 16, None)
                });
            }
            Opcode::FloatResize => {
                return self.vector_op(
                    false,
                    scalar(is_wide, 0x5a),
                    unary(fields),
                    size(is_wide),
                    None,
                );
            }
            Opcode::FloatFromInt { is_double } => {
                return self.asm.vex(is_wide, scalar(is_double, 0x2a), reg, SPARE_XMM, rm);
            }
            Opcode::FloatToInt { is_double } => {
                return self.vector_op(
                    is_wide,
                    scalar(is_double, 0x2c),
                    fields,
                    size(is_double),
                    None,
                );
            }
            Opcode::ToVector => return self.asm.vex(is_wide, vex(0x66, 1, 0x6e), reg, 0, rm),
            Opcode::FromVector => return self.asm.vex(is_wide, vex(0x66, 1, 0x7e), reg, 0, rm),
            Opcode::FloatLoad => return self.asm.vex(false, scalar(is_wide, 0x10), reg, 0, rm),
            Opcode::FloatStore => return self.asm.vex(false, scalar(is_wide, 0x11), reg, 0, rm),
            Opcode::VectorLoad => return self.vector_op(false, MOVE_VECTOR, fields, 16, None),
            Opcode::VectorStore => return self.asm.vex(false, STORE_VECTOR, reg, 0, rm),
            Opcode::VectorZero => {
                return self.asm.vex(false, XOR_VECTORS, reg, reg, Rm::Reg(Reg(reg)));
            }
            Opcode::RepeatByte => return self.asm.vex(false, vex(0x66, 2, 0x78), reg, 0, rm),
        };
        self.asm.short_op(is_wide, opcode, reg, rm);
        match bytes {
            0 => {}
            1 => self.asm.byte(immediate as u8),
            _ => self.asm.raw(&immediate.to_le_bytes()[..bytes]),
        }
    }

    /// An instruction that names the low byte of `byte`. From `rsp` on, that takes a REX prefix.
    fn byte_op(&mut self, is_wide: bool, opcode: &[u8], reg: u8, rm: Rm, byte: Rm) {
        match byte {
            Rm::Reg(Reg(4..)) => self.asm.op(is_wide, opcode, reg, rm),
            _ => self.asm.short_op(is_wide, opcode, reg, rm),
        }
    }

    fn remainder(&mut self, inst: &Inst, divisor: Rm) {
        self.asm.alu(inst.is_wide, Alu::Compare, divisor, RmImm::Bits(u64::MAX));
        let mut after_jump = 0;
        self.skip(Test::NOT_EQUAL, |this| {
            this.asm.load(RDX, RmImm::Bits(0));
            this.asm.raw(&[0xeb, 0]);
            after_jump = this.asm.here();
        });
        self.note(Note::Trap(inst.trap.expect("a division can trap")));
        self.asm.short_op(inst.is_wide, &[0xf7], 7, divisor);
        self.asm.patch_short(after_jump);
    }

    fn float(&mut self, op: FloatOp, is_double: bool, fields: Fields) {
        let round = |mode| (vex(0x66, 3, 0x0a + u8::from(is_double)), Some(mode));
        let (opcode, immediate) = match op {
            FloatOp::Sqrt => (scalar(is_double, 0x51), None),
            FloatOp::Add => (scalar(is_double, 0x58), None),
            FloatOp::Mul => (scalar(is_double, 0x59), None),
            FloatOp::Sub => (scalar(is_double, 0x5c), None),
            FloatOp::Min => (scalar(is_double, 0x5d), None),
            FloatOp::Div => (scalar(is_double, 0x5e), None),
            FloatOp::Max => (scalar(is_double, 0x5f), None),
            FloatOp::Nearest => round(0),
            FloatOp::Floor => round(1),
            FloatOp::Ceil => round(2),
            FloatOp::Trunc => round(3),
            FloatOp::Neg | FloatOp::Abs | FloatOp::CopySign => unreachable!("masks do it"),
        };
        let fields = if op.is_unary() { unary(fields) } else { fields };
        self.vector_op(false, opcode, fields, size(is_double), immediate);
    }

    /// An instruction that may read so many bytes from the pool.
    fn vector_op(
        &mut self,
        is_wide: bool,
        opcode: Vex,
        fields: Fields,
        bytes: usize,
        immediate: Option<u8>,
    ) {
        self.asm.vex(is_wide, opcode, fields.reg, fields.extra, fields.rm);
        fields.pooled.inspect(|&bits| self.refer_to(bits, bytes, immediate.is_some().into()));
        immediate.inspect(|&immediate| self.asm.byte(immediate));
    }
}

/// A unary operation copies its result's upper lanes from some register. It does not have to wait for
/// the spare one, which is hardly ever written.
fn unary(fields: Fields) -> Fields {
    Fields { extra: SPARE_XMM, ..fields }
}

fn size(is_double: bool) -> usize {
    if is_double { 8 } else { 4 }
}
