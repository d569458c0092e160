//! A minimal x86-64 assembler: labels, and the instructions that are written in many places.

use super::{R11, RAX, RBP, RDX, RSP, Reg, Rm, SPARE_XMM};
use tare_ir::{Cond, Type};

/// Shifts, by their numbers in the encoding.
pub const ROL: u8 = 0;
pub const ROR: u8 = 1;
pub const SHL: u8 = 4;
pub const SHR: u8 = 5;
pub const SAR: u8 = 7;

/// Where a value can be read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RmImm {
    Bits(u64),
    In(Rm),
}

/// A condition code, by its number in the encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Test(pub u8);

impl Test {
    pub const NO_OVERFLOW: Test = Test(1);
    pub const BELOW: Test = Test(2);
    pub const NOT_BELOW: Test = Test(3);
    pub const EQUAL: Test = Test(4);
    pub const NOT_EQUAL: Test = Test(5);
    pub const NOT_ABOVE: Test = Test(6);
    pub const ABOVE: Test = Test(7);
    pub const NEGATIVE: Test = Test(8);
    /// After a comparison of floats, one of them was NaN.
    pub const PARITY: Test = Test(10);

    /// The one that holds after a comparison of integers if `cond` does.
    #[inline]
    pub fn of(cond: Cond) -> Test {
        Test(match cond {
            Cond::LtU => 0x2,
            Cond::GeU => 0x3,
            Cond::Eq => 0x4,
            Cond::Ne => 0x5,
            Cond::LeU => 0x6,
            Cond::GtU => 0x7,
            Cond::LtS => 0xc,
            Cond::GeS => 0xd,
            Cond::LeS => 0xe,
            Cond::GtS => 0xf,
        })
    }

    /// The ending that it gives a mnemonic.
    pub fn name(self) -> &'static str {
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"]
            [usize::from(self.0)]
    }

    pub fn negated(self) -> Test {
        Test(self.0 ^ 1)
    }
}

/// The operations that share one pattern of opcodes, by their number in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<u32>,
    /// The fixups: the offset of a 32-bit field, its label, and the offset that the field is
    /// relative to.
    distances: Vec<(u32, Label, u32)>,
    /// Whether it was given an operand that no instruction can hold.
    has_refused: bool,
}

impl Assembler {
    pub fn with_capacity(bytes: usize) -> Assembler {
        Assembler { bytes: Vec::with_capacity(bytes), ..Assembler::default() }
    }

