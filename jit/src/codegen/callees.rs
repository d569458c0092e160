//! What a compiled function still calls, with a guess at how likely each call is to be made.

use tare_ir::analysis::SideTable;
use tare_ir::module::FunctionKind;
use tare_ir::{Block, FuncId, Graph, Module, Op};

/// Each direct call to a function of this module, and the chance, given that the graph runs a few
/// times, that the call does. `order` is the reverse postorder. O(nodes).
pub(crate) fn callees(module: &Module, graph: &Graph, order: &[Block]) -> Vec<(FuncId, f32)> {
    let (mut chance, mut calls) = (SideTable::new(graph.block_count(), 0f32), Vec::new());
    chance[Graph::ENTRY] = 1.0;
    for &block in order {
        let is_cold = graph.is_cold(block)
            || matches!(graph.op(graph.terminator(block)), Op::Trap(_) | Op::Throw)
                && block != Graph::ENTRY;
        let here = chance[block].min(1.0);
        let named = graph
            .body(block)
            .iter()
            .copied()
            .chain([graph.terminator(block)])
            .filter_map(|node| graph.op(node).callee());
        let own = named.filter(|&callee| {
            matches!(module.functions[callee].kind, FunctionKind::Defined | FunctionKind::Absent)
        });
        calls.extend(own.map(|callee| (callee, if is_cold { here / 64.0 } else { here })));

        let edges = graph.edges(block);
        let is_measured = edges.iter().any(|edge| edge.weight() > 0);
        for edge in edges {
            let share = match edges.len() {
                _ if is_measured => f32::from(edge.weight() > 0),
                1 => 1.0,
                2 => 0.6,
                _ => 0.3,
            };
            // Ways that meet again are no likelier than the likeliest by much.
            let target = &mut chance[edge.target()];
            *target = (*target + here * share).min(target.max(here * share) * 1.6);
        }
    }
    calls
}
