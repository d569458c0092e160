//! Partial inlining: in the copy of a callee that gets inlined, rarely executed paths are replaced
//! by a call to the complete callee.
//!
//! That call restarts the callee from its entry. This is sound only while nothing observable has
//! happened, so a path is cut only where the callee has done nothing but read and pass checks,
//! which it will pass again. O(nodes).

use smallvec::SmallVec;
use tare::ir::{
    Block, CallMode, Callee, Cfg, Effect, FuncId, Graph, Module, Node, Op, Pos, SideTable, Site,
    TrapKind, cold_blocks,
};

/// An edge is rare if its siblings together are taken this many times as often.
const RARE: u64 = 8;
/// A path with at most this many fixed nodes, and at most one call, is no larger than the call that
/// would replace it.
const SMALL: usize = 6;

pub(crate) fn prune(graph: &mut Graph, module: &Module) {
    if graph.edges(Graph::ENTRY).is_empty() {
        return;
    }
    let cfg = Cfg::new(graph);
    let (cold, mut is_quiet) =
        (cold_blocks(graph, &cfg), SideTable::new(graph.block_count(), false));
    let (mut returns, mut weight) =
        (SideTable::new(graph.block_count(), false), SideTable::new(graph.block_count(), 0));
    // What goes with a block: itself, and the blocks that only it leads to.
    for &block in cfg.order().iter().rev() {
        let own = graph
            .body(block)
            .iter()
            .map(|&node| if graph.op(node).may_collect() { SMALL.div_ceil(2) + 1 } else { 1 })
            .sum::<usize>();
        let onward = graph.edges(block).iter().map(|edge| edge.target());
        weight[block] = own
            + onward
                .clone()
                .filter(|&next| cfg.incoming(next).len() == 1)
                .map(|next| 1 + weight[next])
                .sum::<usize>();
        let ends = matches!(graph.op(graph.terminator(block)), Op::Trap(_) | Op::Throw);
        returns[block] = !ends
            && (graph.edges(block).is_empty()
                || onward.clone().any(|next| returns[next] || cfg.is_retreating(block, next)));
    }
    let mut restarts: [Option<Block>; 2] = [None; 2];
    for &block in cfg.order() {
        let is_unseen = |&node: &Node| {
            matches!(graph.op(node).effect(), Effect::Read(_) | Effect::Check | Effect::Anchor)
        };
        let incoming = cfg.incoming(block);
        is_quiet[block] = incoming.iter().all(|&(source, _)| is_quiet[source])
            && graph.body(block).iter().all(is_unseen);
        if !is_quiet[block] || cold[block] || graph.op(graph.terminator(block)) != Op::Branch {
            continue;
        }
        let total: u64 = graph.edges(block).iter().map(|edge| u64::from(edge.weight())).sum();
        for index in 0..2 {
            let edge = graph.edges(block)[index];
            let is_rare = cold[edge.target()] || u64::from(edge.weight()) * RARE < total;
            if is_rare && weight[edge.target()] > SMALL {
                let does_return = returns[edge.target()];
                let restart = *restarts[usize::from(does_return)]
                    .get_or_insert_with(|| add_restart(graph, module, does_return));
                let edge = graph.edge(restart, &[]).weighted(edge.weight());
                graph.set_edge(block, index, edge);
            }
        }
    }
}

fn add_restart(graph: &mut Graph, module: &Module, does_return: bool) -> Block {
    let (block, function) = (graph.add_block(), graph.function());
    let args = SmallVec::<[Node; 8]>::from_slice(graph.params(Graph::ENTRY));
    graph.set_cold(block, true);
    if does_return {
        graph.terminate(
            block,
            Op::Call(Callee::Direct(function), CallMode::Tail),
            &args,
            &[],
            Pos::default(),
        );
    } else {
        let call = graph.add(
            Op::Call(Callee::Direct(function), CallMode::Plain),
            module.signature(function).call_type(),
            &args,
            Pos::default(),
        );
        graph.append(block, call);
        graph.terminate(block, Op::Trap(TrapKind::Unreachable), &[], &[], Pos::default());
    }
    block
}

/// If `block` is a copy of a block that restarts `callee`, the restarting call.
pub(super) fn restart_in(graph: &Graph, block: Block, callee: &Graph) -> Option<Node> {
    let node = graph.node_at(block, 0);
    let called = graph.op(node).callee().filter(|&it| it == callee.function());
    (graph.is_cold(block) && called.is_some() && graph.site(graph.pos(node)).offset() == 0)
        .then_some(node)
}

/// Whether a call in the callee's own graph is a restart. No call in the source has offset 0.
pub(super) fn is_restart(site: Site, callee: Option<FuncId>) -> bool {
    site.offset() == 0 && callee == Some(site.function())
}