    pub fn here(&self) -> u32 {
        self.bytes.len() as u32
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub(super) fn truncate(&mut self, end: u32) {
        self.bytes.truncate(end as usize);
    }

    #[inline]
    pub(super) fn refuse_if(&mut self, cannot_encode: bool) {
        self.has_refused |= cannot_encode;
    }

    /// Copies 64 bits, through `rax` if need be. The flags stay.
    #[inline]
    pub fn copy(&mut self, to: Rm, from: RmImm) {
        match (to, from) {
            _ if from == RmImm::In(to) => {}
            (Rm::Reg(to), RmImm::In(from)) => self.op(true, &[0x8b], to.0, from),
            (_, RmImm::In(Rm::Reg(from))) => self.op(true, &[0x89], from.0, to),
            (Rm::Reg(to), RmImm::Bits(bits)) => {
                let is_wide = u32::try_from(bits).is_err();
                if is_wide || to.0 > 7 {
                    self.byte(0x40 | u8::from(is_wide) << 3 | to.0 >> 3);
                }
                self.byte(0xb8 | to.0 & 7);
                self.raw(&(bits as u32).to_le_bytes());
                if is_wide {
                    self.raw(&((bits >> 32) as u32).to_le_bytes());
                }
            }
            (_, RmImm::Bits(bits)) if i32::try_from(bits as i64).is_ok() => {
                self.op(true, &[0xc7], 0, to);
                self.raw(&(bits as u32).to_le_bytes());
            }
            _ => self.copy_through_rax(to, from),
        }
    }

    /// Copies a value of any type. A vector lies in memory, and goes through the last vector register.
    #[inline]
    pub fn copy_as(&mut self, ty: Type, to: Rm, from: RmImm) {
        match from {
            RmImm::In(from) if ty == Type::V128 => {
                self.load_vector(SPARE_XMM, from);
                self.store_vector(to, SPARE_XMM);
            }
            _ => self.copy(to, from),
        }
    }

    pub fn load_vector(&mut self, xmm: u8, from: Rm) {
        self.op(false, &[0x0f, 0x10], xmm, from);
    }

    pub fn store_vector(&mut self, to: Rm, xmm: u8) {
        self.op(false, &[0x0f, 0x11], xmm, to);
    }

    pub fn load_address(&mut self, to: Reg, of: Rm) {
        self.op(true, &[0x8d], to.0, of);
    }

    /// Writes the low bytes of a register.
    #[inline]
    pub fn store(&mut self, bytes: u32, to: Rm, value: Reg) {
        let opcode: &[u8] = match bytes {
            1 => &[0x88],
            2 => &[0x66, 0x89],
            _ => &[0x89],
        };
        self.has_refused |= !matches!(bytes, 1 | 2 | 4 | 8);
        self.op(bytes == 8, opcode, value.0, to);
    }

    fn copy_through_rax(&mut self, to: Rm, from: RmImm) {
        self.load(RAX, from);
        self.copy(to, RAX.into());
    }

    #[inline]
    pub fn load(&mut self, to: Reg, from: RmImm) {
        self.copy(Rm::Reg(to), from);
    }

    /// The register that holds `value`, which is `scratch` if it was in none.
    #[inline]
    pub fn in_register(&mut self, value: RmImm, scratch: Reg) -> Reg {
        if let RmImm::In(Rm::Reg(reg)) = value {
            return reg;
        }
        self.load(scratch, value);
        scratch
    }

    /// The place that holds `value`, which is `scratch` for a constant.
    #[inline]
    pub fn in_place(&mut self, value: RmImm, scratch: Reg) -> Rm {
        match value {
            RmImm::In(rm) => rm,
            RmImm::Bits(_) => Rm::Reg(self.in_register(value, scratch)),
        }
    }

    /// `left op= right`, through `rax` if need be.
    #[inline]
    pub fn alu(&mut self, is_wide: bool, op: Alu, left: Rm, right: RmImm) {
        match (left, right) {
            (_, RmImm::Bits(bits)) if !is_wide || i32::try_from(bits as i64).is_ok() => {
                if let Ok(small) = i8::try_from(bits as i32) {
                    self.op(is_wide, &[0x83], op as u8, left);
                    self.bytes.push(small as u8);
                } else {
                    self.op(is_wide, &[0x81], op as u8, left);
                    self.raw(&(bits as u32).to_le_bytes());
                }
            }
            (Rm::Reg(left), RmImm::In(right)) => {
                self.op(is_wide, &[(op as u8) << 3 | 3], left.0, right)
            }
            _ => {
                let right = self.in_register(right, RAX);
                self.op(is_wide, &[(op as u8) << 3 | 1], right.0, left);
            }
        }
    }

    pub fn increment(&mut self, counter: Rm) {
        self.op(true, &[0xff], 0, counter);
    }

    /// Moves 64 bits into a vector register, through `rax` if need be.
    pub fn load_xmm(&mut self, xmm: u8, from: RmImm) {
        let from = self.in_place(from, RAX);
        self.op(true, &[0x66, 0x0f, 0x6e], xmm, from);
    }

    /// Moves a float out of a vector register, zero-extended.
    pub fn unload_xmm(&mut self, is_wide: bool, to: Reg, xmm: u8) {
        self.op(is_wide, &[0x66, 0x0f, 0x7e], xmm, Rm::Reg(to));
    }

    /// The memory at an address, through `r11` if it lies high.
    pub fn at(&mut self, address: usize) -> Rm {
        i32::try_from(address).map(Rm::Absolute).unwrap_or_else(|_| {
            self.load(R11, RmImm::Bits(address as u64));
            Rm::At(R11, 0)
        })
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(u32::MAX);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.here();
    }

    pub fn offset_of(&self, label: Label) -> u32 {
        self.labels[label.0 as usize]
    }

    pub fn shift(&mut self, is_wide: bool, kind: u8, value: Reg, count: u32) {
        self.op(is_wide, &[0xc1], kind, Rm::Reg(value));
        self.bytes.push(count as u8);
    }

    pub fn jump(&mut self, label: Label) {
        self.bytes.push(0xe9);
        self.distance(label, self.here() + 4);
    }

    pub fn jump_if(&mut self, test: Test, label: Label) {
        self.raw(&[0x0f, 0x80 | test.0]);
        self.distance(label, self.here() + 4);
    }

    /// Jumps to the case whose index is in `rdx`. Only that and `r11` change.
    pub fn jump_to_case(&mut self, cases: impl Iterator<Item = Label>) {
        let table = self.label();
        // lea r11, [table]
        self.raw(&[0x4c, 0x8d, 0x1d]);
        self.distance(table, self.here() + 4);
        self.op(true, &[0x63], RDX.0, Rm::indexed(R11, RDX, 2));
        self.alu(true, Alu::Add, Rm::Reg(RDX), R11.into());
        self.op(false, &[0xff], 4, Rm::Reg(RDX));
        self.bind(table);
        let start = self.here();
        cases.for_each(|case| self.distance(case, start));
    }

    /// Leaves the frame and returns, popping this many bytes of arguments.
    pub fn leave(&mut self, popped: u32) {
        self.has_refused |= popped > u16::MAX.into();
        match popped.to_le_bytes() {
            [0, 0, ..] => self.raw(&[0xc9, 0xc3]),
            [low, high, ..] => self.raw(&[0xc9, 0xc2, low, high]),
        }
    }

    /// Leaves the frame for a tail call. The callee's `bytes` of arguments move from the top of the
    /// stack up to where the function's `own` ended. It changes `rax`, `r10` and the spare vector register.
    pub fn leave_for_tail_call(&mut self, own: u32, bytes: u32) {
        let first = 16 + own as i32 - bytes as i32;
        let (outer_frame, return_address) = (Reg(10), RAX);
        self.load(outer_frame, RmImm::In(Rm::At(RBP, 0)));
        self.load(return_address, RmImm::In(Rm::At(RBP, 8)));
        for offset in (0..bytes as i32).step_by(16).rev() {
            self.copy_as(Type::V128, Rm::At(RBP, first + offset), RmImm::In(Rm::At(RSP, offset)));
        }
        self.copy(Rm::At(RBP, first - 8), return_address.into());
        self.load_address(RSP, Rm::At(RBP, first - 8));
        self.load(RBP, outer_frame.into());
    }

    pub fn call(&mut self, code: Rm) {
        self.op(false, &[0xff], 2, code);
    }

    fn distance(&mut self, label: Label, from: u32) {
        self.distances.push((self.here(), label, from));
        self.raw(&[0; 4]);
    }

    /// Overwrites the four bytes that end at `end`.
    pub fn patch(&mut self, end: u32, value: u32) {
        self.bytes[end as usize - 4..end as usize].copy_from_slice(&value.to_le_bytes());
    }

    /// Makes the short jump that ends at `end` lead here.
    pub fn patch_short(&mut self, end: u32) {
        self.has_refused |= i8::try_from(self.here() - end).is_err();
        self.bytes[end as usize - 1] = (self.here() - end) as u8;
    }

    /// `None` if an operand could not be encoded, or a label that is jumped to was never bound.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        for (at, label, from) in std::mem::take(&mut self.distances) {
            self.has_refused |= self.offset_of(label) == u32::MAX;
            self.patch(at + 4, self.offset_of(label).wrapping_sub(from));
        }
        (!self.has_refused).then_some(self.bytes)
    }
}

impl From<Reg> for RmImm {
    fn from(reg: Reg) -> RmImm {
        RmImm::In(Rm::Reg(reg))
    }
}

#[test]
fn an_operand_that_has_no_encoding_is_refused() {
    use super::RCX;
    let assemble = |write: &dyn Fn(&mut Assembler)| {
        let mut asm = Assembler::default();
        write(&mut asm);
        asm.finish()
    };
    let lea = |address| assemble(&|asm| asm.load_address(RAX, address));
    assert_eq!(lea(Rm::indexed(RDX, RCX, 3)), Some(vec![0x48, 0x8d, 0x04, 0xca]));
    for address in [Rm::indexed(RDX, RCX, 4), Rm::indexed(RDX, RSP, 0), Rm::At(Reg(16), 0)] {
        assert_eq!(lea(address), None, "{address:?}");
    }
    assert_eq!(assemble(&|asm| asm.store(16, Rm::At(RAX, 0), RCX)), None);
    assert_eq!(assemble(&|asm| asm.leave(1 << 16)), None);
    let unbound = |asm: &mut Assembler| {
        let label = asm.label();
        asm.jump(label)
    };
    assert_eq!(assemble(&unbound), None);
}
