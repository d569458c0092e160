//! The dominator tree, computed by the Semi-NCA algorithm in O(edges log blocks).
//!
//! Each tree node has a skew-binary jump pointer, which makes a search among its ancestors O(log
//! depth). Subtrees are numbered in preorder, which makes a dominance test O(1).

use super::{Cfg, SideTable};
use crate::{Block, Graph};

/// The dominator tree of a graph. Its methods are defined only for reachable blocks.
#[derive(Clone, Debug)]
pub struct Dominators {
    tree: SideTable<Block, TreeNode>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct TreeNode {
    parent: Block,
    /// A skew-binary jump pointer. Any ancestor can be reached by O(log depth) `jump` and `parent`
    /// links.
    jump: Block,
    depth: u32,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

impl Dominators {
    /// Computes the tree.
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut number = SideTable::new(cfg.block_count, 0);
        cfg.preorder.iter().zip(0..).for_each(|(&(block, _), index)| number[block] = index);
        let semi = semidominators(cfg, &number);

        let tree = SideTable::new(cfg.block_count, TreeNode { size: 1, ..TreeNode::default() });
        let mut this = Dominators { tree, preorder: vec![Graph::ENTRY; cfg.preorder.len()] };
        for (&(block, dfs_parent), &semi) in cfg.preorder.iter().zip(&semi).skip(1) {
            let parent = this.nearest_ancestor(dfs_parent, |ancestor| number[ancestor] <= semi);
            let above = this.tree[parent];
            let skip = this.tree[above.jump];
            let even = above.depth - skip.depth == skip.depth - this.tree[skip.jump].depth;
            let jump = if even { skip.jump } else { parent };
            this.tree[block] = TreeNode { parent, jump, depth: above.depth + 1, first: 0, size: 1 };
        }
        this.number_subtrees(cfg);
        this
    }

    fn number_subtrees(&mut self, cfg: &Cfg) {
        for &block in cfg.order()[1..].iter().rev() {
            let TreeNode { parent, size, .. } = self.tree[block];
            self.tree[parent].size += size;
        }
        let mut next_child = SideTable::new(cfg.block_count, 1);
        for &block in &cfg.order()[1..] {
            let TreeNode { parent, size, .. } = self.tree[block];
            let first = next_child[parent];
            next_child[parent] += size;
            next_child[block] = first + 1;
            self.tree[block].first = first;
            self.preorder[first as usize] = block;
        }
    }

    /// The deepest of `block` and its dominators that passes `test`, which must hold for the
    /// entry and for all dominators of a block for which it holds. O(log depth).
    #[inline]
    pub fn nearest_ancestor(&self, mut block: Block, test: impl Fn(Block) -> bool) -> Block {
        while !test(block) {
            let TreeNode { parent, jump, .. } = self.tree[block];
            block = if test(jump) { parent } else { jump };
        }
        block
    }

    /// The immediate dominator; the entry's is itself.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.tree[block].parent
    }

    /// The block's index in [`preorder`](Dominators::preorder).
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.tree[block].first
    }

    /// The number of strict dominators.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.tree[block].depth
    }

    /// Whether every path to `b` passes `a`. A block dominates itself. O(1).
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.tree[b].first.wrapping_sub(self.tree[a].first) < self.tree[a].size
    }

    /// The deepest block that dominates both.
    #[inline]
    pub fn common(&self, a: Block, b: Block) -> Block {
        self.nearest_ancestor(a, |ancestor| self.dominates(ancestor, b))
    }

    /// The deepest block that dominates all back edges of the loop at `header`. Every complete
    /// iteration passes through it.
    pub fn last_passed(&self, cfg: &Cfg, header: Block) -> Block {
        let sources = cfg.incoming(header).iter().map(|&(source, _)| source);
        let latches = sources.filter(|&source| self.dominates(header, source));
        latches.reduce(|a, b| self.common(a, b)).unwrap_or(header)
    }

    /// The blocks, each directly followed by all that it dominates. Siblings keep their reverse
    /// postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }
}

/// Each block's semidominator, with blocks named by their depth-first numbers.
fn semidominators(cfg: &Cfg, number: &SideTable<Block, u32>) -> Vec<u32> {
    let count = cfg.preorder.len() as u32;
    let mut ancestor: Vec<u32> = cfg.preorder.iter().map(|&(_, parent)| number[parent]).collect();
    let mut semi: Vec<u32> = (0..count).collect();
    // The least semidominator on the compressed path above each block.
    let mut least = semi.clone();
    let mut path = Vec::new();
    for current in (1..count).rev() {
        let mut best = current;
        for &(source, _) in cfg.incoming(cfg.preorder[current as usize].0) {
            let mut top = number[source] as usize;
            while top as u32 > current && ancestor[top] > current {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            best = best.min(least[top]);
        }
        (semi[current as usize], least[current as usize]) = (best, best);
    }
    semi
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EntityRef, FuncId, Op, Pos, Type};

    #[test]
    fn agrees_with_petgraph_on_random_graphs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut graph = Graph::new(FuncId::default(), &[Type::I32]);
            let count = rng.usize(2..40);
            (1..count).for_each(|_| _ = graph.add_block());
            let index = graph.params(Graph::ENTRY)[0];
            for block in (0..count).map(Block::new) {
                let edges: Vec<_> = (0..rng.usize(1..4))
                    .map(|_| graph.edge(Block::new(rng.usize(1..count)), &[]))
                    .collect();
                graph.terminate(block, Op::Switch, &[index], &edges, Pos::default());
            }
            let cfg = Cfg::new(&graph);
            let ours = Dominators::new(&cfg);
            let edges = cfg
                .order()
                .iter()
                .flat_map(|&from| graph.edges(from).iter().map(move |edge| (from, edge.target())));
            let skeleton =
                petgraph::graphmap::DiGraphMap::<_, (), std::hash::RandomState>::from_edges(edges);
            let oracle = petgraph::algo::dominators::simple_fast(&skeleton, Graph::ENTRY);
            for &b in cfg.order() {
                assert_eq!(ours.parent(b), oracle.immediate_dominator(b).unwrap_or(Graph::ENTRY));
                let above: Vec<_> = oracle.dominators(b).unwrap().collect();
                for &a in cfg.order() {
                    assert_eq!(ours.dominates(a, b), above.contains(&a));
                    let common = oracle.dominators(a).unwrap().find(|block| above.contains(block));
                    assert_eq!(Some(ours.common(a, b)), common);
                }
            }
        }
    }
}
