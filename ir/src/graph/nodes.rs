//! Making, reading and replacing nodes.

use super::Graph;
use crate::{EntityRef, Node, Op, Pos, Type};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(super) struct NodeData {
    pub op: Op,
    /// Up to two inputs. If there are more, this is the start and the length of their list. A
    /// scalar constant keeps its two halves here, a vector constant its index, and a `Gone` node
    /// its replacement.
    pub slots: [Node; 2],
    pub pos: Pos,
    pub ty: Type,
    /// The number of inputs in `slots`, or `SPILLED`.
    pub inline: u8,
}

pub(super) const SPILLED: u8 = u8::MAX;

const _: () = assert!(size_of::<NodeData>() == 24);

impl NodeData {
    #[inline]
    pub fn spilled(&self) -> Range<usize> {
        let [start, len] = self.slots.map(Node::index);
        start..start + len
    }
}

impl Graph {
    /// Adds a node. A pure one is ready for use; any other must be put in a block.
    #[inline]
    pub fn add(&mut self, op: Op, ty: Type, inputs: &[Node], pos: Pos) -> Node {
        let (slots, inline) = self.pack(inputs);
        self.nodes.push(NodeData { op, slots, pos, ty, inline });
        Node::new(self.nodes.len() - 1)
    }

    #[inline]
    fn pack(&mut self, inputs: &[Node]) -> ([Node; 2], u8) {
        let unused = Node::default();
        match *inputs {
            [] => ([unused; 2], 0),
            [a] => ([a, unused], 1),
            [a, b] => ([a, b], 2),
            _ => {
                let list = self.lists.list(inputs.iter().copied());
                ([list.start, list.len].map(Node::from_bits), SPILLED)
            }
        }
    }

