//! One graph as the page shows it: blocks of lines.

use super::layout::Shape;
use super::places::Places;
use serde::{Serialize, Serializer};
use std::collections::HashMap;
use tare_ir::analysis::{Cfg, Dominators, Loops};
use tare_ir::text::{Listing, Naming};
use tare_ir::{Block, Effect, EntityRef, Graph, Module, Node, Op};

/// A reachable block. Ids are the graph's own.
#[derive(Serialize)]
pub(super) struct BlockView {
    id: usize,
    /// The header of the innermost loop that holds it.
    #[serde(rename = "loop")]
    innermost: Option<usize>,
    depth: u32,
    cold: bool,
    branches: bool,
    /// Indices into [`Lines`].
    lines: Vec<usize>,
    /// Where it leads, each once, as indices into the list of blocks.
    targets: Vec<usize>,
}

/// The interned lines of all stages. Most lines are unchanged by a pass, and so are stored only
/// once.
#[derive(Default)]
pub(super) struct Lines(HashMap<Line, usize>);

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Line {
    id: usize,
    text: String,
    kind: &'static str,
    place: Option<usize>,
    /// A parameter's inputs are the arguments that reach it.
    inputs: Vec<usize>,
}

/// The blocks in reverse postorder, each with what the layout needs to know of it.
pub(super) fn blocks(
    module: &Module,
    graph: &Graph,
    lines: &mut Lines,
    places: &mut Places,
) -> Vec<(BlockView, Shape)> {
    let (listing, cfg) = (Listing::new(module, graph, Naming::Ids), Cfg::new(graph));
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let view = |(block, nodes): &(Block, Vec<Node>)| {
        let (block, mut longest) = (*block, 0);
        let line = |&node: &Node| {
            let (op, text) = (graph.op(node), listing.line(block, node));
            longest = text.chars().count().max(longest);
            // A constant is shared by all its users, so it has no meaningful position.
            let frames: Vec<_> =
                graph.frames(graph.pos(node)).filter(|_| op != Op::Const).collect();
            let (place, inputs) =
                (places.number(module, &frames), inputs(graph, &cfg, block, node));
            let next = lines.0.len();
            let line = Line { id: node.index(), text, kind: kind(op), place, inputs };
            *lines.0.entry(line).or_insert(next)
        };
        let view = BlockView {
            id: block.index(),
            innermost: loops.innermost(block).map(Block::index),
            depth: loops.depth(block),
            cold: graph.is_cold(block),
            branches: graph.op(graph.terminator(block)) == Op::Branch,
            lines: nodes.iter().map(line).collect(),
            targets: distinct(
                graph.edges(block).iter().map(|edge| cfg.rank(edge.target()) as usize),
            ),
        };
        let headers = std::iter::successors(loops.innermost(block), |&header| loops.parent(header));
        let mut headers: Vec<_> = headers.map(|header| cfg.rank(header) as usize).collect();
        headers.reverse();
        let shape = Shape::new(longest, view.lines.len(), view.targets.clone(), headers);
        (view, shape)
    };
    listing.blocks().iter().map(view).collect()
}

fn inputs(graph: &Graph, cfg: &Cfg, block: Block, node: Node) -> Vec<usize> {
    let mut inputs: Vec<_> = graph.inputs(node).collect();
    if node == graph.terminator(block) {
        inputs.extend(graph.edges(block).iter().flat_map(|&edge| graph.args(edge)));
    } else if graph.op(node) == Op::Param
        && let Some(index) = graph.params(block).iter().position(|&param| param == node)
    {
        let edges = cfg.incoming(block).iter().map(|&(from, at)| graph.edges(from)[at as usize]);
        inputs.extend(edges.map(|edge| graph.arg(edge, index)));
    }
    distinct(inputs.into_iter().map(Node::index))
}

fn distinct(items: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|&item| seen.insert(item)).collect()
}

/// The class that colours an operation.
fn kind(op: Op) -> &'static str {
    match op.effect() {
        _ if op == Op::Param => "param",
        Effect::Pure => "pure",
        Effect::Terminate => "control",
        Effect::Check | Effect::Anchor => "check",
        Effect::Read(_) | Effect::Write(_) | Effect::Allocate => "memory",
        _ => "call",
    }
}

impl Serialize for Lines {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut lines: Vec<_> = self.0.iter().collect();
        lines.sort_by_cached_key(|&(_, &index)| index as u64);
        serializer.collect_seq(lines.into_iter().map(|(line, _)| line))
    }
}
