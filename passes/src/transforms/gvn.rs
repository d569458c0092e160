//! Global value numbering: equal pure nodes become one.
//!
//! A pure node floats, so two with the same operation and inputs are interchangeable wherever they
//! are used, and dominance need not be asked. Inputs come before their users, so one visit to each
//! node finds all there is. O(nodes).

use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use tare::ir::{Graph, Node};
use tare::{Context, Pass, Remarks};

pub struct Gvn;

impl Pass for Gvn {
    fn name(&self) -> &'static str {
        "gvn"
    }

    fn description(&self) -> &'static str {
        "merges equal pure nodes"
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        let pure = graph.pure_nodes_inputs_first();
        let mut seen = HashTable::with_capacity(pure.len());
        for node in pure {
            let hash = |&node: &Node| hash(graph, node);
            match seen.entry(hash(&node), |&twin| is_same(graph, node, twin), hash) {
                Entry::Occupied(twin) => graph.replace(node, *twin.get()),
                Entry::Vacant(slot) => _ = slot.insert(node),
            }
        }
    }
}

/// The inputs, with a commutative operation's in one order.
#[inline]
fn operands(graph: &Graph, node: Node) -> impl Iterator<Item = Node> {
    let is_swapped = graph.op(node).is_commutative() && graph.input(node, 0) > graph.input(node, 1);
    (0..graph.inputs(node).len())
        .map(move |index| graph.input(node, index ^ usize::from(is_swapped)))
}

#[inline]
fn hash(graph: &Graph, node: Node) -> u64 {
    let mix = |mixed: u128, input: Node| mixed.rotate_left(32) ^ u128::from(input.as_bits());
    let value = graph.bits(node).unwrap_or_else(|| operands(graph, node).fold(0, mix));
    FxBuildHasher.hash_one((graph.op(node), graph.ty(node), value))
}

#[inline]
fn is_same(graph: &Graph, a: Node, b: Node) -> bool {
    let head = |node| (graph.op(node), graph.ty(node), graph.bits(node));
    head(a) == head(b) && operands(graph, a).eq(operands(graph, b))
}

#[test]
fn a_late_input_tells_two_nodes_apart() {
    use tare::ir::{FuncId, Op, Pos, Type};
    let mut graph = Graph::new(FuncId::from_u32(0), &[Type::I32; 2]);
    let &[x, y] = graph.params(Graph::ENTRY) else { unreachable!() };
    let [a, b, c] =
        [x, x, y].map(|last| graph.add(Op::Select, Type::I32, &[x, x, x, x, last], Pos::default()));
    assert!(is_same(&graph, a, b) && !is_same(&graph, a, c));
}
