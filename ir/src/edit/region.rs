//! Duplicates single-entry regions of blocks, and then repairs SSA form in one batch.
//!
//! A region is entered only at its first block, so within the region and within each copy, a
//! definition still dominates its uses. Only the uses outside need repair. For those, a value and
//! its copies are treated as definitions of one variable, and [`Variables`] finds the one that
//! reaches each use.
//!
//! The graph stays scheduled during the copying, so that each pure node has a block and is copied
//! with it. The cost is O(nodes + copies + the live ranges of the values that leave a region).

use super::{Variable, Variables, schedule};
use crate::analysis::SideTable;
use crate::{Block, Edge, Graph, Node, Op};

/// Makes copies of regions. Two regions must be the same or share no block.
#[derive(Debug)]
pub struct RegionCopier {
    nodes: SideTable<Node, Latest<Node>>,
    blocks: SideTable<Block, Latest<Block>>,
    /// The first block of the region that each block is in.
    region: SideTable<Block, Option<Block>>,
    /// The block of each value that was copied.
    home: SideTable<Node, Option<Block>>,
    /// Each copied value, with the block and the node of a copy.
    values: Vec<(Node, Block, Node)>,
    stamp: u32,
}

/// The copy of a node or a block. It is valid only if `stamp` is that of the last call to `copy`.
#[derive(Clone, Copy, Debug, Default)]
struct Latest<T> {
    stamp: u32,
    copy: T,
}

impl RegionCopier {
    /// The most regions that a pass should copy in one graph. A value may be live across all of
    /// the graph, so this is what keeps the repair linear.
    pub const MAX_REGIONS: usize = 128;

    /// Schedules `graph`, until [`finish`](RegionCopier::finish). Regions are made of the blocks
    /// that it has now.
    pub fn new(graph: &mut Graph) -> RegionCopier {
        schedule(graph);
        RegionCopier {
            nodes: SideTable::new(graph.node_count(), Latest::default()),
            blocks: SideTable::new(graph.block_count(), Latest::default()),
            region: SideTable::new(graph.block_count(), None),
            home: SideTable::new(graph.node_count(), None),
            values: Vec::new(),
            stamp: 0,
        }
    }

    /// The number of nodes in `blocks` of a scheduled graph, leaving out constants.
    pub fn size(graph: &Graph, blocks: &[Block]) -> usize {
        let nodes = blocks.iter().flat_map(|&block| graph.body(block));
        blocks.len() + nodes.filter(|&&node| graph.op(node) != Op::Const).count()
    }

    /// Copies a region, given in reverse postorder, and returns the copy of its first block, to
    /// which no edge leads yet. Edges out of the region, and back to its first block, keep their
    /// targets.
    pub fn copy(&mut self, graph: &mut Graph, region: &[Block]) -> Block {
        self.stamp += 1;
        for &block in region {
            let copy = graph.add_block();
            graph.set_cold(copy, graph.is_cold(block));
            self.blocks[block] = Latest { stamp: self.stamp, copy };
            self.region[block] = Some(region[0]);
        }
        for &block in region {
            self.copy_nodes(graph, block);
            self.copy_ending(graph, block, region[0]);
        }
        self.block(region[0])
    }

    /// The counterpart of `node` in the last copy, or `node` itself if it was not copied.
    pub fn node(&self, node: Node) -> Node {
        self.nodes.get(node).filter(|last| last.stamp == self.stamp).map_or(node, |last| last.copy)
    }

    /// The counterpart of `block` in the last copy, or `block` itself if it was not copied.
    pub fn block(&self, block: Block) -> Block {
        let last = self.blocks.get(block).filter(|last| last.stamp == self.stamp);
        last.map_or(block, |last| last.copy)
    }

    fn copy_nodes(&mut self, graph: &mut Graph, block: Block) {
        let (to, mut inputs) = (self.block(block), Vec::new());
        for index in 0..graph.params(block).len() {
            let param = graph.params(block)[index];
            let copy = graph.add_param(to, graph.ty(param));
            self.record(param, block, copy);
        }
        for index in 0..graph.body(block).len() {
            let node = graph.body(block)[index];
            inputs.clear();
            inputs.extend(graph.inputs(node).map(|input| self.node(input)));
            // A constant is shared, and will float above both.
            if graph.op(node) != Op::Const {
                let copy = graph.add(graph.op(node), graph.ty(node), &inputs, graph.pos(node));
                graph.append(to, copy);
                self.record(node, block, copy);
            }
        }
    }

