//! The skeleton as petgraph sees it.

use super::{Edge, Graph};
use crate::Block;
use petgraph::visit::{GraphBase, GraphRef, IntoNeighbors, Visitable};
use rustc_hash::FxHashSet;
use std::iter::Map;
use std::slice::Iter;

/// A graph's blocks and edges, for petgraph's traversals and algorithms.
#[derive(Clone, Copy, Debug)]
pub struct BlockView<'a>(&'a Graph);

impl Graph {
    /// The blocks and edges, for petgraph's traversals and algorithms.
    pub fn block_view(&self) -> BlockView<'_> {
        BlockView(self)
    }
}

impl GraphBase for BlockView<'_> {
    type NodeId = Block;
    type EdgeId = (Block, usize);
}

impl GraphRef for BlockView<'_> {}

impl<'a> IntoNeighbors for BlockView<'a> {
    type Neighbors = Map<Iter<'a, Edge>, fn(&Edge) -> Block>;

    fn neighbors(self, block: Block) -> Self::Neighbors {
        self.0.edges(block).iter().map(|edge| edge.target)
    }
}

impl Visitable for BlockView<'_> {
    type Map = FxHashSet<Block>;

    fn visit_map(&self) -> Self::Map {
        FxHashSet::default()
    }

    fn reset_map(&self, map: &mut Self::Map) {
        map.clear();
    }
}
