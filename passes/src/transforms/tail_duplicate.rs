//! Tail duplication in aid of escape analysis. At a merge, an object may be virtual on only some of
//! the incoming paths, and `escape` would then have to allocate it on all of them. This pass gives
//! those paths their own copy of the code that reads the object after the merge.
//!
//! That helps an object that escapes only on a rare path, and a new object that merges with the
//! result of a call. The copy does exactly what the original does, so the choice affects only
//! speed. The work for each object and the number of copied regions are bounded, so the pass is
//! O(nodes).

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Block, Cfg, Dominators, Graph, Groups, Node, Op, Params, SideTable, Type};
use tare::pass::PassOption;
use tare::{Context, Pass, Remarks};

/// An object with more uses, or that is live in more blocks, is left alone.
const MAX_STEPS: usize = 64;

const NODES: PassOption = PassOption::new("nodes", 60, "the most nodes in a tail that is copied");
const BLOCKS: PassOption =
    PassOption::new("blocks", 12, "the most blocks in a tail that is copied").at_most(1000);

pub struct TailDuplicate;

impl Pass for TailDuplicate {
    fn name(&self) -> &'static str {
        "tail-duplicate"
    }

    fn description(&self) -> &'static str {
        "copies the code after a merge for the paths on which an object need not exist"
    }

    fn options(&self) -> &[PassOption] {
        &[NODES, BLOCKS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let cfg = Cfg::new(graph);
        let fixed = || {
            cfg.order()
                .iter()
                .flat_map(|&block| graph.body(block).iter().map(move |&node| (block, node)))
        };
        let objects: Vec<_> =
            fixed().filter(|&(_, node)| matches!(graph.op(node), Op::New(_))).collect();
        if objects.is_empty() || cfg.order().len() < 3 {
            return;
        }
        let search = Search {
            graph,
            cfg: &cfg,
            dominators: Dominators::new(&cfg),
            uses: uses_of_references(graph, &cfg),
            params: Params::new(graph, &cfg),
            max_blocks: context.option(BLOCKS),
        };
        let (mut taken, mut tails) = (SideTable::new(graph.block_count(), false), Vec::new());
        for (home, object) in objects {
            let Some(tail) = search.tail_of(home, object) else { continue };
            if tails.len() < RegionCopier::MAX_REGIONS
                && tail.blocks.iter().all(|&block| !taken[block])
            {
                tail.blocks.iter().for_each(|&block| taken[block] = true);
                tails.push(tail);
            }
        }
        if tails.is_empty() {
            return;
        }
        // Later ones go first, so that the copy of an earlier one inherits the edges to their copies.
        tails.sort_by_key(|tail| std::cmp::Reverse(cfg.rank(tail.blocks[0])));
        let mut copier = RegionCopier::new(graph);
        for Tail { object, blocks, ways } in tails {
            let size = RegionCopier::size(graph, &blocks);
            if size > context.option(NODES) {
                remarks.missed(graph, object, || {
                    format!(
                        "the code that reads this after a merge has {size} nodes: too many to copy"
                    )
                });
                continue;
            }
            remarks.applied(graph, object, || {
                format!(
                    "the paths on which this does not escape get their own copy of {size} nodes"
                )
            });
            let copy = copier.copy(graph, &blocks);
            ways.into_iter().for_each(|way| redirect(graph, way, copy));
        }
        copier.finish(graph);
    }
}

/// A region that starts at a merge, and the edges into it that are to lead to a copy.
struct Tail {
    object: Node,
    blocks: Vec<Block>,
    ways: SmallVec<[(Block, u32); 2]>,
}

#[derive(Clone, Copy, Default)]
enum Use {
    /// The user yields the same reference.
    Alias(Node),
    /// The user is an access or a test, which `escape` can perform on a virtual object.
    Access(Block),
    Escape(Block),
    /// It is passed on this edge for this parameter.
    Argument((Block, u32), Node),
    #[default]
    Nothing,
}

fn uses_of_references(graph: &Graph, cfg: &Cfg) -> Groups<Node, Use> {
    let mut uses = Vec::new();
    for (&block, nodes) in cfg.order().iter().zip(graph.nodes_by_block(cfg.order())) {
        for node in nodes {
            for (index, input) in
                graph.inputs(node).enumerate().filter(|&(_, input)| graph.ty(input) == Type::Ref)
            {
                let op = graph.op(node);
                let is_access = op.is_alias()
                    || index == 0 && matches!(op, Op::GetField(_) | Op::SetField(_))
                    || matches!(op, Op::Test(_) | Op::Compare(_));
                uses.push((input, if is_access { Use::Access(block) } else { Use::Escape(block) }));
                uses.extend(op.is_alias().then_some((input, Use::Alias(node))));
            }
        }
        for (&edge, index) in graph.edges(block).iter().zip(0..) {
            let passed = graph
                .args(edge)
                .zip(graph.params(edge.target()))
                .filter(|&(arg, _)| graph.ty(arg) == Type::Ref);
            uses.extend(passed.map(|(arg, &param)| (arg, Use::Argument((block, index), param))));
        }
    }
    Groups::new(graph.node_count(), uses.iter().copied())
}

struct Search<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    dominators: Dominators,
    uses: Groups<Node, Use>,
    params: Params,
    max_blocks: usize,
}

