//! Moving arguments and results to and from the places that the calling convention gives them.

use super::Baseline;
use super::operands::is_wide;
use crate::codegen::x86::{Passed, R11, Reg, Rm, RmImm};
use tare_ir::Type;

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
