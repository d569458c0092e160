//! Block frequency estimation (Wu and Larus): how often each block runs per call of its function.
//!
//! Each edge gets a probability, from its profile weight or from static heuristics. Loops are then
//! visited innermost first, and the probability of taking a loop's back edges gives its expected
//! trip count. A last forward sweep combines the two. O(blocks + edges).

use super::{Cfg, Groups, Loops, SideTable, cold_blocks};
use crate::{Block, Cond, Graph, Op};
use smallvec::SmallVec;

/// The greatest trip count that is assumed for a loop.
const MAX_ROUNDS: f32 = 1000.0;
/// A loop's trip count is estimated from this many levels of its nest, which keeps the cost linear.
const MAX_LEVELS: usize = 6;

/// The estimated frequency of each block and edge, relative to the function's entry.
#[derive(Clone, Debug)]
pub struct Frequencies {
    blocks: SideTable<Block, f32>,
    shares: SideTable<Block, SmallVec<[f32; 2]>>,
}

impl Frequencies {
    /// Analyses `graph`.
    pub fn new(graph: &Graph, cfg: &Cfg, loops: &Loops) -> Frequencies {
        let (cold, count) = (cold_blocks(graph, cfg), graph.block_count());
        let mut this = Frequencies {
            blocks: SideTable::new(count, 0.0),
            shares: SideTable::new(count, SmallVec::new()),
        };
        cfg.order()
            .iter()
            .for_each(|&block| this.shares[block] = shares(graph, cfg, loops, &cold, block));
        let around = |block| {
            std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner))
                .take(MAX_LEVELS)
        };
        let pairs: Vec<_> = cfg
            .order()
            .iter()
            .flat_map(|&block| around(block).map(move |header| (header, block)))
            .collect();
        let (members, mut rounds) =
            (Groups::<Block, Block>::new(count, pairs.iter().copied()), SideTable::new(count, 1.0));
        for &header in loops.headers().iter().rev() {
            this.spread(cfg, &members[header], &rounds);
            let back = cfg
                .incoming(header)
                .iter()
                .filter(|&&(source, _)| cfg.is_retreating(source, header));
            rounds[header] =
                1.0 / (1.0 - back.map(|&way| this.of_edge(way)).sum::<f32>()).max(1.0 / MAX_ROUNDS);
        }
        this.spread(cfg, cfg.order(), &rounds);
        this
    }

    /// Propagates frequencies along forward edges, given that the first of `blocks` runs once.
    /// `rounds` has the trip count of each loop.
    fn spread(&mut self, cfg: &Cfg, blocks: &[Block], rounds: &SideTable<Block, f32>) {
        self.blocks[blocks[0]] = 1.0;
        for &block in &blocks[1..] {
            let forward = cfg
                .incoming(block)
                .iter()
                .filter(|&&(source, _)| !cfg.is_retreating(source, block));
            self.blocks[block] = (forward.map(|&way| self.of_edge(way)).sum::<f32>()
                * rounds[block])
                .clamp(1e-12, 1e12);
        }
    }

    /// The frequency of a reachable block.
    #[inline]
    pub fn of(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    /// The frequency of the edge with this source and index.
    #[inline]
    pub fn of_edge(&self, (source, index): (Block, u32)) -> f32 {
        self.blocks[source] * self.shares[source][index as usize]
    }
}

fn shares(
    graph: &Graph,
    cfg: &Cfg,
    loops: &Loops,
    cold: &SideTable<Block, bool>,
    block: Block,
) -> SmallVec<[f32; 2]> {
    let (edges, end) = (graph.edges(block), graph.terminator(block));
    if edges.len() < 2 {
        return edges.iter().map(|_| 1.0).collect();
    }
    let counted: f32 = edges.iter().map(|edge| edge.weight() as f32).sum();
    let guess = |(index, edge): (usize, &crate::Edge)| {
        let target = edge.target();
        // A test before a loop mostly lets it run.
        let enters = loops.is_header(target) && !cfg.is_retreating(block, target);
        let leaves = loops.depth(target) - u32::from(enters) < loops.depth(block);
        let calls = cfg.incoming(target).len() == 1
            && graph.body(target).iter().take(32).any(|&node| graph.op(node).is_call());
        let test = (graph.op(end) == Op::Branch).then(|| graph.op(graph.input(end, 0)));
        let is_equal = matches!(
            (test, index),
            (Some(Op::Compare(Cond::Eq)), 0) | (Some(Op::Compare(Cond::Ne)), 1)
        );
        let odds = [
            (cold[target] && !cold[block], 0.001),
            (leaves, 0.07),
            (enters && test.is_some(), 3.0),
            (calls && test.is_some(), 0.4),
            (is_equal, 0.6),
        ];
        odds.into_iter().filter(|&(holds, _)| holds).map(|(_, odds)| odds).product::<f32>()
    };
    // A guess counts for a part of one run, so it decides only where little was counted.
    let weigh =
        |it: (usize, &crate::Edge)| it.1.weight() as f32 + 0.25 * guess(it) + counted * 1e-5;
    let mut shares: SmallVec<[f32; 2]> = edges.iter().enumerate().map(weigh).collect();
    let total: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    shares
}