/// Where a reference and its aliases are used.
#[derive(Default)]
struct Places {
    accesses: Vec<Block>,
    escapes: Vec<Block>,
    passed: Vec<((Block, u32), Node)>,
}

impl Search<'_> {
    fn places_of(&self, reference: Node) -> Option<Places> {
        let (mut places, mut work, mut steps) = (Places::default(), vec![reference], 0);
        while let Some(node) = work.pop() {
            steps = Some(steps + self.uses[node].len()).filter(|&steps| steps <= MAX_STEPS)?;
            for &used in &self.uses[node] {
                match used {
                    Use::Alias(alias) => work.push(alias),
                    Use::Access(block) => places.accesses.push(block),
                    Use::Escape(block) => places.escapes.push(block),
                    Use::Argument(way, param) => places.passed.push((way, param)),
                    Use::Nothing => {}
                }
            }
        }
        Some(places)
    }

    fn tail_of(&self, home: Block, object: Node) -> Option<Tail> {
        let Places { accesses, escapes, passed } = self.places_of(object)?;
        // The blocks at whose end it has escaped on some path, as far as it is still used.
        let sources = passed.iter().map(|&((source, _), _)| source);
        let live =
            self.between(home, accesses.iter().chain(&escapes).copied().chain(sources), MAX_STEPS)?;
        let mut escaped = FxHashSet::default();
        for &block in &live {
            let incoming = self.cfg.incoming(block);
            let (real, ways): (SmallVec<[_; 2]>, _) = incoming
                .iter()
                .copied()
                .partition(|(source, _)| escaped.contains(source) && block != home);
            if escapes.contains(&block) || ways.is_empty() && block != home {
                escaped.insert(block);
            } else if !real.is_empty() {
                let is_later = |later: &&Block| self.dominators.dominates(block, **later);
                let is_only_read = escapes.iter().find(is_later).is_none() && passed.is_empty();
                return self
                    .tail(object, block, ways, accesses.iter().filter(is_later).copied())
                    .filter(|_| is_only_read);
            }
        }
        let &(way, param) = passed.iter().find(|((source, _), _)| !escaped.contains(source))?;
        let merge = self.graph.edges(way.0)[way.1 as usize].target();
        let index = self.graph.params(merge).iter().position(|&other| other == param)?;
        let incoming = Some(self.cfg.incoming(merge)).filter(|ways| ways.len() <= MAX_STEPS)?;
        let ways = incoming
            .iter()
            .copied()
            .filter(|&way| !escaped.contains(&way.0) && self.brings_new(way, index, object))
            .collect();
        let after = self
            .places_of(param)
            .filter(|after| after.escapes.is_empty() && after.passed.is_empty())?;
        self.tail(object, merge, ways, after.accesses.into_iter())
    }

    /// Whether this argument is always a new object like `object`, which `escape` can merge with it.
    fn brings_new(&self, way: (Block, u32), index: usize, object: Node) -> bool {
        let (mut work, mut seen) = (vec![(way, index)], SmallVec::<[Node; 8]>::new());
        for _ in 0..MAX_STEPS {
            let Some(((source, edge), index)) = work.pop() else { return true };
            let edge = self.graph.edges(source)[edge as usize];
            let arg = self.graph.identity(self.graph.arg(edge, index));
            if self.graph.op(arg) != self.graph.op(object) && !seen.contains(&arg) {
                let Some((merge, index)) = self.params.place(arg) else { return false };
                seen.push(arg);
                work.extend(
                    self.cfg
                        .incoming(merge)
                        .iter()
                        .take(MAX_STEPS)
                        .map(|&way| (way, index as usize)),
                );
            }
        }
        false
    }

    fn tail(
        &self,
        object: Node,
        merge: Block,
        ways: SmallVec<[(Block, u32); 2]>,
        accesses: impl Iterator<Item = Block>,
    ) -> Option<Tail> {
        let incoming = self.cfg.incoming(merge);
        let is_header = incoming.iter().any(|&(source, _)| self.cfg.is_retreating(source, merge));
        let blocks =
            self.between(merge, accesses, self.max_blocks).filter(|blocks| !blocks.is_empty())?;
        (!is_header && ways.len() < incoming.len()).then_some(Tail { object, blocks, ways })
    }

    /// The blocks on the paths from `first` to `ends`, in reverse postorder. Returns `None` if
    /// `first` does not dominate them all, or if there are too many.
    fn between(
        &self,
        first: Block,
        ends: impl Iterator<Item = Block>,
        most: usize,
    ) -> Option<Vec<Block>> {
        let (mut blocks, mut work): (Vec<Block>, Vec<Block>) = (Vec::new(), ends.collect());
        while let Some(block) = work.pop() {
            if blocks.len() > most
                || work.len() > 4 * MAX_STEPS
                || !self.dominators.dominates(first, block)
            {
                return None;
            } else if !blocks.contains(&block) {
                blocks.push(block);
                work.extend(
                    self.cfg
                        .incoming(block)
                        .iter()
                        .take(4 * MAX_STEPS + 2)
                        .map(|&(source, _)| source)
                        .filter(|_| block != first),
                );
            }
        }
        blocks.sort_by_key(|&block| self.cfg.rank(block));
        Some(blocks)
    }
}
