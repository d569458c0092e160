//! Orders in which to visit the live blocks and nodes. All are O(nodes).

use super::SideTable;
use crate::{Block, Graph, Node};

impl Graph {
    /// The reachable blocks, each before its successors except across a loop's back edge.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        self.depth_first(|_, _| {})
    }

    /// Calls `enter(block, parent)` in preorder for all but the entry; returns reverse postorder.
    pub(super) fn depth_first(&self, mut enter: impl FnMut(Block, Block)) -> Vec<Block> {
        let mut order = Vec::with_capacity(self.block_count());
        let mut seen = SideTable::new(self.block_count(), false);
        seen[Graph::ENTRY] = true;
        let mut stack = vec![(Graph::ENTRY, self.edges(Graph::ENTRY))];
        while let Some((block, edges)) = stack.last_mut() {
            // The last edge goes first, so that the first comes first once reversed.
            let Some(edge) = edges.split_off_last() else {
                order.push(*block);
                stack.pop();
                continue;
            };
            if !std::mem::replace(&mut seen[edge.target()], true) {
                enter(edge.target(), *block);
                stack.push((edge.target(), self.edges(edge.target())));
            }
        }
        order.reverse();
        order
    }

    /// Every live node, each after its inputs, with fixed nodes in program order.
    pub fn nodes_inputs_first(&self) -> Vec<Node> {
        self.nodes_of(&self.reverse_postorder())
    }

    /// The live pure nodes, each after its inputs.
    pub fn pure_nodes_inputs_first(&self) -> Vec<Node> {
        let mut nodes = self.nodes_inputs_first();
        nodes.retain(|&node| self.op(node).is_pure());
        nodes
    }

    /// The nodes of `blocks` and the pure nodes that they need, each after its inputs.
    pub fn nodes_of(&self, blocks: &[Block]) -> Vec<Node> {
        let mut walk = Walk::new(self);
        for &block in blocks {
            walk.block(block);
        }
        walk.order
    }

    /// Like [`nodes_of`](Graph::nodes_of), in one list for each block: a pure node is listed with
    /// the first block that needs it.
    pub fn nodes_by_block(&self, blocks: &[Block]) -> Vec<Vec<Node>> {
        let mut walk = Walk::new(self);
        let one = |&block| {
            walk.block(block);
            walk.order.drain(..).collect()
        };
        blocks.iter().map(one).collect()
    }
}

struct Walk<'a> {
    graph: &'a Graph,
    seen: SideTable<Node, bool>,
    stack: Vec<(Node, &'a [Node])>,
    order: Vec<Node>,
}

impl<'a> Walk<'a> {
    fn new(graph: &'a Graph) -> Self {
        let len = graph.node_count();
        Walk {
            graph,
            seen: SideTable::new(len, false),
            stack: Vec::new(),
            order: Vec::with_capacity(len),
        }
    }

    fn block(&mut self, block: Block) {
        let graph = self.graph;
        for &node in graph.params(block).iter().chain(graph.body(block)) {
            if graph.op(node) != crate::Op::Gone {
                self.visit(node);
            }
        }
        for &edge in graph.edges(block) {
            graph.args(edge).for_each(|arg| self.visit(arg));
        }
        self.visit(graph.terminator(block));
    }

    #[inline]
    fn visit(&mut self, root: Node) {
        if std::mem::replace(&mut self.seen[root], true) {
            return;
        }
        let (mut node, mut inputs) = (root, self.graph.stored_inputs(root));
        loop {
            if let Some(&input) = inputs.split_off_first() {
                let input = self.graph.resolve(input);
                if !std::mem::replace(&mut self.seen[input], true) {
                    self.stack.push((node, inputs));
                    (node, inputs) = (input, self.graph.stored_inputs(input));
                }
            } else {
                self.order.push(node);
                let Some(user) = self.stack.pop() else { return };
                (node, inputs) = user;
            }
        }
    }
}
