//! What is put into a graph before the first pass: probes, and a profile's weights.

pub mod branches;
mod go;
pub(crate) mod lines;
pub mod osr;
pub mod probes;

use tare_ir::{Graph, Node};

/// Puts the nodes that `probes` gives before each fixed node and each terminator.
fn insert_before<I: IntoIterator<Item = Node>>(
    graph: &mut Graph,
    mut probes: impl FnMut(Node) -> I,
) {
    for block in graph.reverse_postorder() {
        let nodes = graph.body(block).iter().copied().chain([graph.terminator(block)]);
        let body: Vec<_> = nodes.flat_map(|node| probes(node).into_iter().chain([node])).collect();
        graph.set_body(block, &body[..body.len() - 1]);
    }
}
