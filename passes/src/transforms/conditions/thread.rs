//! Jump threading: if a small block's branch has a known outcome on an incoming edge, that edge is
//! redirected to a copy of the block that ends in a jump.
//!
//! The copy has the same effects as the block, in the same order. A loop header is never copied,
//! because that would make the loop irreducible. A block gets at most one copy for each outcome.

use smallvec::SmallVec;
use tare::Remarks;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Block, Cfg, Graph, Node, Op, Type};
use tare::pass::facts::{Facts, Test};

const MAX_PARAMS: usize = 32;

/// A block, and the edges into it on which its condition is known.
pub(super) struct Thread {
    block: Block,
    ways: SmallVec<[((Block, u32), bool); 2]>,
}

/// Finds the incoming edges that decide the branch at the end of `block`.
pub(super) fn find(
    graph: &Graph,
    cfg: &Cfg,
    facts: &Facts,
    block: Block,
    max_fixed: usize,
) -> Option<Thread> {
    let (incoming @ [_, .., (last, _)], params) = (cfg.incoming(block), graph.params(block)) else {
        return None;
    };
    let is_small = graph.body(block).len() <= max_fixed && params.len() <= MAX_PARAMS;
    if !is_small || cfg.is_retreating(*last, block) {
        return None;
    }
    let condition = graph.input(graph.terminator(block), 0);
    let decide = |&way: &(Block, u32)| {
        let edge = graph.edges(way.0)[way.1 as usize];
        let passed = |node: Node| {
            params.iter().position(|&param| param == node).map_or(node, |at| graph.arg(edge, at))
        };
        if let op @ Op::FloatCompare(_) = graph.op(condition)
            && let [x, y] = [0, 1].map(|index| passed(graph.input(condition, index)))
            && let (Some(a), Some(b)) = (graph.bits(x), graph.bits(y))
        {
            let bits = tare::ir::eval::evaluate(op, Type::I32, graph.ty(x), &[a, b])?.ok()?;
            return Some((way, bits != 0));
        }
        let test = Test::seen_through(graph, condition, passed);
        Some((way, facts.decide(graph, test, facts.on_edge(graph, way))?))
    };
    let ways: SmallVec<_> = incoming.iter().filter_map(decide).collect();
    (!ways.is_empty()).then_some(Thread { block, ways })
}

pub(super) fn apply(
    graph: &mut Graph,
    threads: &[Thread],
    max_nodes: usize,
    remarks: &mut Remarks,
) {
    if threads.is_empty() {
        return;
    }
    let mut copier = RegionCopier::new(graph);
    // Later blocks go first, so that a copy of an earlier one inherits its threaded edges.
    for &Thread { block, ref ways } in threads.iter().take(RegionCopier::MAX_REGIONS).rev() {
        let (size, end) = (RegionCopier::size(graph, &[block]), graph.terminator(block));
        if size > max_nodes {
            remarks.missed(graph, end, || {
                format!("this branch is not threaded: its block has {size} nodes, over {max_nodes}")
            });
            continue;
        }
        remarks.applied(graph, end, || format!("{} of the ways here skip this branch", ways.len()));
        let mut copies = [None; 2];
        for &(way, holds) in ways {
            let copy = *copies[usize::from(holds)].get_or_insert_with(|| {
                let copy = copier.copy(graph, &[block]);
                graph.fold_branch(copy, usize::from(!holds));
                copy
            });
            redirect(graph, way, copy);
        }
    }
    copier.finish(graph);
}
