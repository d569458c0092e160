//! Loop rotation: a loop that tests at its top gets a copy of the test before it, which leaves the
//! original test at the bottom. Each iteration then executes one branch instead of a branch and a
//! jump.

use std::cmp::Reverse;
use tare::Remarks;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Block, EntityRef, Graph};
use tare::pass::loop_nest::LoopNest;

/// Returns whether the graph changed.
pub(super) fn rotate(
    graph: &mut Graph,
    nest: &LoopNest,
    max_nodes: usize,
    remarks: &mut Remarks,
) -> bool {
    let headers = nest.loops.headers().iter();
    let mut tests: Vec<_> = headers
        .filter_map(|&header| Some((header, top_test(graph, nest, header, max_nodes)?)))
        .collect();
    if tests.is_empty() {
        return false;
    }
    tests.sort_by_key(|&(header, _)| Reverse(nest.loops.depth(header)));
    tests.truncate(RegionCopier::MAX_REGIONS);
    let mut copier = RegionCopier::new(graph);
    tests.retain(|&(header, _)| {
        let (size, test) = (RegionCopier::size(graph, &[header]), graph.terminator(header));
        if size <= max_nodes {
            remarks.applied(graph, test, || "this loop now tests at its bottom".into());
        } else {
            remarks.missed(graph, test, || {
                format!("this loop is not rotated: its test has {size} nodes, over {max_nodes}")
            });
        }
        size <= max_nodes
    });
    // One header may lead straight to another. Later ones go first, so that the copy of an earlier
    // one inherits the edge to their copies.
    tests.sort_by_key(|&(header, _)| Reverse(nest.cfg.rank(header)));
    let old_blocks = graph.block_count();
    for (header, staying) in tests {
        let body = graph.edges(header)[staying].target();
        if body.index() < old_blocks && nest.loops.is_header(body) {
            // The rotated loop needs a header of its own, or it would share that of an inner loop.
            let own_header = super::add_block_before(graph, body);
            redirect(graph, (header, staying as u32), own_header);
        }
        let guard = copier.copy(graph, &[header]);
        nest.entries(header).into_iter().for_each(|way| redirect(graph, way, guard));
    }
    copier.finish(graph);
    true
}

/// If the loop should be rotated, the index of the header's edge that stays in the loop.
fn top_test(graph: &Graph, nest: &LoopNest, header: Block, max_nodes: usize) -> Option<usize> {
    let staying = nest.staying_edge(graph, header, header)?;
    let is_test = |&(latch, _): &(Block, u32)| {
        nest.loops.innermost(latch) == Some(header)
            && nest.staying_edge(graph, header, latch).is_some()
    };
    let is_worth_it = graph.body(header).len() < max_nodes && !graph.is_cold(header);
    (is_worth_it && !nest.back_edges(header).iter().any(is_test)).then_some(staying)
}
