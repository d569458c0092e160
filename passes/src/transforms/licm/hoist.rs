//! Finds the invariant reads and checks, and removes them from their loops by hoisting or by
//! peeling.

use tare::Remarks;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Block, Effect, Graph, Module, Node, Op, SideTable, cold_blocks};
use tare::pass::alias::{Classes, loop_writes};
use tare::pass::loop_nest::LoopNest;

pub(super) fn hoist(
    graph: &mut Graph,
    nest: &LoopNest,
    module: &Module,
    [max_peeled, max_loops]: [usize; 2],
    remarks: &mut Remarks,
) {
    let writes = |op| Classes::written_by(op, module);
    let mut plan = Plan {
        graph,
        nest,
        module,
        max_loops,
        written: loop_writes(graph, &nest.cfg, &nest.loops, writes),
        level: SideTable::new(graph.node_count(), 0),
        may_peel: SideTable::new(graph.block_count(), false),
        hoisted: Vec::new(),
        peeled: Vec::new(),
    };
    // Pure nodes are not counted yet, and are usually the larger part.
    plan.make(3 * max_peeled / 10, remarks);
    let Plan { mut hoisted, mut peeled, .. } = plan;
    hoisted.sort_by_key(|&(header, ..)| header);
    peeled.sort_by_key(|&(header, _)| header);
    let preheaders = move_out(graph, nest, &hoisted);
    if !peeled.is_empty() {
        peel(graph, nest, &peeled, &preheaders, max_peeled, remarks);
    }
}

/// The point from which a value is available: three times its depth in the dominator tree. The two
/// levels just below a loop header's stand for the preheader and the peeled iteration.
type Level = u32;

struct Plan<'a> {
    graph: &'a Graph,
    nest: &'a LoopNest,
    module: &'a Module,
    max_loops: usize,
    written: SideTable<Block, Classes>,
    level: SideTable<Node, Level>,
    may_peel: SideTable<Block, bool>,
    /// The nodes to hoist, inputs first, each after the loop that it leaves and its present block.
    hoisted: Vec<(Block, Block, Node)>,
    /// The nodes that need to run only in a peeled first iteration, each after its loop.
    peeled: Vec<(Block, Node)>,
}

impl Plan<'_> {
    fn inside(&self, block: Block) -> Level {
        3 * self.nest.dominators.depth(block)
    }

    fn in_first_round(&self, header: Block) -> Level {
        self.inside(header) - 1
    }

    fn before_loop(&self, header: Block) -> Level {
        self.inside(header) - 2
    }

    fn make(&mut self, max_fixed: usize, remarks: &mut Remarks) {
        let (graph, nest) = (self.graph, self.nest);
        let cold = cold_blocks(graph, &nest.cfg);
        for &header in nest.loops.headers() {
            let size = |blocks: &[Block]| blocks.iter().map(|&b| graph.body(b).len() + 1).sum();
            // In an irreducible cycle, a copy of another loop could enter past the first round.
            let is_forward = |&(source, _): &(Block, u32)| !nest.cfg.is_retreating(source, header);
            let size: Option<usize> = nest.innermost_blocks(header).map(size);
            self.may_peel[header] = nest.entries(header).iter().all(is_forward)
                && size.is_some_and(|size| size <= max_fixed);
        }
        // Whether a block ends before its loop has chosen a way or done anything observable.
        let mut ends_quietly = SideTable::new(graph.block_count(), false);
        for (&block, nodes) in nest.cfg.order().iter().zip(graph.nodes_by_block(nest.cfg.order())) {
            let header = nest.loops.innermost(block).filter(|_| !cold[block]);
            let mut is_first = header == Some(block)
                || matches!(*nest.cfg.incoming(block), [(source, _)] if ends_quietly[source]);
            for node in nodes {
                let op = graph.op(node);
                let inputs = graph.inputs(node).map(|input| self.level[input]).max().unwrap_or(0);
                let moved = match (op.effect(), header) {
                    (Effect::Pure, _) => Some(inputs),
                    _ if matches!(op, Op::Builtin(_)) => None,
                    (Effect::Check | Effect::Read(_), Some(header)) => {
                        self.place(node, inputs, (header, block), is_first, remarks)
                    }
                    _ => None,
                };
                self.level[node] = moved.unwrap_or(self.inside(block));
                let has_left = header.is_some_and(|h| self.level[node] <= self.before_loop(h));
                is_first &= has_left || op.is_removable() || op == Op::Jump;
            }
            ends_quietly[block] = is_first && header.is_some();
        }
    }

    /// Decides whether to hoist or peel a read or a check, and returns its new level if so.
    fn place(
        &mut self,
        node: Node,
        inputs: Level,
        (header, block): (Block, Block),
        is_first: bool,
        remarks: &mut Remarks,
    ) -> Option<Level> {
        let (graph, nest, op) = (self.graph, self.nest, self.graph.op(node));
        let (what, read) = match op.effect() {
            Effect::Read(class) => ("read", Classes::of(class, self.module)),
            _ => ("check", Classes::NONE),
        };
        let mut stays = |why: &str| {
            remarks.missed(graph, node, || format!("this {what} stays in its loop: {why}"))
        };
        if inputs >= self.inside(header) {
            return None;
        } else if self.written[header].intersects(read) {
            stays("the loop may write there");
            return None;
        }
        let can_leave = |&header: &Block| {
            inputs <= self.before_loop(header) && !self.written[header].intersects(read)
        };
        let most = if is_safe_anywhere(graph, node) {
            self.max_loops
        } else {
            usize::from(is_first).min(self.max_loops)
        };
        let around = std::iter::successors(Some(header), |&inner| nest.loops.parent(inner));
        if let Some(left) = around.take(most).take_while(can_leave).last() {
            remarks.applied(graph, node, || format!("this {what} moves out of its loop"));
            self.hoisted.push((left, block, node));
            return Some(self.before_loop(left));
        } else if !nest.every_round_passes(header, block) {
            stays("not every round reaches it");
        } else if !self.may_peel[header] {
            stays("it must follow other work, and the loop is too large to peel");
        } else {
            self.peeled.push((header, node));
            return Some(self.in_first_round(header));
        }
        None
    }
}

