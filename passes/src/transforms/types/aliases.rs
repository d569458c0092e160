//! A scoped table that maps each reference to its most precisely typed alias in the blocks that
//! dominate the current one.

use tare::ir::{Block, Dominators, Graph, Node, Op, RefType, SideTable};

pub(super) struct Aliases {
    /// For the node that originally produced a reference, the index in `open` of its best alias.
    best: SideTable<Node, Option<u32>>,
    /// The aliases in scope, from the outermost dominator inwards.
    open: Vec<Alias>,
    block: Block,
    /// The `Refine` nodes created so far, each with the block at whose start it belongs.
    made: Vec<(Block, Node)>,
    /// Pending insertions, in order: the block, the existing node, and the new node that goes
    /// before it.
    inserted: Vec<(Block, Node, Node)>,
}

struct Alias {
    identity: Node,
    ty: RefType,
    block: Block,
    /// The alias node if `is_made`, and otherwise the input that it will have.
    node: Node,
    is_made: bool,
    outer: Option<u32>,
}

impl Aliases {
    pub fn new(nodes: usize) -> Aliases {
        Aliases {
            best: SideTable::new(nodes, None),
            open: Vec::new(),
            block: Graph::ENTRY,
            made: Vec::new(),
            inserted: Vec::new(),
        }
    }

    /// Goes on to the next block in the dominator tree's preorder.
    pub fn enter(&mut self, block: Block, dominators: &Dominators) {
        self.block = block;
        while let Some(left) = self.open.pop_if(|alias| !dominators.dominates(alias.block, block)) {
            self.best[left.identity] = left.outer;
        }
    }

    /// Records a check that has just been passed.
    pub fn add(&mut self, identity: Node, node: Node, ty: RefType) {
        self.push(Alias { identity, ty, block: self.block, node, is_made: true, outer: None });
    }

    /// Records a type that holds from the start of `block`. The alias node is created only on
    /// demand.
    pub fn promise(&mut self, identity: Node, input: Node, ty: RefType, block: Block) {
        self.push(Alias { identity, ty, block, node: input, is_made: false, outer: None });
    }

    /// Schedules `new` for insertion just before `old` in the current block.
    pub fn put_before(&mut self, old: Node, new: Node) {
        self.inserted.push((self.block, old, new));
    }

    fn push(&mut self, alias: Alias) {
        self.best.grow(alias.identity.as_u32() as usize + 1, None);
        let outer = self.best[alias.identity].replace(self.open.len() as u32);
        self.open.push(Alias { outer, ..alias });
    }

    pub fn type_of(&self, identity: Node) -> Option<RefType> {
        self.best.get(identity)?.map(|index| self.open[index as usize].ty)
    }

    pub fn node_of(&mut self, identity: Node, graph: &mut Graph) -> Node {
        let alias = &mut self.open[self.best[identity].expect("it has a type") as usize];
        if !std::mem::replace(&mut alias.is_made, true) {
            let (ty, pos) = (graph.ty(alias.node), graph.pos(alias.node));
            alias.node = graph.add(Op::Refine(alias.ty), ty, &[alias.node], pos);
            self.made.push((alias.block, alias.node));
        }
        alias.node
    }

    /// Puts the aliases that were made in their blocks.
    pub fn place(&mut self, graph: &mut Graph) {
        for group in self.inserted.chunk_by(|a, b| a.0 == b.0) {
            let (mut body, mut inserted) = (Vec::new(), group.iter().peekable());
            for &node in graph.body(group[0].0) {
                body.extend(inserted.next_if(|next| next.1 == node).map(|next| next.2));
                body.push(node);
            }
            graph.set_body(group[0].0, &body);
        }
        self.made.sort_by_key(|&(block, _)| block);
        for group in self.made.chunk_by(|a, b| a.0 == b.0) {
            let body: Vec<_> = group
                .iter()
                .map(|&(_, node)| node)
                .chain(graph.body(group[0].0).iter().copied())
                .collect();
            graph.set_body(group[0].0, &body);
        }
    }
}
