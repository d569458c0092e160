//! Switches, as jump tables. Cranelift clamps the index, which adds latency to the indirect jump.
//! So lowering either checks the range with a branch first, or makes the table cover every possible
//! index. `codegen/machine` can then remove the clamp.

use super::Lowering;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, JumpTableData};
use tare_ir::{Access, Block, Graph, IntOp, Node, Op, Storage};
use tare_passes::CodegenOpt;

impl Lowering<'_, '_> {
    pub(super) fn switch(&mut self, block: Block) {
        let (edges, index) =
            (self.graph.edges(block), self.graph.input(self.graph.terminator(block), 0));
        let (default, is_on) = (edges.len() - 1, self.opts.has(CodegenOpt::JumpTables));
        let bounded = bounded(self.graph, index)
            .filter(|&(_, _, count)| is_on && count as usize <= 2 * edges.len() + 8);
        let (index, addend, count) = bounded.unwrap_or((index, 0, default as u32));
        let index = self.value(index);
        if is_on && bounded.is_none() {
            let (inside, (outside, args)) =
                (self.create_taken(1.0 - self.share(block, default)), self.edge(edges[default]));
            let is_beyond = self.builder.ins().icmp_imm_u(
                IntCC::UnsignedGreaterThanOrEqual,
                index,
                i64::from(count),
            );
            if self.is_in_cold_block() {
                self.builder.set_cold_block(inside);
            }
            self.builder.ins().brif(is_beyond, outside, &args, inside, &[]);
            self.builder.switch_to_block(inside);
        }
        let mut case = |edge: usize| {
            let (target, args) = self.edge(edges[edge.min(default)]);
            self.builder.func.dfg.block_call(target, &args)
        };
        let cases: Vec<_> =
            (0..count).map(|entry| case(entry.wrapping_add(addend) as usize)).collect();
        let table = JumpTableData::new(case(default), &cases);
        let table = self.builder.create_jump_table(table);
        self.builder.ins().br_table(index, table);
    }
}

/// Splits an index into a base and a constant addend, and returns them with an exclusive upper
/// bound on the base.
fn bounded(graph: &Graph, index: Node) -> Option<(Node, u32, u32)> {
    let right = |node| graph.int(graph.input(node, 1)).map(|value| value as u32);
    let (inner, addend) = match graph.op(index) {
        Op::Int(IntOp::Add) => (graph.input(index, 0), right(index)?),
        _ => (index, 0),
    };
    let most = match graph.op(inner) {
        Op::Load(_, Access::U8, _) | Op::GetElement(Storage::U8) => 0xff,
        Op::Int(IntOp::And) => right(inner)?,
        Op::Int(IntOp::ShrU) => u32::MAX >> (right(inner)? % 32),
        _ => return None,
    };
    Some((inner, addend, most.checked_add(1)?))
}
