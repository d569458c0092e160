//! Entries at loops. Their one argument is a list of values as services have them, in baseline code's
//! frame: first a zero, then the locals and operands. To hand the call back, they put a loop's id plus
//! one and that loop's values there.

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
