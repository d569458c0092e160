//! Switches, as jump tables. Clamping the index would add latency to the indirect jump. So lowering
//! either checks the range with a branch first, or makes the table cover every possible index.

use super::Lowering;
use crate::codegen::low::Exit;
use tare_ir::{Access, Block, Cond, Graph, IntOp, Node, Op, Storage, Type};
use tare_passes::CodegenOpt;

impl Lowering<'_> {
    pub(super) fn switch(&mut self, block: Block, share: impl Fn(usize) -> f32) {
        let (edges, index) =
            (self.graph.edges(block), self.graph.input(self.graph.terminator(block), 0));
        let (default, is_on) = (edges.len() - 1, self.opts.has(CodegenOpt::JumpTables));
        if default == 0 {
            return self.jump(edges[0]);
        }
        let bounded = bounded(self.graph, index)
            .filter(|&(_, _, count)| is_on && count as usize <= 2 * edges.len() + 8);
        let (index, addend, mut count) = bounded.unwrap_or((index, 0, default as u32));
        let (mut index, mut inside) = (self.value(index), 1.0);
        if !is_on {
            let last = self.low.constant(Type::I32, count.into());
            (index, count) = (self.low.min(index, last), count + 1);
        } else if bounded.is_none() {
            let is_beyond = self.low.compare_with(Cond::GeU, index, count.into());
            let outside = self.edge(edges[default], share(default));
            self.leave_if(is_beyond, false, outside);
            inside = (1.0 - share(default)).max(super::RARELY);
        }
        // Cases that do the same share an edge, and with it the moves that the edge needs.
        let (mut taken, mut known) = (Vec::new(), rustc_hash::FxHashMap::default());
        let mut is_counted = vec![false; edges.len()];
        let table = (0..count).map(|entry| {
            let case = (entry.wrapping_add(addend) as usize).min(default);
            let key = (edges[case].target(), Vec::from_iter(self.graph.args(edges[case])));
            let place = *known.entry(key).or_insert_with(|| {
                taken.push(self.edge(edges[case], 0.0));
                taken.len() - 1
            });
            if !std::mem::replace(&mut is_counted[case], true) {
                taken[place].share += share(case) / inside;
            }
            place as u32
        });
        let table = table.collect();
        self.low.exit(Exit::Switch(index, table), taken);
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
