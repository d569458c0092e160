//! Float constants on the left of an operation, as in `1.0 / x`.
//!
//! Cranelift reads a right operand from memory, but builds a left one in an integer register each
//! time. A vector it loads before the loop, which pays if every round needs the value and no call
//! or inner loop wants its register.

use super::Lowering;
use super::safepoint_free_loops::calling_loops;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use rustc_hash::FxHashMap;
use tare_ir::analysis::{Cfg, Dominators, Loops};
use tare_ir::{Graph, Node, Op, Type};

/// More would be spilled, and would slow the register allocator.
const MAX_PER_LOOP: usize = 4;

/// The operations whose left operand is worth a register for their whole loop, with its bits.
pub(super) fn hoisted_floats(graph: &Graph, cfg: &Cfg) -> FxHashMap<Node, u128> {
    let mut found = Vec::new();
    for &block in cfg.order() {
        let floats = graph.body(block).iter().filter(|&&n| matches!(graph.op(n), Op::Float(_)));
        found.extend(floats.filter_map(|&n| Some((block, n, graph.bits(graph.input(n, 0))?))));
    }
    if found.is_empty() {
        return FxHashMap::default();
    }
    let dominators = Dominators::new(cfg);
    let loops = Loops::new(cfg, &dominators);
    let mut is_crowded = calling_loops(graph, cfg, &loops);
    for outer in loops.headers().iter().filter_map(|&header| loops.parent(header)) {
        is_crowded[outer] = true;
    }
    let (mut hoisted, mut by_header) = (FxHashMap::default(), FxHashMap::default());
    for (block, node, bits) in found {
        let Some(header) = loops.innermost(block).filter(|&header| !is_crowded[header]) else {
            continue;
        };
        let (last_passed, taken) =
            by_header.entry(header).or_insert_with(|| (dominators.last_passed(cfg, header), 0));
        if bits != 0 && *taken < MAX_PER_LOOP && dominators.dominates(block, *last_passed) {
            *taken += 1;
            hoisted.insert(node, bits);
        }
    }
    hoisted
}

impl Lowering<'_, '_> {
    pub(super) fn hoisted_operand(&mut self, node: Node) -> Option<Value> {
        let bits = *self.hoisted_floats.get(&node)?;
        let lanes = if self.graph.ty(node) == Type::F32 { types::F32X4 } else { types::F64X2 };
        let vector = self.vector_constant(lanes, bits);
        Some(self.builder.ins().extractlane(vector, 0))
    }
}
