//! The control-flow graph: blocks, their parameters and bodies, and the edges between them.

use super::Graph;
use super::pool::List;
use crate::{Block, EntityRef, Node, Op, Pos, TrapKind, Type};

#[derive(Clone, Copy, Debug)]
pub(super) struct BlockData {
    pub params: List,
    pub body: List,
    pub edges: List,
    pub terminator: Node,
    pub cold: bool,
}

/// A control-flow edge, with the arguments for its target's parameters. It owns its argument list,
/// so two terminators must not share an edge.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub(super) target: Block,
    pub(super) args: List,
    pub(super) weight: u32,
}

impl Edge {
    /// The block that the edge leads to.
    #[inline]
    pub fn target(self) -> Block {
        self.target
    }

    /// How often the edge is taken, relative to the block's other edges. All are 0 if that is
    /// unknown.
    #[inline]
    pub fn weight(self) -> u32 {
        self.weight
    }

    /// The same edge with another weight.
    #[must_use]
    pub fn weighted(self, weight: u32) -> Edge {
        Edge { weight, ..self }
    }
}

impl Graph {
    /// Adds an empty block, which traps until it is given a terminator.
    pub fn add_block(&mut self) -> Block {
        let terminator = self.add(Op::Trap(TrapKind::Unreachable), Type::None, &[], Pos::default());
        let (params, body, edges) = Default::default();
        self.blocks.push(BlockData { params, body, edges, terminator, cold: false });
        Block::new(self.blocks.len() - 1)
    }

    /// The number of blocks in the table, unreachable ones included: the size for a side table.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The block's parameters.
    #[inline]
    pub fn params(&self, block: Block) -> &[Node] {
        self.lists.get(self.blocks[block.index()].params)
    }

