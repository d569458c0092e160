//! Entries and exits for on-stack replacement (OSR).
//!
//! An OSR entry's only argument points to a buffer of 16-byte slots in the baseline frame. The
//! first slot is zero, and the locals and operands follow. To exit back to baseline code at a loop,
//! the entry writes that loop's id plus one to the first slot and its live values to the rest, and
//! returns.

use super::stubs::store_values;
use super::{Lowering, POINTER, TRUSTED};
use cranelift_codegen::ir::InstBuilder;
use smallvec::SmallVec;
use tare_ir::{Graph, Node};

impl Lowering<'_, '_> {
    pub(super) fn take_over(&mut self) {
        let list = self.builder.append_block_param(self.block(Graph::ENTRY), POINTER);
        for (&param, offset) in self.graph.params(Graph::ENTRY).iter().zip((16..).step_by(16)) {
            let ty = self.kept_type(param);
            let value = self.builder.ins().load(ty, TRUSTED, list, offset);
            self.define(param, value);
        }
    }

    pub(super) fn hand_back(&mut self, node: Node, at: u32) {
        let (list, mut values) =
            (self.builder.block_params(self.block(Graph::ENTRY))[0], self.inputs(node));
        values.insert(0, self.address(at as usize + 1));
        store_values(self.builder, list, &values);
        let results = self.module.signature(self.graph.function()).results().iter();
        let zeros: SmallVec<[_; 2]> = results.map(|&ty| self.passed_zero(ty)).collect();
        self.builder.ins().return_(&zeros);
    }
}
