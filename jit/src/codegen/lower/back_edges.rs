//! Orders the computation of a back edge's arguments so as to avoid register moves.
//!
//! Cranelift emits a pure value where it is first needed. The incremented counter, which the loop's
//! test needs, is then computed before a sum that still reads the old counter. Both counters are
//! live at once, so each iteration ends with a move and a second jump. Forcing such a sum to be
//! computed first lets the counter stay in one register.

use super::Lowering;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use smallvec::{SmallVec, smallvec};
use tare_ir::{Edge, Graph, Node, Op, Type};

/// The most nodes that are searched for a use of another parameter.
const MAX_NODES: usize = 32;
/// Loops with more parameters are skipped, since those do not all fit in registers anyway.
const MAX_PARAMS: usize = 16;

impl Lowering<'_, '_> {
    /// Computes those arguments of a back edge that read another parameter of the loop.
    pub(super) fn compute_readers_first(&mut self, back_edge: Edge) {
        let (graph, params) = (self.graph, self.graph.params(back_edge.target()));
        if !(2..=MAX_PARAMS).contains(&params.len()) {
            return;
        }
        for (&param, arg) in params.iter().zip(graph.args(back_edge)) {
            let is_scalar = matches!(graph.ty(arg), Type::I32 | Type::I64 | Type::F32 | Type::F64);
            if is_scalar && reads(graph, arg, |node| node != param && params.contains(&node)) {
                let value = self.value_for(param, arg);
                self.need(value);
            }
        }
    }

    /// Forces `value` to be computed here. Cranelift does not sink an instruction with two results,
    /// and emits no code for it if both are unused.
    fn need(&mut self, mut value: Value) {
        let ty = self.builder.func.dfg.value_type(value);
        if ty.is_float() {
            value = self.builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), value);
        }
        self.builder.ins().uadd_overflow(value, value);
    }
}

/// Whether `value` is computed, by pure operations alone, from a node that is `wanted`.
fn reads(graph: &Graph, value: Node, wanted: impl Fn(Node) -> bool) -> bool {
    let is_computed = |node: Node| graph.op(node).is_pure() && graph.op(node) != Op::Const;
    let mut open: SmallVec<[Node; 16]> = smallvec![value];
    for _ in 0..MAX_NODES {
        let Some(node) = open.pop() else { break };
        if is_computed(node) {
            if graph.inputs(node).any(&wanted) {
                return true;
            }
            open.extend(graph.inputs(node).filter(|&input| is_computed(input)));
        }
    }
    false
}