    /// Adds a parameter. Each edge into the block then needs one more argument.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Node {
        let param = self.add(Op::Param, ty, &[], Pos::default());
        self.lists.push_to(&mut self.blocks[block.index()].params, param);
        param
    }

    /// Drops the parameters whose `keep` is false, and their arguments on the `incoming` edges,
    /// each given as its source and its index there.
    pub fn retain_params(&mut self, block: Block, incoming: &[(Block, u32)], keep: &[bool]) {
        self.lists.retain_in(&mut self.blocks[block.index()].params, |index, _| keep[index]);
        for &(source, index) in incoming {
            let edge = &mut self.edges.get_mut(self.blocks[source.index()].edges)[index as usize];
            self.lists.retain_in(&mut edge.args, |index, _| keep[index]);
        }
    }

    /// The nodes in the block, in order, without its parameters and terminator.
    #[inline]
    pub fn body(&self, block: Block) -> &[Node] {
        self.lists.get(self.blocks[block.index()].body)
    }

    /// Puts a node at the end of the block's body.
    #[inline]
    pub fn append(&mut self, block: Block, node: Node) {
        self.lists.push_to(&mut self.blocks[block.index()].body, node);
    }

    /// Replaces the block's body.
    pub fn set_body(&mut self, block: Block, body: &[Node]) {
        self.lists.assign(&mut self.blocks[block.index()].body, body);
    }

    /// The node that ends the block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Node {
        self.blocks[block.index()].terminator
    }

    /// Replaces the block's terminator and its outgoing edges.
    pub fn terminate(&mut self, block: Block, op: Op, inputs: &[Node], edges: &[Edge], pos: Pos) {
        let terminator = self.terminator(block);
        self.rewrite(terminator, op, inputs);
        self.set_pos(terminator, pos);
        self.edges.assign(&mut self.blocks[block.index()].edges, edges);
    }

    /// Ends the block with a jump, at its old terminator's position.
    pub fn jump(&mut self, block: Block, edge: Edge) {
        self.terminate(block, Op::Jump, &[], &[edge], self.pos(self.terminator(block)));
    }

    /// Replaces the block's branch or switch with a jump along its edge `index`.
    pub fn fold_branch(&mut self, block: Block, index: usize) {
        self.jump(block, self.edges(block)[index].weighted(0));
    }

    /// The index of the edge that the block's branch or switch takes if its input is `bits`.
    #[inline]
    pub fn chosen_edge(&self, block: Block, bits: u128) -> usize {
        match self.op(self.terminator(block)) {
            Op::Branch => usize::from(bits == 0),
            _ => (bits as usize).min(self.edges(block).len() - 1),
        }
    }

    /// Puts a new block without parameters on an edge, and returns it.
    pub fn split_edge(&mut self, source: Block, index: usize) -> Block {
        let (edge, between) = (self.edges(source)[index], self.add_block());
        self.terminate(
            between,
            Op::Jump,
            &[],
            &[edge.weighted(0)],
            self.pos(self.terminator(source)),
        );
        let detour = self.edge(between, &[]).weighted(edge.weight());
        self.set_edge(source, index, detour);
        between
    }

    /// The node at `index` in the block's body, or the terminator if `index` is past its end.
    #[inline]
    pub fn node_at(&self, block: Block, index: usize) -> Node {
        self.body(block).get(index).copied().unwrap_or(self.terminator(block))
    }

    /// Makes an edge for [`terminate`](Graph::terminate) or [`set_edge`](Graph::set_edge).
    #[inline]
    pub fn edge(&mut self, target: Block, args: &[Node]) -> Edge {
        Edge { target, args: self.lists.list(args.iter().copied()), weight: 0 }
    }

    /// The block's outgoing edges.
    #[inline]
    pub fn edges(&self, block: Block) -> &[Edge] {
        self.edges.get(self.blocks[block.index()].edges)
    }

    /// Replaces one outgoing edge of the block.
    #[inline]
    pub fn set_edge(&mut self, block: Block, index: usize, edge: Edge) {
        self.edges.get_mut(self.blocks[block.index()].edges)[index] = edge;
    }

    /// The values that an edge gives its target's parameters, with replacements followed.
    #[inline]
    pub fn args(
        &self,
        edge: Edge,
    ) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + Clone + '_ {
        self.lists.get(edge.args).iter().map(|&arg| self.resolve(arg))
    }

    /// One argument of an edge, with replacements followed.
    #[inline]
    pub fn arg(&self, edge: Edge, index: usize) -> Node {
        self.resolve(self.lists.get(edge.args)[index])
    }

    /// Changes one argument of an edge.
    #[inline]
    pub fn set_arg(&mut self, edge: Edge, index: usize, arg: Node) {
        self.lists.get_mut(edge.args)[index] = arg;
    }

    /// Adds an argument to one outgoing edge of the block.
    pub fn push_arg(&mut self, block: Block, index: usize, arg: Node) {
        let edge = &mut self.edges.get_mut(self.blocks[block.index()].edges)[index];
        self.lists.push_to(&mut edge.args, arg);
    }

    /// Whether the block is expected to run rarely.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    /// Says whether the block is expected to run rarely.
    pub fn set_cold(&mut self, block: Block, cold: bool) {
        self.blocks[block.index()].cold = cold;
    }

    /// Moves the body from index `at` on, and the terminator, to a new block. The old block is
    /// left to be given a terminator. O(1).
    pub fn split_block(&mut self, block: Block, at: usize) -> Block {
        let tail = self.add_block();
        self.swap_endings(block, tail);
        self.blocks[tail.index()].body = self.blocks[block.index()].body.split_off(at as u32);
        self.set_cold(tail, self.is_cold(block));
        tail
    }

    /// Moves the body and the terminator of `next` to the end of `block`. `block` must be the only
    /// predecessor of `next`, and the parameters of `next` must already have been replaced.
    pub fn merge_blocks(&mut self, block: Block, next: Block) {
        for index in std::mem::take(&mut self.blocks[next.index()].body).range() {
            self.append(block, self.lists[index]);
        }
        self.swap_endings(block, next);
        self.terminate(next, Op::Trap(TrapKind::Unreachable), &[], &[], Pos::default());
    }

    fn swap_endings(&mut self, a: Block, b: Block) {
        let [a, b] =
            self.blocks.get_disjoint_mut([a.index(), b.index()]).expect("two different blocks");
        std::mem::swap(&mut a.terminator, &mut b.terminator);
        std::mem::swap(&mut a.edges, &mut b.edges);
    }
}
