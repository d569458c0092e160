//! The loop forest of a graph, with the queries that the loop passes share. O(blocks log blocks).

use smallvec::SmallVec;
use tare_ir::analysis::{Cfg, Dominators, Groups, Loops, SideTable};
use tare_ir::{Block, Graph, Node};

/// The control flow of a graph that has loops, as it was when this was made.
pub struct LoopNest {
    /// The blocks and edges.
    pub cfg: Cfg,
    /// Their dominator tree.
    pub dominators: Dominators,
    /// The loops.
    pub loops: Loops,
    /// Each loop's blocks in reverse postorder, without those of the loops inside it.
    members: Groups<Block, Block>,
    has_inner: SideTable<Block, bool>,
    /// For each loop, the deepest block that dominates all its back edges.
    last_passed: SideTable<Block, Block>,
}

/// Whether some edge closes a cycle, reducible or not.
pub fn has_cycle(cfg: &Cfg) -> bool {
    // Sources are in order, so a retreating edge comes last.
    let last_source = |block| cfg.incoming(block).last().map(|&(source, _)| source);
    cfg.order().iter().any(|&to| last_source(to).is_some_and(|from| cfg.is_retreating(from, to)))
}

impl LoopNest {
    /// `None` if the graph has no loop.
    pub fn new(graph: &Graph) -> Option<LoopNest> {
        if graph.edges(Graph::ENTRY).is_empty() {
            return None;
        }
        let cfg = Cfg::new(graph);
        if !has_cycle(&cfg) {
            return None;
        }
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let pairs = cfg.order().iter().filter_map(|&block| Some((loops.innermost(block)?, block)));
        let members = Groups::new(graph.block_count(), pairs);
        let mut has_inner = SideTable::new(graph.block_count(), false);
        let mut last_passed = SideTable::new(graph.block_count(), Graph::ENTRY);
        for &header in loops.headers() {
            loops.parent(header).inspect(|&outer| has_inner[outer] = true);
            last_passed[header] = dominators.last_passed(&cfg, header);
        }
        Some(LoopNest { cfg, dominators, loops, members, has_inner, last_passed })
    }

    /// The blocks of a loop that has no other inside it, in reverse postorder.
    pub fn innermost_blocks(&self, header: Block) -> Option<&[Block]> {
        (!self.has_inner[header]).then(|| &self.members[header])
    }

    /// For each value, the depth in the dominator tree from which it is available.
    pub fn depths(&self, graph: &Graph) -> SideTable<Node, u32> {
        let mut depth = SideTable::new(graph.node_count(), 0);
        for (&block, nodes) in self.cfg.order().iter().zip(graph.nodes_by_block(self.cfg.order())) {
            for node in nodes {
                let of_inputs = || graph.inputs(node).map(|input| depth[input]).max().unwrap_or(0);
                depth[node] = if graph.op(node).is_pure() {
                    of_inputs()
                } else {
                    self.dominators.depth(block)
                };
            }
        }
        depth
    }

    /// The edges that enter the loop from outside.
    pub fn entries(&self, header: Block) -> SmallVec<[(Block, u32); 2]> {
        let incoming = self.cfg.incoming(header).iter().copied();
        incoming.filter(|&(source, _)| !self.dominators.dominates(header, source)).collect()
    }

    /// The loop's back edges.
    pub fn back_edges(&self, header: Block) -> SmallVec<[(Block, u32); 2]> {
        let incoming = self.cfg.incoming(header).iter().copied();
        incoming.filter(|&(source, _)| self.dominators.dominates(header, source)).collect()
    }

    /// Whether every complete iteration of the loop executes `block`, which must be in the loop.
    pub fn every_round_passes(&self, header: Block, block: Block) -> bool {
        self.dominators.dominates(block, self.last_passed[header])
    }

    /// If `block`, whose innermost loop is that of `header`, ends in a choice between staying in
    /// the loop and leaving it, the index of the edge that stays.
    pub fn staying_edge(&self, graph: &Graph, header: Block, block: Block) -> Option<usize> {
        let &[first, second] = graph.edges(block) else { return None };
        // An edge can enter only one loop at a time.
        let stays = |target: Block| {
            self.loops.innermost(target) == Some(header)
                || self.loops.is_header(target) && self.loops.parent(target) == Some(header)
        };
        let is_branch = graph.op(graph.terminator(block)) == tare_ir::Op::Branch;
        let [first, second] = [first, second].map(|edge| stays(edge.target()));
        (is_branch && first != second).then_some(usize::from(second))
    }
}
