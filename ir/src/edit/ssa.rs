//! SSA construction and repair, in the manner of Braun et al., but for a finished control-flow
//! graph.
//!
//! A client records each variable's value at the end of some blocks, and reads it at the start of
//! others. Each read is resolved by a backward search for the reaching definitions. A block gets a
//! parameter only if different values reach it. A natural loop's header needs none for its back
//! edges unless the loop defines the variable.
//!
//! A long search skips up the dominator tree, past blocks that cannot change the variable. The cost
//! therefore usually depends only on the numbers of definitions and reads. At worst it is the sum
//! of the variables' live ranges.

use crate::analysis::{Cfg, Dominators, Groups, Loops, SideTable};
use crate::{Block, Graph, Node, Op, Pos, PrimaryMap, Type};

/// A mutable variable, which [`Variables`] converts to SSA values.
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

    /// Records the variable's value at the end of `block`. A later call for the same block
    /// overrides it.
    #[inline]
    pub fn define(&mut self, variable: Variable, block: Block, value: Node) {
        self.definitions.push((variable, (block, value)));
    }

    /// Returns a placeholder node for the variable's value at the start of `block`.
    #[inline]
    pub fn read(&mut self, graph: &mut Graph, variable: Variable, block: Block) -> Node {
        let stand_in = graph.add(Op::Param, self.types[variable], &[], Pos::default());
        self.reads.push((variable, (block, stand_in)));
        stand_in
    }

    /// Replaces every placeholder, adding block parameters where needed. The control flow must be
    /// final.
    pub fn finish(self, graph: &mut Graph) {
        if self.reads.is_empty() {
            return;
        }
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let definitions = Groups::new(self.types.len(), self.definitions.iter().copied());
        let reads = Groups::new(self.types.len(), self.reads.iter().copied());
        let is_irreducible = |&block: &Block| {
            let mut sources = cfg.incoming(block).iter().map(|&(source, _)| source);
            sources.any(|from| cfg.is_retreating(from, block) && !dominators.dominates(block, from))
        };
        let irreducible = cfg.order().iter().copied().filter(is_irreducible);
        let mut search = Search {
            irreducible: irreducible.map(|block| cfg.rank(block)).collect(),
            changes: Vec::new(),
            steps: 0,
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
    /// The ranks of the blocks that define the variable, and of the headers of loops that do.
    /// Sorted once the walk is long.
    changes: Vec<u32>,
    /// The ranks, in order, of the blocks at which an irreducible cycle closes.
    irreducible: Vec<u32>,
    /// The blocks walked for this variable.
    steps: u32,
}

/// A search starts to skip blocks after this many steps. Most end sooner, and avoid the cost of
/// sorting.
const SHORT_WALK: u32 = 16;

impl Search<'_> {
    fn resolve(&mut self, ty: Type, definitions: &[(Block, Node)], reads: &[(Block, Node)]) {
        (self.stamp, self.ty, self.steps) = (self.stamp + 1, ty, 0);
        self.changes.clear();
        for &(block, value) in definitions {
            self.changes.push(self.cfg.rank(block));
            self.blocks[block].defined = (self.stamp, value);
            let mut around = self.loops.innermost(block);
            while let Some(header) =
                around.filter(|&header| self.blocks[header].loop_defines != self.stamp)
            {
                self.blocks[header].loop_defines = self.stamp;
                self.changes.push(self.cfg.rank(header));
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
            } else if next == 0
                && let Some(far) = self.leap(block)
            {
                let Some(value) = self.known_at_end(far) else {
                    self.stack.extend([(block, 0), (far, 0)]);
                    continue;
                };
                value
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

    /// The highest dominator at whose end the variable has the same value as at the start of
    /// `block`.
    ///
    /// A path between the two stays among the blocks that lie between them in reverse postorder,
    /// unless it returns by a retreating edge to one of those. So it is enough that none of those
    /// blocks defines the variable, heads a loop that does, or closes an irreducible cycle.
    fn leap(&mut self, block: Block) -> Option<Block> {
        self.steps += 1;
        match self.steps {
            ..SHORT_WALK => return None,
            SHORT_WALK => self.changes.sort_unstable(),
            _ => {}
        }
        let (cfg, dominators) = (self.cfg, self.dominators);
        let last_before = |ranks: &[u32]| {
            ranks[..ranks.partition_point(|&rank| rank < cfg.rank(block))].last().copied()
        };
        let change = last_before(&self.changes).max(last_before(&self.irreducible)).unwrap_or(0);
        let is_farthest = |far| far == Graph::ENTRY || cfg.rank(dominators.parent(far)) < change;
        Some(dominators.nearest_ancestor(block, is_farthest)).filter(|&far| far != block)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EntityRef, FuncId};
    use std::collections::HashMap;

    /// The definitions are sparse, so that walks leap, and some of the cycles are irreducible.
    #[test]
    fn a_read_gives_the_last_definition_on_any_path() {
        const BLOCKS: usize = 80;
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut graph, mut variables) =
                (Graph::new(FuncId::new(0), &[Type::I32]), Variables::default());
            let (condition, variable) =
                (graph.params(Graph::ENTRY)[0], variables.declare(Type::I32));
            (0..BLOCKS).for_each(|_| _ = graph.add_block());
            graph.terminate(Block::new(BLOCKS), Op::Return, &[], &[], Pos::default());
            let (mut defined, mut reads) = (HashMap::new(), HashMap::new());
            for index in (0..BLOCKS).rev() {
                let (block, reach) = (Block::new(index), if rng.u8(..8) == 0 { 6 } else { 0 });
                let other =
                    (index + 1 + rng.usize(..=2 * reach)).saturating_sub(reach).clamp(1, BLOCKS);
                let edges = [index + 1, other].map(|target| graph.edge(Block::new(target), &[]));
                graph.terminate(block, Op::Branch, &[condition], &edges, Pos::default());
                if rng.u8(..3) == 0 {
                    reads.insert(block, variables.read(&mut graph, variable, block));
                }
                if rng.u8(..15) == 0 {
                    variables.define(variable, block, graph.int_constant(Type::I32, index as i64));
                    defined.insert(block, index as i64);
                }
            }
            variables.finish(&mut graph);

            let (mut block, mut expected, mut params) = (Graph::ENTRY, 0, HashMap::new());
            for _ in 0..2000 {
                let value = |node| graph.int(node).unwrap_or_else(|| params[&node]);
                if let Some(&read) = reads.get(&block) {
                    assert_eq!(value(graph.resolve(read)), expected, "seed {seed}, {block:?}");
                }
                expected = defined.get(&block).copied().unwrap_or(expected);
                let Some(&edge) = rng.choice(graph.edges(block)) else {
                    (block, expected) = (Graph::ENTRY, 0);
                    continue;
                };
                let args: Vec<i64> = graph.args(edge).map(value).collect();
                block = edge.target();
                params.extend(graph.params(block).iter().copied().zip(args));
            }
        }
    }
}
