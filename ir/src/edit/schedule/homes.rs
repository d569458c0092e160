//! Chooses a block for each pure node, by Click's global code motion.
//!
//! Users are placed before their inputs. A node's latest legal block is the common dominator of its
//! uses, and its earliest is the deepest block that defines one of its inputs. The node starts at
//! the latest, and is hoisted out of loops as far as the earliest allows.

use crate::analysis::{Cfg, Dominators, Frequencies, Loops, SideTable};
use crate::{Block, Graph, Node, Op};
use smallvec::SmallVec;
use std::cell::OnceCell;

/// Bounds the work for each node. Leaving the innermost loops is nearly all of the gain.
const MAX_LOOPS_LEFT: usize = 8;
/// A node is not hoisted if it would run at least this many times as often outside the loop.
const RARER_INSIDE: f32 = 2.0;
/// A node is split only if its copies together run less than this fraction as often as it would.
const WORTH_COPYING: f32 = 0.7;

#[derive(Clone, Copy)]
struct Use {
    block: Block,
    user: User,
    index: u32,
    /// The previous use of the same value, as an index into `Placer::uses`.
    previous: Option<u32>,
}

#[derive(Clone, Copy)]
enum User {
    Node(Node),
    /// The block's edge with this index.
    Edge(u32),
}

struct Placer<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    dominators: Dominators,
    loops: Loops,
    frequencies: OnceCell<Frequencies>,
    /// The common dominator of the node's uses so far. Once the node is placed, this is its block.
    homes: SideTable<Node, Option<Block>>,
    /// All uses, in one linked list for each value. They are recorded only if nodes may be split.
    uses: Vec<Use>,
    last_use: SideTable<Node, Option<u32>>,
    copies_left: usize,
}

/// Returns the block of each pure node. `pure` must list each node after its inputs.
pub(super) fn choose(
    graph: &mut Graph,
    cfg: &Cfg,
    pure: &[Node],
    may_split: bool,
) -> SideTable<Node, Option<Block>> {
    let (dominators, count) = (Dominators::new(cfg), graph.node_count());
    let copies_left = if may_split && cfg.order().len() > 2 { 2 * pure.len() } else { 0 };
    let mut placer = Placer {
        loops: Loops::new(cfg, &dominators),
        graph,
        cfg,
        dominators,
        frequencies: OnceCell::new(),
        homes: SideTable::new(count, None),
        uses: Vec::new(),
        last_use: SideTable::new(if copies_left > 0 { count } else { 0 }, None),
        copies_left,
    };
    let mut earliest = SideTable::new(count, Graph::ENTRY);
    for &block in cfg.order() {
        placer.graph.params(block).iter().for_each(|&param| earliest[param] = block);
        for index in 0..=placer.graph.body(block).len() {
            let node = placer
                .graph
                .body(block)
                .get(index)
                .copied()
                .unwrap_or(placer.graph.terminator(block));
            earliest[node] = block;
            placer.note_inputs(node, block);
        }
        for at in 0..placer.graph.edges(block).len() {
            let edge = placer.graph.edges(block)[at];
            for index in 0..placer.graph.params(edge.target()).len() {
                placer.note(placer.graph.arg(edge, index), block, User::Edge(at as u32), index);
            }
        }
    }
    for &node in pure {
        let defined = placer.graph.inputs(node).map(|input| earliest[input]);
        earliest[node] =
            defined.max_by_key(|&block| placer.dominators.depth(block)).unwrap_or(Graph::ENTRY);
    }
    for &node in pure.iter().rev() {
        let late = placer.homes[node].expect("a live node's users were placed first");
        let best = placer.out_of_loops(node, late, earliest[node]);
        if !placer.split(node, late, best, earliest[node]) {
            placer.settle(node, best);
        }
    }
    placer.homes
}

