//! The control-flow graph: the reachable blocks in reverse postorder, and their predecessors. One
//! depth-first search computes it, in O(blocks + edges).

use super::{Groups, SideTable};
use crate::{Block, Graph};

/// A snapshot of a graph's control flow. Later edits to the graph do not update it.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    rank: SideTable<Block, u32>,
    incoming: Groups<Block, (Block, u32)>,
    /// The depth-first tree in preorder, as (block, parent).
    pub(super) preorder: Vec<(Block, Block)>,
    pub(super) block_count: usize,
}

impl Cfg {
    /// Analyses `graph`.
    pub fn new(graph: &Graph) -> Cfg {
        let block_count = graph.block_count();
        let mut preorder = Vec::with_capacity(block_count);
        preorder.push((Graph::ENTRY, Graph::ENTRY));
        let order = graph.depth_first(|block, parent| preorder.push((block, parent)));
        let mut rank = SideTable::new(block_count, u32::MAX);
        order.iter().zip(0..).for_each(|(&block, index)| rank[block] = index);
        let edges = order.iter().flat_map(|&source| {
            let edges = graph.edges(source).iter().zip(0..);
            edges.map(move |(edge, index)| (edge.target(), (source, index)))
        });
        Cfg { incoming: Groups::new(block_count, edges), order, rank, preorder, block_count }
    }

    /// The reachable blocks in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The block's index in [`order`](Cfg::order).
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block]
    }

    /// Whether the entry reaches the block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != u32::MAX
    }

    /// Whether an edge from `source` to `target` goes backwards in reverse postorder. Every cycle
    /// has such an edge, even an irreducible one.
    #[inline]
    pub fn is_retreating(&self, source: Block, target: Block) -> bool {
        self.rank[target] <= self.rank[source]
    }

    /// The edges into the block from reachable blocks, each as its source and its index there,
    /// in the order of their sources.
    #[inline]
    pub fn incoming(&self, block: Block) -> &[(Block, u32)] {
        &self.incoming[block]
    }
}