    fn record(&mut self, node: Node, block: Block, copy: Node) {
        self.nodes[node] = Latest { stamp: self.stamp, copy };
        self.home[node] = Some(block);
        self.values.push((node, self.block(block), copy));
    }

    fn copy_ending(&self, graph: &mut Graph, block: Block, first: Block) {
        let mut edges: Vec<Edge> = graph.edges(block).to_vec();
        for edge in &mut edges {
            let args: Vec<Node> = graph.args(*edge).map(|arg| self.node(arg)).collect();
            let target = if edge.target() == first { first } else { self.block(edge.target()) };
            *edge = graph.edge(target, &args).weighted(edge.weight());
        }
        let end = graph.terminator(block);
        let inputs: Vec<Node> = graph.inputs(end).map(|input| self.node(input)).collect();
        graph.terminate(self.block(block), graph.op(end), &inputs, &edges, graph.pos(end));
    }

    /// Gives each use outside a region the value that reaches it, and lets pure nodes float again.
    pub fn finish(self, graph: &mut Graph) {
        let mut repair = Repair {
            copier: &self,
            variables: Variables::default(),
            known: SideTable::new(graph.node_count(), None),
        };
        for block in graph.reverse_postorder() {
            rewrite_uses(graph, block, |graph, value| {
                repair.read(graph, value, block).unwrap_or(value)
            });
        }
        for &(node, block, copy) in &self.values {
            if let Some((variable, ..)) = repair.known[node] {
                repair.variables.define(variable, block, copy);
            }
        }
        repair.variables.finish(graph);
        graph.unschedule();
    }
}

/// Retargets one outgoing edge of `source` to `target`, keeping its arguments and weight.
pub fn redirect(graph: &mut Graph, (source, index): (Block, u32), target: Block) {
    let old = graph.edges(source)[index as usize];
    let args: Vec<Node> = graph.args(old).collect();
    let new = graph.edge(target, &args).weighted(old.weight());
    graph.set_edge(source, index as usize, new);
}

/// Replaces each input and each edge's argument in a block of a scheduled graph by what `new` gives for it.
#[inline]
pub fn rewrite_uses(
    graph: &mut Graph,
    block: Block,
    mut new: impl FnMut(&mut Graph, Node) -> Node,
) {
    for index in 0..=graph.body(block).len() {
        let user = graph.node_at(block, index);
        for index in 0..graph.stored_inputs(user).len() {
            let value = new(graph, graph.input(user, index));
            graph.set_input(user, index, value);
        }
    }
    for index in 0..graph.edges(block).len() {
        let edge = graph.edges(block)[index];
        for index in 0..graph.params(edge.target()).len() {
            let value = new(graph, graph.arg(edge, index));
            graph.set_arg(edge, index, value);
        }
    }
}

struct Repair<'a> {
    copier: &'a RegionCopier,
    variables: Variables,
    /// For each value that is used outside its region: its variable, the last block that read it,
    /// and the placeholder of that read.
    known: SideTable<Node, Option<(Variable, Block, Node)>>,
}

impl Repair<'_> {
    /// A placeholder for `value` in `block`, if the value was copied and the block is outside its
    /// region.
    #[inline]
    fn read(&mut self, graph: &mut Graph, value: Node, block: Block) -> Option<Node> {
        let home = (*self.copier.home.get(value)?)?;
        if self.copier.region.get(block) == Some(&self.copier.region[home]) {
            return None;
        }
        let variable = match self.known[value] {
            Some((_, reader, stand_in)) if reader == block => return Some(stand_in),
            Some((variable, ..)) => variable,
            None => {
                let variable = self.variables.declare(graph.ty(value));
                self.variables.define(variable, home, value);
                variable
            }
        };
        let stand_in = self.variables.read(graph, variable, block);
        self.known[value] = Some((variable, block, stand_in));
        Some(stand_in)
    }
}
