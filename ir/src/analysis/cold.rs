//! The blocks that rarely run. O(blocks + edges).

use super::{Cfg, SideTable};
use crate::{Block, Graph, Op};

/// Those marked cold, those that can only end in a trap, a throw or a cold block, and those that only cold
/// blocks lead to. A loop is never cold for how it ends: a program may do all its work and then exit.
pub fn cold_blocks(graph: &Graph, cfg: &Cfg) -> SideTable<Block, bool> {
    let mut cold = SideTable::new(graph.block_count(), false);
    for &block in cfg.order().iter().rev() {
        let edges = graph.edges(block);
        let is_doomed = matches!(graph.op(graph.terminator(block)), Op::Trap(_) | Op::Throw)
            || !edges.is_empty() && edges.iter().all(|edge| cold[edge.target()]);
        cold[block] = graph.is_cold(block) || is_doomed;
    }
    // Cold is relative to the entry. If even that is doomed, only the marks say anything.
    if cold[Graph::ENTRY] {
        cfg.order()
            .iter()
            .for_each(|&block| cold[block] = graph.is_cold(block) && block != Graph::ENTRY);
    }
    for &block in &cfg.order()[1..] {
        let mut forward =
            cfg.incoming(block).iter().filter(|&&(source, _)| !cfg.is_retreating(source, block));
        cold[block] |= forward.all(|&(source, _)| cold[source]);
    }
    cold
}
