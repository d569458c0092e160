//! Where arguments and results are passed. This reproduces Cranelift's `tail` calling convention,
//! so that baseline and optimized code can call each other.

use super::Baseline;
use super::assembler::{R11, RAX, RCX, RDI, RDX, RSI, Reg, Rm, RmImm};
use super::operands::is_wide;
use smallvec::SmallVec;
use tare_ir::{Signature, Type};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passed {
    Reg(Reg),
    Xmm(u8),
    /// This far above the return address, or into the results' area.
    Memory(i32),
}

/// The places of some values, and the bytes that those in memory take.
pub(super) struct Passing {
    pub places: SmallVec<[Passed; 8]>,
    pub bytes: u32,
}

impl Passing {
    /// The callee pops those on the stack. If the results need an area, its address comes first.
    pub fn of_params(params: &[Type], results: &Passing) -> Passing {
        Passing::new(
            params,
            &[RDI, RSI, RDX, RCX, Reg(8), Reg(9)][usize::from(results.bytes > 0)..],
        )
    }

    pub fn of_results(signature: &Signature) -> Passing {
        Passing::new(signature.results(), &[RAX, RCX, RDX, RSI, RDI, Reg(8), Reg(9), Reg(10)])
    }

    fn new(types: &[Type], registers: &[Reg]) -> Passing {
        let (mut registers, mut vectors, mut bytes) =
            (registers.iter().copied().map(Passed::Reg), (0..8).map(Passed::Xmm), 0u32);
        let place = |&ty: &Type| {
            if ty.is_float() || ty == Type::V128 { vectors.next() } else { registers.next() }
                .unwrap_or_else(|| {
                    let size = if ty == Type::V128 { 16 } else { 8 };
                    bytes = bytes.next_multiple_of(size) + size;
                    Passed::Memory((bytes - size) as i32)
                })
        };
        Passing { places: types.iter().map(place).collect(), bytes: bytes.next_multiple_of(16) }
    }
}

impl Baseline<'_> {
    /// Puts a value in its place. `base` leads to those in memory. Only `rax` may change besides.
    pub(super) fn send(&mut self, ty: Type, value: RmImm, place: Passed, base: Reg) {
        match (place, value) {
            (Passed::Reg(reg), _) => self.asm.load(reg, value),
            (Passed::Xmm(xmm), RmImm::In(from)) if ty == Type::V128 => {
                self.asm.load_vector(xmm, from)
            }
            (Passed::Xmm(xmm), _) => self.asm.load_xmm(xmm, value),
            (Passed::Memory(offset), _) => self.asm.copy_as(ty, Rm::At(base, offset), value),
        }
    }

    /// Takes a value from its place. Those in memory start at `first`. Only `r11` may change besides.
    pub(super) fn receive(&mut self, ty: Type, place: Passed, (base, first): (Reg, i32), to: Rm) {
        match place {
            Passed::Reg(reg) => return self.asm.copy(to, reg.into()),
            Passed::Xmm(xmm) if ty == Type::V128 => return self.asm.store_vector(to, xmm),
            Passed::Memory(offset) if ty == Type::V128 => {
                return self.asm.copy_as(ty, to, RmImm::In(Rm::At(base, first + offset)));
            }
            Passed::Xmm(xmm) => self.asm.unload_xmm(is_wide(ty), R11, xmm),
            Passed::Memory(offset) => {
                self.asm.op(is_wide(ty), &[0x8b], R11.0, Rm::At(base, first + offset))
            }
        }
        self.asm.copy(to, R11.into());
    }
}
