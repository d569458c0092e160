//! Building and repairing SSA form in a batch.
//!
//! A client says what each variable holds at the end of some blocks, and asks what it holds at the
//! start of others. Each question walks backwards until it meets definitions, and a block gets a
//! parameter only if different values reach it. A loop gets one only if it defines the variable.
//! O(sum of the variables' live ranges).

use crate::analysis::{Cfg, Dominators, Groups, Loops, SideTable};
use crate::{Block, Graph, Node, Op, Pos, PrimaryMap, Type};

/// A name that holds different values in different places.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Variable(u32);
cranelift_entity::entity_impl!(Variable, "var");

/// Variables, with their definitions and the reads that wait for [`finish`](Variables::finish).
#[derive(Debug, Default)]
pub struct Variables {
    types: PrimaryMap<Variable, Type>,
    definitions: Vec<(Variable, (Block, Node))>,
    reads: Vec<(Variable, (Block, Node))>,
}

impl Variables {
    /// A new variable, which holds zero until it is defined.
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.types.push(ty)
    }

    /// Says what the variable holds at the end of `block`. The last word for a block counts.
    #[inline]
    pub fn define(&mut self, variable: Variable, block: Block, value: Node) {
        self.definitions.push((variable, (block, value)));
    }

    /// A stand-in for what the variable holds at the start of `block`.
    #[inline]
    pub fn read(&mut self, graph: &mut Graph, variable: Variable, block: Block) -> Node {
        let stand_in = graph.add(Op::Param, self.types[variable], &[], Pos::default());
        self.reads.push((variable, (block, stand_in)));
        stand_in
    }

    /// Replaces every stand-in, adding parameters where needed. The skeleton must be final.
    pub fn finish(self, graph: &mut Graph) {
        if self.reads.is_empty() {
            return;
        }
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let definitions = Groups::new(self.types.len(), self.definitions.iter().copied());
        let reads = Groups::new(self.types.len(), self.reads.iter().copied());
        let mut search = Search {
            blocks: SideTable::new(graph.block_count(), Known::default()),
            graph,
            cfg: &cfg,
            dominators: &dominators,
            loops: &loops,
            stamp: 0,
            ty: Type::None,
            stack: Vec::new(),
            unfilled: Vec::new(),
        };
        for (variable, &ty) in
            self.types.iter().filter(|&(variable, _)| !reads[variable].is_empty())
        {
            search.resolve(ty, &definitions[variable], &reads[variable]);
        }
    }
}

/// What is known about one block. Each fact counts only if stamped for the current variable.
#[derive(Clone, Copy, Default)]
struct Known {
    at_start: (u32, Node),
    defined: (u32, Node),
    loop_defines: u32,
}

struct Search<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    blocks: SideTable<Block, Known>,
    stamp: u32,
    ty: Type,
    /// Blocks being searched, each with the next incoming edge to look at.
    stack: Vec<(Block, usize)>,
    /// Blocks whose new parameter has no arguments yet.
    unfilled: Vec<Block>,
}

impl Search<'_> {
    fn resolve(&mut self, ty: Type, definitions: &[(Block, Node)], reads: &[(Block, Node)]) {
        (self.stamp, self.ty) = (self.stamp + 1, ty);
        for &(block, value) in definitions {
            self.blocks[block].defined = (self.stamp, value);
            let mut around = self.loops.innermost(block);
            while let Some(header) =
                around.filter(|&header| self.blocks[header].loop_defines != self.stamp)
            {
                self.blocks[header].loop_defines = self.stamp;
                around = self.loops.parent(header);
            }
        }
        for &(block, stand_in) in reads.iter().filter(|(block, _)| self.cfg.is_reachable(*block)) {
            let value = self.at_start(block);
            self.graph.replace(stand_in, value);
        }
        while let Some(block) = self.unfilled.pop() {
            for &(source, index) in self.cfg.incoming(block) {
                let value = self.known_at_end(source).unwrap_or_else(|| self.at_start(source));
                self.graph.push_arg(source, index as usize, value);
            }
        }
    }

    #[inline]
    fn known_at_end(&self, block: Block) -> Option<Node> {
        let known = &self.blocks[block];
        let (_, value) =
            [known.defined, known.at_start].into_iter().find(|&(stamp, _)| stamp == self.stamp)?;
        Some(self.graph.resolve(value))
    }

    fn at_start(&mut self, root: Block) -> Node {
        if self.blocks[root].at_start.0 != self.stamp {
            self.stack.push((root, 0));
        }
        while let Some((block, next)) = self.stack.pop() {
            let incoming = self.cfg.incoming(block);
            let forward = &incoming
                [..incoming.partition_point(|&(source, _)| !self.cfg.is_retreating(source, block))];
            let value = if forward.is_empty() {
                self.graph.constant(self.ty, 0)
            } else if next == 0 && self.cycle_may_change(block, &incoming[forward.len()..]) {
                self.new_param(block)
            } else if let Some(at) =
                (next..forward.len()).find(|&at| self.known_at_end(forward[at].0).is_none())
            {
                self.stack.extend([(block, at + 1), (forward[at].0, 0)]);
                continue;
            } else {
                let first = self.known_at_end(forward[0].0);
                let agree =
                    forward[1..].iter().all(|&(source, _)| self.known_at_end(source) == first);
                first.filter(|_| agree).unwrap_or_else(|| self.new_param(block))
            };
            self.blocks[block].at_start = (self.stamp, value);
        }
        self.blocks[root].at_start.1
    }

    /// Whether a cycle through these edges may bring another value. An irreducible one always may.
    #[inline]
    fn cycle_may_change(&self, block: Block, retreating: &[(Block, u32)]) -> bool {
        self.blocks[block].loop_defines == self.stamp
            || retreating.iter().any(|&(source, _)| !self.dominators.dominates(block, source))
    }

    fn new_param(&mut self, block: Block) -> Node {
        self.unfilled.push(block);
        self.graph.add_param(block, self.ty)
    }
}
