//! The frame layout of baseline code.
//!
//! Below the frame pointer are the saved registers, the call's sample count (its *age*), the
//! address of the result area if there is one, the locals, and then two words for each depth of the
//! operand stack. Every value but a vector takes 64 bits, zero-extended. The most used locals live
//! in callee-saved registers instead.

use crate::codegen::x86::{RBP, RBX, Reg, Rm};
use tare_ir::Type;
use tare_ir::module::{Bytecode, Instr};

/// The registers that calls preserve, which the busiest locals get.
const PRESERVED: [Reg; 5] = [RBX, Reg(12), Reg(13), Reg(14), Reg(15)];
/// With fewer uses, a register would not repay its saving and restoring.
const BUSY: u32 = 6;

pub(super) struct Frame {
    pub locals: Vec<Rm>,
    saved: usize,
    /// The slots up to the first operand's, and all that are in use.
    fixed: usize,
    len: usize,
}

impl Frame {
    pub fn new(code: &Bytecode, has_result_area: bool) -> Frame {
        let uses = weighted_uses(code);
        let has_handler = code.steps.iter().any(|(step, _)| matches!(step, Instr::Try(_)));
        let fits_register = |&local: &usize| {
            uses[local] >= BUSY
                && !code.locals[local].is_traced()
                && code.locals[local] != Type::V128
                && !has_handler
        };
        let mut busiest: Vec<_> = (0..uses.len()).filter(fits_register).collect();
        busiest.sort_by_key(|&local| std::cmp::Reverse(uses[local]));
        busiest.truncate(PRESERVED.len());
        // The frames that an exception leaves restore nothing.
        let saved = if has_handler { PRESERVED.len() } else { busiest.len() };
        let mut len = saved + 1 + usize::from(has_result_area);
        let place = |local: usize| match busiest.iter().position(|&busy| busy == local) {
            Some(rank) => Rm::Reg(PRESERVED[rank]),
            None => {
                len += 1 + usize::from(code.locals[local] == Type::V128);
                slot(len - 1)
            }
        };
        let locals = (0..uses.len()).map(place).collect();
        Frame { locals, saved, fixed: len, len }
    }

    /// How far a local that holds a reference is below the frame pointer.
    pub fn local_distance(&self, local: u32) -> u32 {
        let Rm::At(RBP, offset) = self.locals[local as usize] else {
            unreachable!("a reference gets no register")
        };
        offset.unsigned_abs()
    }

    /// How far an operand's slot is below the frame pointer.
    pub fn operand_distance(&self, depth: usize) -> u32 {
        distance(self.fixed + 2 * depth + 1)
    }

    /// Each register that the function must preserve, and where it does so.
    pub fn saved(&self) -> impl Iterator<Item = (Reg, Rm)> + use<> {
        PRESERVED.into_iter().zip((0..self.saved).map(slot))
    }

    /// The number of samples that this call has given.
    pub fn age(&self) -> Rm {
        slot(self.saved)
    }

    /// The address at which the caller wants the results that no register takes.
    pub fn result_area(&self) -> Rm {
        slot(self.saved + 1)
    }

    pub fn operand(&mut self, depth: usize) -> Rm {
        self.len = self.len.max(self.fixed + 2 * depth + 2);
        slot(self.fixed + 2 * depth + 1)
    }

    pub fn bytes(&self) -> u32 {
        (8 * self.len as u32).next_multiple_of(16)
    }
}

fn distance(index: usize) -> u32 {
    8 * (index as u32 + 1)
}

fn slot(index: usize) -> Rm {
    Rm::At(RBP, -(distance(index) as i32))
}

/// How often each local is named, counting more inside loops.
fn weighted_uses(code: &Bytecode) -> Vec<u32> {
    let (mut uses, mut outer, mut weight) = (vec![0u32; code.locals.len()], Vec::new(), 1);
    for &(step, _) in &code.steps {
        match step {
            Instr::Get(local) | Instr::Set(local) | Instr::Tee(local) => {
                uses[local as usize] = uses[local as usize].saturating_add(weight)
            }
            Instr::Block(_) | Instr::If(_) | Instr::Try(_) => outer.push(weight),
            Instr::Loop(..) => {
                outer.push(weight);
                weight = (weight * 3).min(81);
            }
            Instr::End => weight = outer.pop().unwrap_or(1),
            _ => {}
        }
    }
    uses
}
