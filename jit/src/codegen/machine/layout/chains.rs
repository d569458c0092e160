//! Choosing which edges fall through, the most frequent first (Pettis and Hansen).

use crate::codegen::machine::function::{Block, Exit, Function};
use crate::codegen::machine::opcode::Opcode;
use tare_ir::analysis::SideTable;

/// A chain that runs less often than the function, by this much, goes to the end.
const COLD: f32 = 1.0 / 256.0;

pub(in super::super) fn place_blocks(function: &mut Function) {
    if function.order.len() == 1 {
        return;
    }
    bypass_empty(function);
    let (Function { blocks, order, .. }, mut edges) = (function, Vec::new());
    for &source in order.iter() {
        // A jump that falls through is no instruction at all, where a branch still is one.
        let (count, worth) = match blocks[source].exit {
            Exit::Jump | Exit::Try => (1, 1.5),
            Exit::Branch(_) => (2, 1.0),
            Exit::End | Exit::Switch(_) => (0, 0.0),
        };
        let own = blocks[source].edges[..count].iter();
        edges.extend(own.map(|edge| (worth * edge.frequency, source, edge.target)));
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    // For the first and the last block of each chain, the other of the two.
    let (mut other_end, mut ranks) =
        (SideTable::new(blocks.len(), Function::ENTRY), SideTable::new(blocks.len(), 0));
    for (rank, &block) in order.iter().enumerate() {
        (other_end[block], ranks[block]) = (block, rank);
    }
    let (mut next, mut has_previous) =
        (SideTable::new(blocks.len(), None), SideTable::new(blocks.len(), false));
    for (_, source, target) in edges {
        if next[source].is_none() && !has_previous[target] && other_end[source] != target {
            (next[source], has_previous[target]) = (Some(target), true);
            let (first, last) = (other_end[source], other_end[target]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let chain = |first: Block| std::iter::successors(Some(first), |&block| next[block]);
    order.retain(|&block| !has_previous[block]);
    order.sort_by_cached_key(|&first| {
        let busiest =
            chain(first).max_by(|&a, &b| blocks[a].frequency.total_cmp(&blocks[b].frequency));
        let busiest = busiest.unwrap_or(first);
        (first != Function::ENTRY, blocks[busiest].frequency < COLD, ranks[busiest])
    });
    *order = order.iter().copied().flat_map(chain).collect();
}

/// Leads edges past the blocks that only jump, and drops those from the order.
fn bypass_empty(function: &mut Function) {
    let Function { blocks, order, insts, .. } = function;
    let (mut is_reached, mut work) = (SideTable::new(blocks.len(), false), vec![Function::ENTRY]);
    while let Some(source) = work.pop() {
        for index in 0..blocks[source].edges.len() {
            let mut target = blocks[source].edges[index].target;
            // An empty loop ends this too.
            for _ in 0..4 {
                let is_empty =
                    insts[blocks[target].insts.clone()].iter().all(|it| it.op == Opcode::Caught);
                if !(is_empty && matches!(blocks[target].exit, Exit::Jump)) {
                    break;
                }
                target = blocks[target].edges[0].target;
            }
            let edge = &mut blocks[source].edges[index];
            edge.target = target;
            edge.args.clear();
            work.extend((!std::mem::replace(&mut is_reached[target], true)).then_some(target));
        }
    }
    order.retain(|&block| block == Function::ENTRY || is_reached[block]);
}
