//! Global value numbering: equal pure nodes become one.
//!
//! A pure node floats, so two with the same operation and inputs are interchangeable wherever they
//! are used, and dominance need not be asked. Inputs come before their users, so one visit to each
//! node finds all there is. O(nodes).

use crate::{Context, Pass, Remarks};
use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use tare_ir::{Graph, Node, Op, Type};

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
            let (value, hash) =
                (Value::of(graph, node), |value: &Value| FxBuildHasher.hash_one(value));
            match seen.entry(
                hash(&value),
                |&twin| Value::of(graph, twin) == value,
                |&other| hash(&Value::of(graph, other)),
            ) {
                Entry::Occupied(twin) => graph.replace(node, *twin.get()),
                Entry::Vacant(slot) => _ = slot.insert(node),
            }
        }
    }
}

/// All that decides a pure node's value.
#[derive(PartialEq, Hash)]
struct Value {
    op: Op,
    ty: Type,
    /// A constant's bits, or the ids of the inputs, of which a pure node has three at most.
    operands: u128,
}

impl Value {
    #[inline]
    fn of(graph: &Graph, node: Node) -> Value {
        let op = graph.op(node);
        let operands = graph.bits(node).unwrap_or_else(|| {
            let mut ids = [0; 3];
            ids.iter_mut().zip(graph.inputs(node)).for_each(|(id, input)| *id = input.as_bits());
            if op.is_commutative() && ids[0] > ids[1] {
                ids.swap(0, 1);
            }
            ids.into_iter().fold(0, |packed, id| packed << 32 | u128::from(id))
        });
        Value { op, ty: graph.ty(node), operands }
    }
}
