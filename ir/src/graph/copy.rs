//! Bulk copies that renumber nodes and blocks: compacting a graph, and copying a callee in for
//! inlining.

use super::blocks::BlockData;
use super::nodes::SPILLED;
use super::{Edge, Graph, Position};
use crate::{Block, EntityRef, Node, Op, Pos, Type};

impl Graph {
    /// Drops all unreachable blocks and unused nodes. The rest are renumbered in their old order.
    /// O(nodes).
    pub fn compact(&mut self) {
        self.sweep();
        let mut blocks = self.reverse_postorder();
        let live = self.nodes_of(&blocks);
        blocks.sort_unstable();

        let mut node_ids = vec![u32::MAX; self.node_count()];
        live.iter().for_each(|node| node_ids[node.index()] = 0);
        node_ids.iter_mut().filter(|id| **id == 0).zip(0..).for_each(|(id, next)| *id = next);
        let mut block_ids = vec![Block::default(); self.block_count()];
        blocks
            .iter()
            .enumerate()
            .for_each(|(next, block)| block_ids[block.index()] = Block::new(next));
        let renumber = |node: &Node| Node::from_bits(node_ids[node.index()]);

        let mut new = Graph {
            scheduled: self.scheduled,
            is_osr: self.is_osr,
            is_settled: self.is_settled,
            ..Graph::empty()
        };
        // Room for what the next passes add.
        new.nodes.reserve_exact(live.len() + live.len() / 4);
        new.blocks.reserve_exact(blocks.len());
        new.lists.reserve_exact(live.len());
        new.edges.reserve_exact(blocks.iter().map(|&block| self.edges(block).len()).sum());
        for (old, _) in self.nodes.iter().zip(&node_ids).filter(|(_, id)| **id != u32::MAX) {
            let mut data = *old;
            if data.inline == SPILLED {
                let inputs = new.lists.list(self.lists[old.spilled()].iter().map(renumber));
                data.slots[0] = Node::from_bits(inputs.start);
            } else {
                let inputs = &mut data.slots[..old.inline.into()];
                inputs.iter_mut().for_each(|input| *input = renumber(input));
            }
            new.nodes.push(data);
        }
        for block in blocks {
            let old = self.blocks[block.index()];
            let params = new.lists.list(self.lists.get(old.params).iter().map(renumber));
            let body = new.lists.list(self.lists.get(old.body).iter().map(renumber));
            let edges = new.edges.list(self.edges.get(old.edges).iter().map(|edge| Edge {
                target: block_ids[edge.target.index()],
                args: new.lists.list(self.lists.get(edge.args).iter().map(renumber)),
                weight: edge.weight,
            }));
            let terminator = renumber(&old.terminator);
            new.blocks.push(BlockData { params, body, edges, terminator, ..old });
        }
        new.vectors = std::mem::take(&mut self.vectors);
        new.positions = std::mem::take(&mut self.positions);
        *self = new;
    }

    /// Copies all of `callee` into this graph, with positions that are inlined at `call`. The
    /// callee must be swept and unscheduled. Returns the copy of its entry, which its other blocks
    /// follow to the end of the table. The caller must still add an edge to that block and rewrite
    /// the returns. O(callee).
    pub fn graft(&mut self, callee: &Graph, call: Pos) -> Block {
        debug_assert!(!callee.scheduled && !callee.needs_sweep);
        let [nodes, blocks, edges, lists, vectors, positions] = [
            self.nodes.len(),
            self.blocks.len(),
            self.edges.len(),
            self.lists.len(),
            self.vectors.len(),
            self.positions.len(),
        ]
        .map(|len| len as u32);
        let shift = |node: Node, by: u32| Node::from_bits(node.as_bits() + by);
        let shift_pos = |pos: Pos| Pos::from_bits(pos.as_bits() + positions);

        self.nodes.extend(callee.nodes.iter().map(|&(mut data)| {
            data.pos = shift_pos(data.pos);
            match (data.op, data.inline) {
                (Op::Const, _) if data.ty == Type::V128 => {
                    data.slots[0] = shift(data.slots[0], vectors)
                }
                (Op::Const, _) => {}
                (_, SPILLED) => data.slots[0] = shift(data.slots[0], lists),
                _ => data.slots = data.slots.map(|input| shift(input, nodes)),
            }
            data
        }));
        self.blocks.extend(callee.blocks.iter().map(|block| BlockData {
            params: block.params.shifted(lists),
            body: block.body.shifted(lists),
            edges: block.edges.shifted(edges),
            terminator: shift(block.terminator, nodes),
            cold: block.cold,
        }));
        self.edges.extend(callee.edges.iter().map(|edge| Edge {
            target: Block::from_bits(edge.target.as_bits() + blocks),
            args: edge.args.shifted(lists),
            weight: edge.weight,
        }));
        self.lists.extend(callee.lists.iter().map(|&node| shift(node, nodes)));
        self.vectors.extend_from_slice(&callee.vectors);
        self.positions.extend(callee.positions.iter().map(|position| {
            Position::new(position.site(), Some(position.inlined_at().map_or(call, shift_pos)))
        }));
        Block::from_bits(blocks)
    }
}
