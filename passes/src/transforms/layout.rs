//! Code layout: marks cold blocks, and inverts branches so that the likely successor falls through.
//!
//! The back end moves cold blocks to the end, and lets a branch's second edge fall through. The
//! likely successor is the one with the heavier edge. Without weights it is the one that is not
//! cold, and failing that, the one that stays in the loop. Inverting a branch swaps its edges and
//! creates a new, negated condition, so other users of the old condition are unaffected. O(blocks
//! log blocks).

use tare::ir::module::InputKind;
use tare::ir::{Block, Cfg, Cond, Dominators, Graph, Loops, Op, SideTable, Type, cold_blocks};
use tare::pass::PassOption;
use tare::{Context, Pass, Remarks};

const RARE: PassOption = PassOption::new(
    "rare",
    1000,
    "an edge is rare if its siblings together are taken this many times as often",
);

pub struct Layout;

impl Pass for Layout {
    fn name(&self) -> &'static str {
        "layout"
    }

    fn description(&self) -> &'static str {
        "marks cold blocks, and lets the likely arm of a branch fall through"
    }

    fn options(&self) -> &[PassOption] {
        &[RARE]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        if graph.edges(Graph::ENTRY).is_empty() {
            return;
        }
        let cfg = Cfg::new(graph);
        let loops = || Loops::new(&cfg, &Dominators::new(&cfg));
        mark_rarely_entered(graph, &cfg, context.option(RARE) as u64);
        let cold = cold_blocks(graph, &cfg);
        let loops = matches!(context.module().kind, InputKind::Tare | InputKind::Plain).then(loops);
        for &block in cfg.order() {
            graph.set_cold(block, cold[block]);
            if let Some(reason) = reason_to_turn(graph, block, &cold, loops.as_ref()) {
                turn(graph, block);
                remarks.applied(graph, graph.terminator(block), || {
                    format!("this branch is turned: the arm that now falls through {reason}")
                });
            }
        }
    }
}

/// Marks as cold the blocks that the edge weights show to be rarely entered. A loop's exit is rare
/// compared with its back edge, yet is taken once each time the loop runs, so an exit counts only
/// if it was never taken.
fn mark_rarely_entered(graph: &mut Graph, cfg: &Cfg, rare: u64) {
    let mut total = SideTable::new(graph.block_count(), 0);
    for &block in cfg.order() {
        total[block] = graph.edges(block).iter().map(|edge| u64::from(edge.weight())).sum();
    }
    if cfg.order().iter().all(|&block| total[block] == 0) {
        return;
    }
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    for &block in &cfg.order()[1..] {
        let is_rare = |&(source, index): &(Block, u32)| {
            let weight = u64::from(graph.edges(source)[index as usize].weight());
            let stays = loops.innermost(source) == loops.innermost(block);
            weight * rare < total[source] && (weight == 0 || stays)
        };
        let mut forward =
            cfg.incoming(block).iter().filter(|&&(source, _)| !cfg.is_retreating(source, block));
        if forward.all(is_rare) {
            graph.set_cold(block, true);
        }
    }
}

/// Why the first edge of the block's branch is the likely one, if it is.
fn reason_to_turn(
    graph: &Graph,
    block: Block,
    cold: &SideTable<Block, bool>,
    loops: Option<&Loops>,
) -> Option<&'static str> {
    let (Op::Branch, &[first, second]) = (graph.op(graph.terminator(block)), graph.edges(block))
    else {
        return None;
    };
    if first.weight() != second.weight() {
        return (first.weight() > second.weight()).then_some("is taken more often");
    }
    let (first, second) = (first.target(), second.target());
    if cold[first] != cold[second] {
        return cold[second].then_some("is not cold");
    }
    let loops = loops?;
    // An edge back to a header is a jump wherever it is put.
    let goes_back = loops.innermost(block) == Some(first);
    let around = |target| loops.depth(target) - u32::from(loops.is_header(target));
    let stays = |target| around(target) >= loops.depth(block);
    let restarts = loops.innermost(block) == Some(second);
    (!goes_back && !restarts && stays(first) && !stays(second)).then_some("stays in the loop")
}

fn turn(graph: &mut Graph, block: Block) {
    let branch = graph.terminator(block);
    let condition = graph.input(branch, 0);
    let (cond, inputs) = match graph.op(condition) {
        Op::Compare(cond) => (cond.negated(), [0, 1].map(|index| graph.input(condition, index))),
        _ => (Cond::Eq, [condition, graph.int_constant(Type::I32, 0)]),
    };
    let opposite = graph.add(Op::Compare(cond), Type::I32, &inputs, graph.pos(condition));
    graph.set_input(branch, 0, opposite);
    let [first, second] = [0, 1].map(|index| graph.edges(block)[index]);
    graph.set_edge(block, 0, second);
    graph.set_edge(block, 1, first);
}
