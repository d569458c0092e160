//! The operations on numbers that the low-level IR does not have as they are.

use super::Lowering;
use crate::codegen::low::{self, Memory, Value};
use tare_ir::{Conversion, IntOp, Node, Type};

impl Lowering<'_> {
    #[inline]
    pub(super) fn integer(&mut self, node: Node, op: IntOp) -> Value {
        if !matches!(op, IntOp::MulHighS | IntOp::MulHighU) || self.graph.ty(node) == Type::I64 {
            return self.same(node, low::Op::Int(op));
        }
        // One 64-bit multiplication ties up no particular registers.
        let [x, y] = [0, 1].map(|index| match self.graph.int(self.graph.input(node, index)) {
            _ if op == IntOp::MulHighU => self.wide_input(node, index),
            Some(factor) => self.low.word(factor as usize),
            None => {
                let half = self.input(node, index);
                self.low.convert(Conversion::ExtendS, Type::I64, half)
            }
        });
        let product = self.low.int(IntOp::Mul, x, y);
        let high = self.low.int_by(IntOp::ShrU, product, 32);
        self.low.convert(Conversion::Wrap, Type::I32, high)
    }

    /// Lowers an optimization barrier. A store keeps the input live, and an `xor` with a zero from
    /// memory makes the result opaque. Reloading the stored value instead would add
    /// store-forwarding latency to the code being timed.
    pub(super) fn black_box(&mut self, node: Node) -> Value {
        let (x, slot) = (self.input(node, 0), self.low.function.slots.push(16));
        let (slot, zero) = (self.low.slot_address(slot), self.low.word(self.placement.zero()));
        self.store_field(slot, 0, x);
        let zero = self.low.load(self.low.ty(x), zero, Memory::trusted(0));
        self.low.int(IntOp::Xor, x, zero)
    }
}
