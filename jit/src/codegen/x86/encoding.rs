//! The parts of an instruction that name its operands: the REX or VEX prefix, and the ModRM byte
//! with what follows it.

use super::{Assembler, RBP, RSP, Reg};

/// A register or a place in memory. A vector register is given by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(Reg),
    Absolute(i32),
    At(Reg, i32),
    /// `base + (index << shift) + offset`.
    Indexed {
        base: Option<Reg>,
        index: Reg,
        shift: u8,
        offset: i32,
    },
    /// At a distance from the instruction's end, which is filled in later.
    Relative,
}

impl Rm {
    pub fn indexed(base: Reg, index: Reg, shift: u8) -> Rm {
        Rm::Indexed { base: Some(base), index, shift, offset: 0 }
    }

    /// The place so many bytes into a vector in the frame.
    pub fn plus(self, bytes: i32) -> Rm {
        let Rm::At(base, offset) = self else { unreachable!("a vector lies in the frame") };
        Rm::At(base, offset + bytes)
    }

    /// The numbers of its base and its index.
    #[inline]
    fn numbers(self) -> (u8, u8) {
        match self {
            Rm::Reg(base) | Rm::At(base, _) => (base.0, 0),
            Rm::Indexed { base, index, .. } => (base.map_or(0, |base| base.0), index.0),
            Rm::Absolute(_) | Rm::Relative => (0, 0),
        }
    }
}

/// An opcode in the VEX encoding, for 128 bits at most.
#[derive(Clone, Copy)]
pub struct Vex {
    /// The legacy prefix that it stands for: 0 for none, `0x66`, `0xf3` or `0xf2`.
    pub prefix: u8,
    /// The escape bytes that it stands for: 1 for `0f`, 2 for `0f 38` and 3 for `0f 3a`.
    pub map: u8,
    pub opcode: u8,
}

impl Assembler {
    /// An instruction with a register, or an opcode's extension, and a register or memory operand.
    /// It always has a REX prefix, so that the low byte of every register can be named.
    #[inline(always)]
    pub fn op(&mut self, is_wide: bool, opcode: &[u8], reg: u8, rm: Rm) {
        self.legacy(true, is_wide, opcode, reg, rm);
    }

    /// The same without an empty REX prefix, for an instruction that names no register's low byte.
    #[inline]
    pub fn short_op(&mut self, is_wide: bool, opcode: &[u8], reg: u8, rm: Rm) {
        self.legacy(false, is_wide, opcode, reg, rm);
    }

    #[inline(always)]
    fn legacy(&mut self, has_rex: bool, is_wide: bool, mut opcode: &[u8], reg: u8, rm: Rm) {
        let mut head = Packed::default();
        if let [prefix @ (0x66 | 0xf2 | 0xf3), rest @ ..] = opcode {
            head.byte(*prefix);
            opcode = rest;
        }
        let (base, index) = rm.numbers();
        self.refuse_if((reg | base | index) > 15);
        let rex = u8::from(is_wide) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        if has_rex || rex != 0 {
            head.byte(0x40 | rex);
        }
        opcode.iter().for_each(|&byte| head.byte(byte));
        self.with_operands(head, reg, rm);
    }

