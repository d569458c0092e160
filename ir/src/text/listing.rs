//! A graph as lines of text.

use super::{Word, spell_constant};
use crate::analysis::SideTable;
use crate::*;
use std::fmt;

/// How a listing names values and blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// In the order listed, so that equal graphs read the same.
    Sequential,
    /// By their ids, as the verifier does.
    Ids,
}

/// A graph's reachable blocks. In a floating graph, a pure node is listed before its first use.
/// Its `Display` form is a function's body.
pub struct Listing<'a> {
    module: &'a Module,
    graph: &'a Graph,
    blocks: Vec<(Block, Vec<Node>)>,
    values: SideTable<Node, usize>,
    labels: SideTable<Block, usize>,
}

impl<'a> Listing<'a> {
    /// Lists `graph`.
    pub fn new(module: &'a Module, graph: &'a Graph, naming: Naming) -> Listing<'a> {
        let order = graph.reverse_postorder();
        let blocks: Vec<_> = order.iter().copied().zip(graph.nodes_by_block(&order)).collect();
        let mut values = SideTable::new(graph.node_count(), 0);
        let mut labels = SideTable::new(graph.block_count(), 0);
        let name = |id: usize, next: usize| if naming == Naming::Ids { id } else { next };
        for (next, &block) in order.iter().enumerate() {
            labels[block] = name(block.index(), next);
        }
        let nodes = blocks.iter().flat_map(|(_, nodes)| nodes);
        let named = nodes.filter(|&&node| is_named(module, graph, node));
        named.enumerate().for_each(|(next, &node)| values[node] = name(node.index(), next));
        Listing { module, graph, blocks, values, labels }
    }

    /// Each block with its nodes, from its parameters to its terminator.
    pub fn blocks(&self) -> &[(Block, Vec<Node>)] {
        &self.blocks
    }

    /// The line that opens a block, as in `b1(%4: i32):`.
    pub fn header(&self, block: Block) -> String {
        let params = self.graph.params(block).iter().map(|&param| self.definition(param));
        let cold = if self.graph.is_cold(block) { " cold" } else { "" };
        format!("b{}{}{cold}:", self.labels[block], parenthesized(params))
    }

    /// The line of a node of `block`, without its position.
    pub fn line(&self, block: Block, node: Node) -> String {
        let graph = self.graph;
        let mut line = String::new();
        if is_named(self.module, graph, node) {
            line = format!("{} = ", self.definition(node));
        }
        line += &graph.op(node).spell(self.module);
        let mut operands: Vec<_> = graph.inputs(node).map(|input| self.value(input)).collect();
        operands.extend(graph.bits(node).map(|bits| spell_constant(graph.ty(node), bits)));
        if node == graph.terminator(block) {
            operands.extend(graph.edges(block).iter().map(|&edge| self.edge(edge)));
        }
        if operands.is_empty() { line } else { format!("{line} {}", operands.join(", ")) }
    }

    fn edge(&self, edge: Edge) -> String {
        let args = parenthesized(self.graph.args(edge).map(|arg| self.value(arg)));
        let weight =
            if edge.weight() == 0 { String::new() } else { format!(" weight {}", edge.weight()) };
        format!("b{}{args}{weight}", self.labels[edge.target()])
    }

    fn value(&self, node: Node) -> String {
        format!("%{}", self.values[node])
    }

    fn definition(&self, node: Node) -> String {
        format!("{}: {}", self.value(node), self.graph.ty(node))
    }

    fn position(&self, node: Node) -> String {
        let frames: Vec<_> = self.graph.frames(self.graph.pos(node)).collect();
        let (own, inlined) = frames.split_last().expect("a position has a site");
        if self.graph.op(node) == Op::Const || inlined.is_empty() && own.offset() == 0 {
            return String::new();
        }
        let inlined = inlined
            .iter()
            .map(|site| format!(" @{} {}", site.function().spell(self.module), site.offset()));
        format!(" {} @{}", inlined.collect::<String>(), own.offset())
    }
}

/// Whether other nodes can use it: it has a value, projections, or an exception.
fn is_named(module: &Module, graph: &Graph, node: Node) -> bool {
    let op = graph.op(node);
    let has_projections =
        || op.call_signature(module).is_some_and(|signature| signature.results().len() > 1);
    graph.ty(node) != Type::None
        || op.is_try()
        || op.effect() != Effect::Terminate && has_projections()
}

fn parenthesized(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() { String::new() } else { format!("({})", items.join(", ")) }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (block, nodes) in &self.blocks {
            writeln!(f, "{}", self.header(*block))?;
            for &node in nodes.iter().filter(|&&node| self.graph.op(node) != Op::Param) {
                writeln!(f, "  {}{}", self.line(*block, node), self.position(node))?;
            }
        }
        Ok(())
    }
}
