//! Static prediction of the blocks that rarely run, by one backward and one forward sweep. The
//! result only guides heuristics, so a wrong prediction costs speed alone. O(blocks + edges).

use super::{Cfg, SideTable};
use crate::{Block, Graph, Op};

/// Finds the cold blocks. A block is cold if it is marked so, if all its paths end in a trap, a
/// throw or a cold block, or if only cold blocks lead to it. Coldness does not spread backwards
/// around a loop, because a program may do all its work in a loop and then exit by trapping.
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
