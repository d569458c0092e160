//! Keeps some `i32` values zero-extended in 64-bit registers. Such a value is called *wide*.
//!
//! An address must be zero-extended before it is used. Cranelift knows that 32-bit arithmetic
//! clears the upper half. For a load, a parameter or a call's result, however, it spends an
//! instruction, and a second register while both forms are live. So these values are produced wide,
//! and their low half serves as the `i32` at no cost. Functions pass and return every `i32` in this
//! form.

use super::{Lowering, POINTER, machine_type};
use cranelift_codegen::ir::{self, InstBuilder, Value};
use tare_ir::analysis::{Cfg, Params, SideTable};
use tare_ir::{Conversion, Graph, Node, Op, Type};

/// Finds the `i32` nodes that are needed wide, directly or through block parameters and selects.
/// The function's own parameters are always wide. O(nodes).
pub(super) fn wanted_wide(graph: &Graph, cfg: &Cfg, for_addresses: bool) -> SideTable<Node, bool> {
    let params = Params::new(graph, cfg);
    let mut work = graph.params(Graph::ENTRY).to_vec();
    for &block in cfg.order().iter().filter(|_| for_addresses) {
        for &node in graph.body(block).iter().chain([&graph.terminator(block)]) {
            match graph.op(node) {
                Op::Load(..) | Op::Store(..) | Op::Convert(Conversion::ExtendU) => {
                    work.push(graph.input(node, 0))
                }
                Op::MemoryCopy(..) | Op::MemoryFill(_) => work.extend(graph.inputs(node)),
                _ => {}
            }
        }
    }
    let mut wanted = SideTable::new(graph.node_count(), false);
    while let Some(node) = work.pop() {
        if graph.ty(node) != Type::I32 || std::mem::replace(&mut wanted[node], true) {
            continue;
        }
        match graph.op(node) {
            Op::Select => work.extend(graph.inputs(node).skip(1)),
            Op::Param => work.extend(params.arguments(graph, cfg, node)),
            _ => {}
        }
    }
    wanted
}

/// The type in which a value crosses a call between compiled functions.
pub(super) fn passed_type(ty: Type) -> ir::Type {
    if ty == Type::I32 { POINTER } else { machine_type(ty) }
}

impl Lowering<'_, '_> {
    /// The type in which a load, select or parameter gives its value.
    #[inline]
    pub(super) fn kept_type(&self, node: Node) -> ir::Type {
        if self.wanted_wide[node] { POINTER } else { machine_type(self.graph.ty(node)) }
    }

    /// The node's value, zero-extended if it is an `i32`.
    #[inline]
    pub(super) fn wide(&mut self, node: Node) -> Value {
        match (self.graph.ty(node), self.values[node], self.graph.bits(node)) {
            (Type::I32, _, Some(bits)) => self.constant(Type::I64, bits),
            (Type::I32, Some(value), _) if self.builder.func.dfg.value_type(value) != POINTER => {
                let value = self.condition(node);
                let wide = self.builder.ins().uextend(POINTER, value);
                // Cranelift makes one instruction of a load and this, which must trap as the load.
                let func = &mut *self.builder.func;
                let load = func
                    .dfg
                    .value_def(value)
                    .inst()
                    .filter(|&inst| func.dfg.insts[inst].opcode().can_load());
                if let Some(load) = load {
                    let extend = func.dfg.value_def(wide).unwrap_inst();
                    func.srclocs[extend] = func.srclocs[load];
                }
                wide
            }
            _ => self.condition(node),
        }
    }

    /// A zero in the type in which `ty` crosses a call.
    pub(super) fn passed_zero(&mut self, ty: Type) -> Value {
        self.constant(if ty == Type::I32 { Type::I64 } else { ty }, 0)
    }

    /// The node's value in the form that `user`, a parameter or a select, keeps.
    #[inline]
    pub(super) fn value_for(&mut self, user: Node, node: Node) -> Value {
        if self.wanted_wide[user] { self.wide(node) } else { self.value(node) }
    }
}
