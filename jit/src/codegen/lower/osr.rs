//! Entries and exits for on-stack replacement (OSR).
//!
//! An OSR entry's only argument points to a buffer of 16-byte slots in the baseline frame. The
//! first slot is zero, and the locals and operands follow. To exit back to baseline code at a loop,
//! the entry writes that loop's id plus one to the first slot and its live values to the rest, and
//! returns.

use super::Lowering;
use super::stubs::store_values;
use crate::codegen::low::{self, Memory};
use smallvec::SmallVec;
use tare_ir::{Graph, Node};

impl Lowering<'_> {
    pub(super) fn take_over(&mut self) {
        let list = self.low.params(low::Function::ENTRY)[0];
        for (&param, offset) in self.graph.params(Graph::ENTRY).iter().zip((16..).step_by(16)) {
            let value = self.low.load(self.graph.ty(param), list, Memory::trusted(offset));
            self.define(param, value);
        }
    }

    pub(super) fn hand_back(&mut self, node: Node, at: u32) {
        let (list, mut values) = (self.low.params(low::Function::ENTRY)[0], self.inputs(node));
        values.insert(0, self.low.word(at as usize + 1));
        store_values(&mut self.low, list, &values);
        let results = self.module.signature(self.graph.function()).results().iter();
        let zeros: SmallVec<[_; 2]> = results.map(|&ty| self.low.constant(ty, 0)).collect();
        self.low.return_(&zeros);
    }
}
