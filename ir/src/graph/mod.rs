//! One function's graph, in a few flat tables.

mod blocks;
mod copy;
mod handlers;
mod nodes;
mod pool;
mod positions;

pub use blocks::Edge;
pub use positions::{Position, Site};

use crate::{Block, FuncId, Type};
use pool::Pool;

/// One function in SSA form: a control-flow graph of fixed nodes, and the pure nodes that they use.
///
/// Only what is reachable from the entry block has meaning. [`compact`](Graph::compact) drops the
/// rest, so a pass need not delete anything. There are no use lists. Instead,
/// [`replace`](Graph::replace) turns the old node into a forwarding pointer. Reads of inputs follow
/// such pointers, and [`sweep`](Graph::sweep) eliminates them.
#[derive(Clone, Debug)]
pub struct Graph {
    nodes: Pool<nodes::NodeData>,
    blocks: Pool<blocks::BlockData>,
    edges: Pool<Edge>,
    /// Long input lists, and blocks' parameters, bodies and edge arguments.
    lists: Pool<crate::Node>,
    vectors: Pool<u128>,
    positions: Pool<Position>,
    scheduled: bool,
    needs_sweep: bool,
    is_osr: bool,
    is_settled: bool,
}

impl Graph {
    /// The block where the function starts. No edge leads to it.
    pub const ENTRY: Block = Block::FIRST;

    /// A graph of just the entry block, with the function's parameters.
    pub fn new(function: FuncId, params: &[Type]) -> Graph {
        let mut graph = Graph::empty();
        graph.add_position(Position::new(Site::new(function, 0), None));
        graph.add_block();
        for &ty in params {
            graph.add_param(Graph::ENTRY, ty);
        }
        graph
    }

    fn empty() -> Graph {
        Graph {
            nodes: Pool::default(),
            blocks: Pool::default(),
            edges: Pool::default(),
            lists: Pool::default(),
            vectors: Pool::default(),
            positions: Pool::default(),
            scheduled: false,
            needs_sweep: false,
            is_osr: false,
            is_settled: false,
        }
    }

    /// Whether this is an entry for on-stack replacement, whose parameters differ from the
    /// function's.
    pub fn is_osr(&self) -> bool {
        self.is_osr
    }

    pub(crate) fn into_osr(self) -> Graph {
        Graph { is_osr: true, ..self }
    }

    /// Whether the inliner's last run found nothing to inline, so that another round can be
    /// skipped.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// Sets [`is_settled`](Graph::is_settled).
    pub fn set_settled(&mut self, is_settled: bool) {
        self.is_settled = is_settled;
    }

    /// The function that this is the graph of.
    pub fn function(&self) -> FuncId {
        self.positions[0].site().function()
    }

    /// Whether the pure nodes have been placed in blocks.
    pub fn is_scheduled(&self) -> bool {
        self.scheduled
    }

    pub(crate) fn mark_scheduled(&mut self) {
        self.scheduled = true;
    }

    /// Lets the pure nodes float again.
    pub fn unschedule(&mut self) {
        self.needs_sweep |= std::mem::take(&mut self.scheduled);
        self.sweep();
    }

    /// The size of the graph's tables in bytes, which is what a clone copies.
    pub fn bytes(&self) -> usize {
        let skeleton = self.blocks.bytes() + self.edges.bytes() + self.lists.bytes();
        self.nodes.bytes() + skeleton + self.vectors.bytes() + self.positions.bytes()
    }

    /// The number of nodes that the entry reaches, parameters and terminators included. O(nodes).
    pub fn live_nodes(&self) -> usize {
        self.nodes_inputs_first().len()
    }
}