    /// Adds a constant. Bits beyond the type's width are dropped.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Node {
        let node = self.add(Op::Const, ty, &[], Pos::default());
        self.store_bits(node, bits);
        node
    }

    /// Adds an integer constant.
    #[inline]
    pub fn int_constant(&mut self, ty: Type, value: i64) -> Node {
        self.constant(ty, value as u128)
    }

    #[inline]
    fn store_bits(&mut self, node: Node, bits: u128) {
        let data = &mut self.nodes[node.index()];
        let mut payload = data.ty.truncate(bits) as u64;
        if data.ty == Type::V128 {
            payload = self.vectors.len() as u64;
            self.vectors.push(bits);
        }
        (data.op, data.inline) = (Op::Const, 0);
        data.slots = [payload as u32, (payload >> 32) as u32].map(Node::from_bits);
    }

    /// The number of nodes in the table, garbage included: the size for a side table.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// What the node does.
    #[inline]
    pub fn op(&self, node: Node) -> Op {
        self.nodes[node.index()].op
    }

    /// The type of the node's value.
    #[inline]
    pub fn ty(&self, node: Node) -> Type {
        self.nodes[node.index()].ty
    }

    /// Where the node came from.
    #[inline]
    pub fn pos(&self, node: Node) -> Pos {
        self.nodes[node.index()].pos
    }

    /// Changes where the node is said to come from.
    pub fn set_pos(&mut self, node: Node, pos: Pos) {
        self.nodes[node.index()].pos = pos;
    }

    /// A constant's bits, zero-extended.
    #[inline]
    pub fn bits(&self, node: Node) -> Option<u128> {
        let data = &self.nodes[node.index()];
        let [low, high] = data.slots.map(|half| u64::from(half.as_bits()));
        (data.op == Op::Const).then(|| match data.ty {
            Type::V128 => self.vectors[low as usize],
            _ => u128::from(high << 32 | low),
        })
    }

    /// An integer constant's value, sign-extended.
    #[inline]
    pub fn int(&self, node: Node) -> Option<i64> {
        let ty = self.ty(node);
        self.bits(node).filter(|_| ty.is_int()).map(|bits| ty.signed(bits))
    }

    #[inline]
    pub(crate) fn stored_inputs(&self, node: Node) -> &[Node] {
        let data = &self.nodes[node.index()];
        if data.inline == SPILLED {
            &self.lists[data.spilled()]
        } else {
            &data.slots[..data.inline.into()]
        }
    }

    #[inline]
    fn stored_inputs_mut(&mut self, node: Node) -> &mut [Node] {
        let data = &mut self.nodes[node.index()];
        if data.inline == SPILLED {
            &mut self.lists[data.spilled()]
        } else {
            &mut data.slots[..data.inline.into()]
        }
    }

    /// The node's inputs, with replacements followed.
    #[inline]
    pub fn inputs(
        &self,
        node: Node,
    ) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + Clone + '_ {
        self.stored_inputs(node).iter().map(|&input| self.resolve(input))
    }

    /// One input, with replacements followed.
    #[inline]
    pub fn input(&self, node: Node, index: usize) -> Node {
        self.resolve(self.stored_inputs(node)[index])
    }

    /// The underlying reference, without the casts and null checks that pass it on. It looks
    /// through at most 16 of them, which keeps it O(1). Stopping early only loses precision.
    #[inline]
    pub fn identity(&self, mut reference: Node) -> Node {
        for _ in 0..16 {
            if !self.op(reference).is_alias() {
                break;
            }
            reference = self.input(reference, 0);
        }
        reference
    }

    /// Changes one input.
    #[inline]
    pub fn set_input(&mut self, node: Node, index: usize, input: Node) {
        self.stored_inputs_mut(node)[index] = input;
    }

    /// Changes what a node does, keeping its id, type and position. If it becomes pure, it floats.
    #[inline]
    pub fn rewrite(&mut self, node: Node, op: Op, inputs: &[Node]) {
        self.needs_sweep |= !self.op(node).is_pure() && op.is_pure();
        let (slots, inline) = self.pack(inputs);
        let data = &mut self.nodes[node.index()];
        (data.op, data.slots, data.inline) = (op, slots, inline);
    }

    /// Turns a node into a constant of its type.
    #[inline]
    pub fn rewrite_as_constant(&mut self, node: Node, bits: u128) {
        self.needs_sweep |= !self.op(node).is_pure();
        self.store_bits(node, bits);
    }

    /// Makes every user of `old` use `new`, and takes `old` out of its block's body.
    /// A parameter must also be dropped with [`retain_params`](Graph::retain_params).
    #[inline]
    pub fn replace(&mut self, old: Node, new: Node) {
        let (old, new) = (self.resolve(old), self.resolve(new));
        if old != new {
            self.forward(old, new);
        }
    }

    /// Takes a node that nothing uses out of its block's body.
    #[inline]
    pub fn remove(&mut self, node: Node) {
        self.forward(node, node);
    }

    #[inline]
    fn forward(&mut self, node: Node, to: Node) {
        let data = &mut self.nodes[node.index()];
        (data.op, data.slots[0], data.inline) = (Op::Gone, to, 0);
        self.needs_sweep = true;
    }

    /// The node that has replaced `node`, or `node` itself.
    #[inline]
    pub fn resolve(&self, mut node: Node) -> Node {
        loop {
            let data = &self.nodes[node.index()];
            if !matches!(data.op, Op::Gone) || data.slots[0] == node {
                return node;
            }
            node = data.slots[0];
        }
    }

    /// Like [`resolve`](Graph::resolve), with path compression to speed up later reads.
    #[inline]
    pub fn resolve_mut(&mut self, mut node: Node) -> Node {
        let end = self.resolve(node);
        while node != end {
            node = std::mem::replace(&mut self.nodes[node.index()].slots[0], end);
        }
        end
    }

    /// Resolves all replacements. The driver does this after each pass. O(nodes), or nothing if
    /// there were none.
    pub fn sweep(&mut self) {
        if !std::mem::take(&mut self.needs_sweep) {
            return;
        }
        for node in (0..self.nodes.len()).map(Node::new) {
            for index in 0..self.stored_inputs(node).len() {
                let input = self.resolve_mut(self.stored_inputs(node)[index]);
                self.set_input(node, index, input);
            }
        }
        for block in 0..self.blocks.len() {
            let (nodes, scheduled) = (&self.nodes, self.scheduled);
            self.lists.retain_in(&mut self.blocks[block].body, |_, node| {
                let op = nodes[node.index()].op;
                !matches!(op, Op::Gone) && (scheduled || !op.is_pure())
            });
            for edge in self.blocks[block].edges.range() {
                for arg in self.edges[edge].args.range() {
                    self.lists[arg] = self.resolve_mut(self.lists[arg]);
                }
            }
        }
    }
}
