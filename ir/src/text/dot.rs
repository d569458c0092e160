//! A graph for Graphviz: a box for each block, with its nodes inside.

use super::{Listing, Naming, Word};
use crate::analysis::SideTable;
use crate::{Graph, Module, Op};
use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};

/// The graph in the Dot language.
pub fn dot(module: &Module, graph: &Graph) -> String {
    let listing = Listing::new(module, graph, Naming::Sequential);
    let mut drawing = DiGraph::<String, String>::new();
    let mut boxes = SideTable::new(graph.block_count(), NodeIndex::end());
    for (block, nodes) in listing.blocks() {
        let title = (*block == Graph::ENTRY).then(|| graph.function().spell(module));
        let body = nodes.iter().filter(|&&node| graph.op(node) != Op::Param);
        let body = body.map(|&node| listing.line(*block, node));
        let lines = title.into_iter().chain([listing.header(*block)]).chain(body);
        // petgraph escapes quotes and backslashes; Graphviz also reads entities.
        boxes[*block] =
            drawing.add_node(lines.map(|line| line.replace('&', "&amp;") + "\n").collect());
    }
    for &(block, _) in listing.blocks() {
        for (index, edge) in graph.edges(block).iter().enumerate() {
            let label = match graph.op(graph.terminator(block)) {
                Op::Branch => ["true", "false"][index].into(),
                Op::Switch if index + 1 == graph.edges(block).len() => "default".into(),
                Op::Switch => index.to_string(),
                _ => String::new(),
            };
            drawing.add_edge(boxes[block], boxes[edge.target()], label);
        }
    }
    Dot::with_attr_getters(&drawing, &[], &|_, _| String::new(), &|_, _| {
        "shape = box fontname = monospace ".into()
    })
    .to_string()
}
