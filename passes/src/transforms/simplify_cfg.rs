//! Control-flow simplification: folds constant branches, removes block parameters that always
//! receive the same value, merges straight-line blocks, and bypasses empty ones.
//!
//! A value that every incoming edge passes is available at the end of each predecessor, so it
//! dominates the block and can replace the parameter. An empty block defines nothing, so the
//! arguments of its jump are available in its predecessors. Each round is O(nodes) and follows a
//! chain of folded branches to its end. Only a loop can leave work for another round, and the
//! rounds are bounded.

use smallvec::SmallVec;
use tare::ir::{Block, Cfg, Edge, Graph, Node, Op, SideTable};
use tare::pass::PassOption;
use tare::{Context, Pass, Remarks};

const ROUNDS: PassOption =
    PassOption::new("rounds", 6, "the most rounds over the graph").at_most(100);

pub struct SimplifyCfg;

impl Pass for SimplifyCfg {
    fn name(&self) -> &'static str {
        "simplify-cfg"
    }

    fn description(&self) -> &'static str {
        "decides constant branches, merges blocks, drops redundant parameters"
    }

    fn options(&self) -> &[PassOption] {
        &[ROUNDS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, _: &mut Remarks) {
        for _ in 0..context.option(ROUNDS) {
            let cfg = Cfg::new(graph);
            let decided = decide(graph, &cfg);
            let merged = merge_lines(graph, &cfg);
            if !(bypass_empty_blocks(graph, &cfg) || decided || merged) {
                return;
            }
        }
    }
}

/// Which edges of a block can be taken.
#[derive(Clone, Copy, PartialEq)]
enum Taken {
    None,
    One(u32),
    Any,
}

/// Decides branches and parameters together, as each uncovers more of the other.
fn decide(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut taken = SideTable::new(graph.block_count(), Taken::Any);
    let (mut changed, mut live, mut keep) = (false, Vec::new(), Vec::new());
    for &block in cfg.order() {
        let is_live = |&&(source, index): &&(Block, u32)| {
            [Taken::Any, Taken::One(index)].contains(&taken[source])
        };
        live.clear();
        live.extend(cfg.incoming(block).iter().filter(is_live));
        if block != Graph::ENTRY {
            if live.is_empty() {
                taken[block] = Taken::None;
                continue;
            }
            keep.clear();
            for index in 0..graph.params(block).len() {
                let param = graph.params(block)[index];
                // With only back edges left the block is dead, and its values may feed themselves.
                let only = sole_argument(graph, param, index, &live)
                    .filter(|_| !cfg.is_retreating(live[0].0, block));
                only.inspect(|&value| graph.replace(param, value));
                keep.push(only.is_none());
            }
            if keep.contains(&false) {
                graph.retain_params(block, cfg.incoming(block), &keep);
                changed = true;
            }
        }
        taken[block] = sole_edge(graph, block).map_or(Taken::Any, |index| Taken::One(index as u32));
    }
    for &block in cfg.order() {
        if let Taken::One(index) = taken[block] {
            graph.fold_branch(block, index as usize);
            changed = true;
        }
    }
    changed
}

fn sole_argument(
    graph: &Graph,
    param: Node,
    index: usize,
    incoming: &[(Block, u32)],
) -> Option<Node> {
    let args =
        incoming.iter().map(|&(source, edge)| graph.arg(graph.edges(source)[edge as usize], index));
    let mut others = args.filter(|&arg| arg != param);
    others.next().filter(|&first| others.all(|arg| is_same(graph, arg, first)))
}

fn is_same(graph: &Graph, a: Node, b: Node) -> bool {
    a == b || graph.bits(a).is_some_and(|bits| graph.bits(b) == Some(bits))
}

/// The edge that a branch or switch always takes, or that all its edges equal.
fn sole_edge(graph: &Graph, block: Block) -> Option<usize> {
    let (terminator, edges) = (graph.terminator(block), graph.edges(block));
    let is_like_first = |&edge: &Edge| {
        edge.target() == edges[0].target()
            && graph.args(edge).zip(graph.args(edges[0])).all(|(a, b)| is_same(graph, a, b))
    };
    let constant = graph.inputs(terminator).next().and_then(|input| graph.bits(input));
    match (graph.op(terminator), constant) {
        (Op::Branch | Op::Switch, Some(bits)) => Some(graph.chosen_edge(block, bits)),
        (Op::Branch | Op::Switch, None) if edges[1..].iter().all(is_like_first) => Some(0),
        _ => None,
    }
}

/// Merges each block with a successor that has no other predecessor. `cfg` may still list removed
/// edges, which only defers a merge to the next round.
fn merge_lines(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in cfg.order() {
        while let (Op::Jump, &[edge]) = (graph.op(graph.terminator(block)), graph.edges(block)) {
            let next = edge.target();
            if next == block || cfg.incoming(next).len() != 1 || !graph.params(next).is_empty() {
                break;
            }
            graph.set_cold(block, graph.is_cold(block) || graph.is_cold(next));
            graph.merge_blocks(block, next);
            changed = true;
        }
    }
    changed
}

fn bypass_empty_blocks(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut changed = false;
    // Successors go first, so a chain of empty blocks is crossed in one step.
    // What follows a call that may throw must stay off its block, or its handler would cost a test.
    for &block in cfg.order().iter().rev() {
        if graph.handler_edge(block).is_some() {
            continue;
        }
        let is_switch = graph.op(graph.terminator(block)) == Op::Switch;
        for index in 0..graph.edges(block).len() {
            let edge = graph.edges(block)[index];
            let Some(onward) = empty_block_exit(graph, edge.target()) else { continue };
            // Each of a switch's many cases would need its own copy of the arguments.
            if !(is_switch && graph.args(onward).len() > 0)
                && empty_block_exit(graph, onward.target()).is_none()
            {
                let args: SmallVec<[Node; 8]> = graph.args(onward).collect();
                let direct = graph.edge(onward.target(), &args).weighted(edge.weight());
                graph.set_edge(block, index, direct);
                changed = true;
            }
        }
    }
    changed
}

fn empty_block_exit(graph: &Graph, block: Block) -> Option<Edge> {
    let is_empty =
        graph.body(block).is_empty() && graph.params(block).is_empty() && !graph.is_cold(block);
    (is_empty && graph.op(graph.terminator(block)) == Op::Jump).then(|| graph.edges(block)[0])
}
