//! Registers, and sets of them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// A general register by its number in the encoding, or from 16 on a vector register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u8);

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R11: Reg = Reg(11);

/// The number of a scratch vector register, which neither calls nor the allocator use.
pub const SPARE_XMM: u8 = 15;

impl Reg {
    pub const COUNT: usize = 32;

    pub const fn xmm(number: u8) -> Reg {
        Reg(16 + number)
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.0 >= 16
    }

    /// Its number in the encoding.
    #[inline]
    pub fn number(self) -> u8 {
        self.0 & 15
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Reg::COUNT
    }

    /// The set that has only this register.
    #[inline]
    pub const fn set(self) -> Regs {
        Regs(1 << (self.0 % Reg::COUNT as u8))
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"].get(self.index()) {
            Some(name) => f.write_str(name),
            None if self.is_vector() => write!(f, "xmm{}", self.number()),
            None => write!(f, "r{}", self.0),
        }
    }
}

/// A set of registers. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Regs(pub u32);

impl Regs {
    pub const NONE: Regs = Regs(0);
    /// The general registers but the stack pointer and the frame pointer.
    pub const GENERAL: Regs = Regs(0xffcf);
    /// The vector registers but the spare one.
    pub const VECTOR: Regs = Regs(0x7fff << 16);
    pub const ALLOCATABLE: Regs = Regs(Regs::GENERAL.0 | Regs::VECTOR.0);
    /// The callee-saved registers: `rbx` and `r12` to `r15`.
    pub const PRESERVED: Regs = Regs(0xf008);
    /// Those that a call may overwrite.
    pub const VOLATILE: Regs = Regs(Regs::ALLOCATABLE.0 & !Regs::PRESERVED.0);

    #[inline]
    pub fn has(self, reg: Reg) -> bool {
        self.0 & reg.set().0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || {
            let reg = self.first()?;
            self.0 &= self.0 - 1;
            Some(reg)
        })
    }

    /// This set if `condition` holds, and else the empty one.
    #[inline]
    pub fn when(self, condition: bool) -> Regs {
        if condition { self } else { Regs::NONE }
    }
}

impl FromIterator<Reg> for Regs {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Regs {
        regs.into_iter().fold(Regs::NONE, |all, reg| all | reg.set())
    }
}

impl BitAnd for Regs {
    type Output = Regs;

    #[inline]
    fn bitand(self, other: Regs) -> Regs {
        Regs(self.0 & other.0)
    }
}

impl BitOr for Regs {
    type Output = Regs;

    #[inline]
    fn bitor(self, other: Regs) -> Regs {
        Regs(self.0 | other.0)
    }
}

impl Sub for Regs {
    type Output = Regs;

    #[inline]
    fn sub(self, other: Regs) -> Regs {
        Regs(self.0 & !other.0)
    }
}

impl BitOrAssign for Regs {
    #[inline]
    fn bitor_assign(&mut self, other: Regs) {
        *self = *self | other;
    }
}

impl SubAssign for Regs {
    #[inline]
    fn sub_assign(&mut self, other: Regs) {
        *self = *self - other;
    }
}