    /// An instruction with a third register, `extra`, which is 0 if it has none.
    pub fn vex(&mut self, is_wide: bool, vex: Vex, reg: u8, extra: u8, rm: Rm) {
        let (base, index) = rm.numbers();
        self.refuse_if((reg | base | index | extra) > 15);
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == vex.prefix);
        self.refuse_if(prefix.is_none());
        // The registers' high bits and the third register are stored inverted.
        let high = !(reg >> 3 << 7 | index >> 3 << 6 | base >> 3 << 5) & 0xe0;
        let last = (!extra & 15) << 3 | prefix.unwrap_or(0) as u8;
        let (bytes, len) = if high & 0x60 == 0x60 && vex.map == 1 && !is_wide {
            ([0xc5, high & 0x80 | last, vex.opcode, 0], 3)
        } else {
            ([0xc4, high | vex.map, u8::from(is_wide) << 7 | last, vex.opcode], 4)
        };
        self.with_operands(Packed { bits: u32::from_le_bytes(bytes).into(), len }, reg, rm);
    }

    /// Writes an instruction's prefixes and opcode, and then its operands.
    fn with_operands(&mut self, mut head: Packed, reg: u8, rm: Rm) {
        /// In place of a base, this says that a SIB byte follows; in place of an index, that there is none.
        const SIB: u8 = RSP.0;
        /// Without a displacement's size, this says that there are four bytes and no base.
        const NO_BASE: u8 = RBP.0;
        let reg = (reg & 7) << 3;
        let (base, scaled, offset) = match rm {
            Rm::Reg(other) => {
                head.byte(0xc0 | reg | other.0 & 7);
                return self.packed(head, 0, 0);
            }
            Rm::Relative => {
                head.byte(reg | NO_BASE);
                return self.packed(head, 0, 4);
            }
            Rm::Absolute(address) => (None, Some(SIB << 3), address),
            Rm::At(base, offset) => (Some(base), (base.0 & 7 == SIB).then_some(SIB << 3), offset),
            Rm::Indexed { base, index, shift, offset } => {
                self.refuse_if(shift > 3 || index == RSP);
                (base, Some(shift << 6 | (index.0 & 7) << 3), offset)
            }
        };
        let low = base.map_or(NO_BASE, |base| base.0 & 7);
        let (size, bytes) = match base {
            None => (0, 4),
            Some(_) if offset == 0 && low != NO_BASE => (0, 0),
            Some(_) if i8::try_from(offset).is_ok() => (0x40, 1),
            Some(_) => (0x80, 4),
        };
        if let Some(scaled) = scaled {
            head.byte(size | reg | SIB);
            head.byte(scaled | low);
        } else {
            head.byte(size | reg | low);
        }
        self.packed(head, offset, bytes);
    }

    /// Writes `head`, and so many of the low bytes of `offset`. Writing too much and taking some back
    /// spares a branch on each length.
    #[inline(always)]
    fn packed(&mut self, head: Packed, offset: i32, bytes: u32) {
        let end = self.here() + head.len + bytes;
        let bits = u128::from(head.bits) | u128::from(offset as u32) << (8 * head.len);
        self.raw(&bits.to_le_bytes());
        self.truncate(end);
    }
}

/// The first bytes of an instruction, up to eight, gathered in a register.
#[derive(Clone, Copy, Default)]
struct Packed {
    bits: u64,
    len: u32,
}

impl Packed {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.bits |= u64::from(byte) << (8 * self.len);
        self.len += 1;
    }
}

#[test]
fn every_address_decodes_as_it_was_meant() {
    use iced_x86::{Decoder, Mnemonic, Register};
    let named = |reg: Option<Reg>| reg.map_or(Register::None, |reg| Register::RAX + reg.0 as u32);
    let regs = || (0..16).map(|number| Some(Reg(number))).chain([None]);
    let pairs = regs().flat_map(|base| regs().map(move |index| (base, index)));
    for (base, index) in pairs.filter(|&(_, index)| index != Some(RSP)) {
        for (offset, shift) in [(0, 0), (127, 1), (-128, 2), (128, 3), (i32::MIN, 0)] {
            let rm = match (base, index) {
                (_, Some(index)) => Rm::Indexed { base, index, shift, offset },
                (Some(base), None) => Rm::At(base, offset),
                (None, None) => Rm::Absolute(offset),
            };
            let mut asm = Assembler::default();
            asm.short_op(false, &[0x8b], 3, rm);
            asm.vex(false, Vex { prefix: 0xf2, map: 1, opcode: 0x58 }, 9, 12, rm);
            let bytes = asm.finish().unwrap();
            let decoded: Vec<_> = Decoder::new(64, &bytes, 0).into_iter().collect();
            let [load, add] = decoded[..] else { panic!("{rm:?}: {decoded:?}") };
            assert_eq!((load.mnemonic(), load.op0_register()), (Mnemonic::Mov, Register::EBX));
            assert_eq!(
                (add.mnemonic(), add.op0_register(), add.op1_register()),
                (Mnemonic::Vaddsd, Register::XMM9, Register::XMM12)
            );
            for it in [load, add] {
                assert_eq!((it.memory_base(), it.memory_index()), (named(base), named(index)));
                assert_eq!(it.memory_displacement64() as i64, i64::from(offset), "{rm:?}");
                assert!(index.is_none() || it.memory_index_scale() == 1 << shift, "{rm:?}");
            }
        }
    }
}
