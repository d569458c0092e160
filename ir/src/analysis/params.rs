//! Maps each block parameter to its incoming arguments, which are the inputs of a phi node in other
//! IRs. Building the index is O(blocks + parameters).

use super::{Cfg, SideTable};
use crate::{Block, Graph, Node};

/// The block and index of each parameter.
pub struct Params(SideTable<Node, (Block, u32)>);

impl Params {
    /// Analyses `graph`.
    pub fn new(graph: &Graph, cfg: &Cfg) -> Params {
        let mut places = SideTable::new(graph.node_count(), (Graph::ENTRY, 0));
        for &block in cfg.order() {
            for (&param, index) in graph.params(block).iter().zip(0..) {
                places[param] = (block, index);
            }
        }
        Params(places)
    }

    /// The block and index of a parameter. `None` for the function's own, and for any other node.
    #[inline]
    pub fn place(&self, node: Node) -> Option<(Block, u32)> {
        self.0.get(node).copied().filter(|&(block, _)| block != Graph::ENTRY)
    }

    /// The argument for `param` on each edge into its block.
    #[inline]
    pub fn arguments(&self, graph: &Graph, cfg: &Cfg, param: Node) -> impl Iterator<Item = Node> {
        let (block, index) = self.0[param];
        let edges =
            cfg.incoming(block).iter().map(|&(source, edge)| graph.edges(source)[edge as usize]);
        edges.map(move |edge| graph.arg(edge, index as usize))
    }
}
