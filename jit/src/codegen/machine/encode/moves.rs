//! The allocator's moves. None of them changes the flags.

use super::Writer;
use super::instructions::{MOVE_ALIGNED, MOVE_VECTOR, STORE_VECTOR, XOR_VECTORS, scalar};
use crate::codegen::machine::function::{Move, Place};
use crate::codegen::x86::{Reg, Rm, RmImm, SPARE_XMM};

impl Writer<'_> {
    pub(super) fn copy(&mut self, it: Move) {
        if self.function.is_vector_move(it) { self.copy_vector(it) } else { self.copy_word(it) }
    }

    fn copy_word(&mut self, Move { to, from, is_swap }: Move) {
        let rm =
            |place| if let Place::Reg(reg) = place { Rm::Reg(reg) } else { self.in_frame(place) };
        match (rm(to), from) {
            (to, Place::Reg(from)) if is_swap => self.asm.op(true, &[0x87], from.0, to),
            (to, Place::Reg(from)) => self.asm.copy(to, from.into()),
            (to, Place::Constant(bits))
                if u32::try_from(bits).is_err() && i32::try_from(bits as i64).is_ok() =>
            {
                self.asm.op(true, &[0xc7], 0, to);
                self.asm.raw(&(bits as u32).to_le_bytes());
            }
            (to @ Rm::At(base, offset), Place::Constant(bits))
                if i32::try_from(bits as i64).is_err() =>
            {
                for (half, bits) in
                    [(to, bits as u32), (Rm::At(base, offset + 4), (bits >> 32) as u32)]
                {
                    self.asm.short_op(false, &[0xc7], 0, half);
                    self.asm.raw(&bits.to_le_bytes());
                }
            }
            (to, Place::Constant(bits)) => self.asm.copy(to, RmImm::Bits(bits)),
            (to @ Rm::Reg(_), _) => self.asm.copy(to, RmImm::In(self.in_frame(from))),
            // A push and a pop both take their address with the stack pointer as it is outside the pair.
            (to, _) => {
                self.asm.short_op(false, &[0xff], 6, self.in_frame(from));
                self.asm.short_op(false, &[0x8f], 0, to);
            }
        }
    }

    fn copy_vector(&mut self, it: Move) {
        let (spare, new) =
            (Place::Reg(Reg::xmm(SPARE_XMM)), |to, from| Move { to, from, is_swap: false });
        match (it.to, it.from) {
            (to, from) if it.is_swap => {
                [new(spare, to), new(to, from), new(from, spare)]
                    .into_iter()
                    .for_each(|it| self.copy_vector(it));
            }
            (Place::Reg(to), Place::Reg(from)) => {
                self.asm.vex(false, MOVE_ALIGNED, to.number(), 0, Rm::Reg(Reg(from.number())));
            }
            (Place::Reg(to), Place::Constant(0)) => {
                self.asm.vex(
                    false,
                    XOR_VECTORS,
                    to.number(),
                    to.number(),
                    Rm::Reg(Reg(to.number())),
                );
            }
            // Either load clears the rest of the register.
            (Place::Reg(to), Place::Constant(bits)) => {
                let is_double = u32::try_from(bits).is_err();
                self.asm.vex(false, scalar(is_double, 0x10), to.number(), 0, Rm::Relative);
                self.refer_to(bits.into(), if is_double { 8 } else { 4 }, 0);
            }
            (Place::Reg(to), from) => {
                self.asm.vex(false, MOVE_VECTOR, to.number(), 0, self.in_frame(from))
            }
            (to, Place::Reg(from)) => {
                self.asm.vex(false, STORE_VECTOR, from.number(), 0, self.in_frame(to))
            }
            (_, Place::Constant(_)) => self.copy_word(it),
            (to, from) => {
                [new(spare, from), new(to, spare)].into_iter().for_each(|it| self.copy_vector(it))
            }
        }
    }
}