impl Placer<'_> {
    #[inline]
    fn note(&mut self, value: Node, block: Block, user: User, index: usize) {
        if self.graph.op(value).is_pure() {
            self.homes[value] =
                Some(self.homes[value].map_or(block, |other| self.dominators.common(other, block)));
            if self.copies_left > 0 && self.graph.op(value) != Op::Const {
                let previous = self.last_use[value].replace(self.uses.len() as u32);
                self.uses.push(Use { block, user, index: index as u32, previous });
            }
        }
    }

    #[inline]
    fn note_inputs(&mut self, node: Node, block: Block) {
        for index in 0..self.graph.stored_inputs(node).len() {
            self.note(self.graph.input(node, index), block, User::Node(node), index);
        }
    }

    #[inline]
    fn settle(&mut self, node: Node, block: Block) {
        self.homes[node] = Some(block);
        self.note_inputs(node, block);
    }

    fn frequency(&self, block: Block) -> f32 {
        self.frequencies
            .get_or_init(|| Frequencies::new(self.graph, self.cfg, &self.loops))
            .of(block)
    }

    #[inline]
    fn out_of_loops(&self, node: Node, late: Block, earliest: Block) -> Block {
        // A constant costs less to make again than to keep in a register, and so does a
        // comparison, which fuses with its branch.
        if matches!(self.graph.op(node), Op::Const | Op::Compare(_) | Op::FloatCompare(_)) {
            return late;
        }
        let (mut best, mut outside) = (late, late);
        for _ in 0..MAX_LOOPS_LEFT {
            let can_leave =
                |&header: &Block| self.dominators.depth(earliest) < self.dominators.depth(header);
            let Some(header) = self.loops.innermost(outside).filter(can_leave) else { break };
            outside = self.dominators.parent(header);
            if self.frequency(outside) < RARER_INSIDE * self.frequency(best) {
                best = outside;
            }
        }
        best
    }

    /// Tries to replace the node by a copy in each block that uses it and that no other such block
    /// dominates. Returns false, and changes nothing, if a single node in `best` is about as cheap.
    #[inline]
    fn split(&mut self, node: Node, late: Block, best: Block, earliest: Block) -> bool {
        let last = self.last_use.get(node).copied().flatten().filter(|_| self.copies_left > 0);
        let uses = std::iter::successors(last, |&at| self.uses[at as usize].previous)
            .map(|at| self.uses[at as usize]);
        if last.is_none() || uses.clone().any(|it| it.block == late) {
            return false;
        }
        let mut uses: SmallVec<[Use; 8]> = uses.collect();
        uses.sort_by_key(|it| self.dominators.rank(it.block));
        let mut homes = SmallVec::<[Block; 8]>::new();
        for it in &uses {
            if homes.last().is_none_or(|&home| !self.dominators.dominates(home, it.block)) {
                homes.push(it.block);
            }
        }
        let total: f32 =
            homes.iter().map(|&home| self.frequency(self.out_of_loops(node, home, earliest))).sum();
        if total >= WORTH_COPYING * self.frequency(best) || homes.len() > self.copies_left {
            return false;
        }
        self.copies_left -= homes.len();
        let (inputs, mut uses): (SmallVec<[Node; 3]>, _) =
            (self.graph.inputs(node).collect(), uses.into_iter().peekable());
        self.homes[node] = None;
        for home in homes {
            let copy = self.graph.add(
                self.graph.op(node),
                self.graph.ty(node),
                &inputs,
                self.graph.pos(node),
            );
            while let Some(Use { block, user, index, .. }) =
                uses.next_if(|it| self.dominators.dominates(home, it.block))
            {
                match user {
                    User::Node(user) => self.graph.set_input(user, index as usize, copy),
                    User::Edge(edge) => self.graph.set_arg(
                        self.graph.edges(block)[edge as usize],
                        index as usize,
                        copy,
                    ),
                }
            }
            self.homes.grow(self.graph.node_count(), None);
            self.settle(copy, self.out_of_loops(node, home, earliest));
        }
        true
    }
}
