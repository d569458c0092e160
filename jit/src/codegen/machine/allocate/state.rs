//! What the registers hold at one point.

use crate::codegen::machine::function::Value;
use crate::codegen::x86::{Reg, Regs};
use cranelift_entity::packed_option::ReservedValue;

/// A live value that no register holds is in its slot, or is a constant.
#[derive(Clone, Copy)]
pub(super) struct State {
    values: [Value; Reg::COUNT],
    pub taken: Regs,
    /// Those whose values are not in their slots too.
    pub dirty: Regs,
}

impl State {
    pub fn empty() -> State {
        State {
            values: [Value::reserved_value(); Reg::COUNT],
            taken: Regs::NONE,
            dirty: Regs::NONE,
        }
    }

    #[inline]
    pub fn find(&self, value: Value) -> Option<Reg> {
        // Without a branch, this compares several registers at once.
        let among = |values: &[Value]| {
            values
                .iter()
                .enumerate()
                .fold(0, |found, (reg, &held)| found | u32::from(held == value) << reg)
        };
        match among(&self.values[..16]) {
            0 if !(self.taken & Regs::VECTOR).is_empty() => Regs(among(&self.values[16..]) << 16),
            found => Regs(found),
        }
        .first()
    }

    #[inline]
    pub fn held(&self, reg: Reg) -> Value {
        self.values[reg.index()]
    }

    #[inline]
    pub fn free(&self) -> Regs {
        Regs::ALLOCATABLE - self.taken
    }

    #[inline]
    pub fn is_dirty(&self, reg: Reg) -> bool {
        self.dirty.has(reg)
    }

    #[inline]
    pub fn put(&mut self, reg: Reg, value: Value, is_dirty: bool) {
        self.values[reg.index()] = value;
        self.taken |= reg.set();
        self.dirty = (self.dirty - reg.set()) | reg.set().when(is_dirty);
    }

    #[inline]
    pub fn release(&mut self, reg: Reg) {
        self.values[reg.index()] = Value::reserved_value();
        self.taken -= reg.set();
        self.dirty -= reg.set();
    }
}