/// Whether the node may be executed speculatively. A reference is defined below whatever proved its
/// class, so its fields can be read wherever it is available.
fn is_safe_anywhere(graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::GetField(_) => graph.op(graph.input(node, 0)) != Op::Const,
        op => matches!(op, Op::GlobalGet(_) | Op::MemorySize(_) | Op::TableSize(_)),
    }
}

/// Moves the nodes, sorted by loop, into new blocks before their loops. Returns those blocks.
fn move_out(
    graph: &mut Graph,
    nest: &LoopNest,
    hoisted: &[(Block, Block, Node)],
) -> SideTable<Block, Option<Block>> {
    let mut preheaders = SideTable::new(graph.block_count(), None);
    let mut has_moved = SideTable::new(graph.node_count(), false);
    for group in hoisted.chunk_by(|a, b| a.0 == b.0) {
        let header = group[0].0;
        let preheader = super::add_block_before(graph, header);
        nest.entries(header).into_iter().for_each(|way| redirect(graph, way, preheader));
        preheaders[header] = Some(preheader);
        for &(_, _, node) in group {
            graph.append(preheader, node);
            has_moved[node] = true;
        }
    }
    let mut sources: Vec<Block> = hoisted.iter().map(|&(_, block, _)| block).collect();
    sources.sort_unstable();
    sources.dedup();
    for block in sources {
        let mut body = graph.body(block).to_vec();
        body.retain(|&node| !has_moved[node]);
        graph.set_body(block, &body);
    }
    preheaders
}

/// Peels the first iteration of each loop, and replaces the given nodes with their copies in it.
/// Every iteration executes these nodes, so the copies dominate the loop.
fn peel(
    graph: &mut Graph,
    nest: &LoopNest,
    peeled: &[(Block, Node)],
    preheaders: &SideTable<Block, Option<Block>>,
    max_nodes: usize,
    remarks: &mut Remarks,
) {
    let mut groups: Vec<_> = peeled.chunk_by(|a, b| a.0 == b.0).collect();
    // One loop may leave straight into another. Later ones go first, so that the copy of an
    // earlier one inherits the edge to their copies.
    groups.sort_by_key(|group| std::cmp::Reverse(nest.cfg.rank(group[0].0)));
    let (mut copier, mut twins) = (RegionCopier::new(graph), Vec::new());
    for group in groups.into_iter().take(RegionCopier::MAX_REGIONS) {
        let header = group[0].0;
        let blocks = nest.innermost_blocks(header).expect("only innermost loops are peeled");
        let size = RegionCopier::size(graph, blocks);
        if size > max_nodes {
            remarks.missed(graph, group[0].1, || {
                format!("this stays in its loop, which has {size} nodes: too many to peel")
            });
            continue;
        }
        let first = copier.copy(graph, blocks);
        match preheaders[header] {
            Some(preheader) => redirect(graph, (preheader, 0), first),
            None => nest.entries(header).into_iter().for_each(|way| redirect(graph, way, first)),
        }
        twins.extend(group.iter().map(|&(_, node)| (node, copier.node(node))));
    }
    copier.finish(graph);
    for (node, twin) in twins {
        remarks.applied(graph, node, || "this now runs only in the loop's first round".into());
        graph.replace(node, twin);
    }
}
