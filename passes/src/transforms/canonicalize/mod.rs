//! Peephole simplification: folds constants, applies algebraic identities, and turns division by a
//! constant into multiplication.
//!
//! Each rule preserves the node's exact bits for all inputs, and looks only at the node and its
//! inputs. Constant folding uses the interpreter's evaluator, and skips operations that would trap.
//! No identities are applied to floats, since `x + 0.0` is not always `x`. Inputs are visited
//! before their users and every rewrite simplifies its node, so the pass is O(nodes).

mod compare;
mod divide;
mod integer;
mod objects;

use tare::ir::module::ConstOp;
use tare::ir::{Cond, Graph, IntOp, Module, Node, Op, Pos, Type};
use tare::{Context, Pass, Remarks};

pub struct Canonicalize;

impl Pass for Canonicalize {
    fn name(&self) -> &'static str {
        "canonicalize"
    }

    fn description(&self) -> &'static str {
        "folds constants, applies algebra, divides by multiplying"
    }

    fn run(&self, graph: &mut Graph, context: &Context, _: &mut Remarks) {
        let nodes = graph.nodes_inputs_first();
        let mut rules =
            Rules { graph, module: context.module(), ty: Type::None, pos: Pos::default() };
        for node in nodes {
            rules.simplify(node);
        }
    }
}

/// The result of applying a rule to a node.
enum Simpler {
    Constant(i128),
    /// Another node has its value.
    Same(Node),
    /// The node was changed in place, and may match another rule.
    Rewritten,
    /// A check that cannot fail.
    Needless,
}

struct Rules<'a> {
    graph: &'a mut Graph,
    module: &'a Module,
    /// The type and position of the current node. New nodes inherit them.
    ty: Type,
    pos: Pos,
}

impl Rules<'_> {
    /// Applies rules until none matches, and returns the node that now has the value.
    #[inline]
    fn simplify(&mut self, node: Node) -> Node {
        (self.ty, self.pos) = (self.graph.ty(node), self.graph.pos(node));
        loop {
            match self.apply_one(node) {
                Some(Simpler::Rewritten) => continue,
                Some(Simpler::Constant(bits)) => self.graph.rewrite_as_constant(node, bits as u128),
                Some(Simpler::Same(other)) => self.graph.replace(node, other),
                Some(Simpler::Needless) => self.graph.remove(node),
                None => {}
            }
            return self.graph.resolve(node);
        }
    }

    #[inline]
    fn apply_one(&mut self, node: Node) -> Option<Simpler> {
        match self.graph.op(node) {
            Op::Int(op) => self.fold(node).or_else(|| self.integer(node, op)),
            Op::Compare(cond) => self.fold(node).or_else(|| self.compare(node, cond)),
            Op::Divide(op) => self.fold(node).or_else(|| self.divide(node, op)),
            Op::Convert(conversion) => self.fold(node).or_else(|| self.convert(node, conversion)),
            Op::Float(_) | Op::FloatCompare(_) | Op::Vector(_) | Op::BoundsCheck | Op::Guard(_) => {
                self.fold(node)
            }
            Op::Select => self.select(node),
            Op::Branch => self.bare_condition(node),
            Op::GlobalGet(global) => match self.module.globals[global].initial[..] {
                [ConstOp::Value(_, bits)] if self.module.is_constant_global(global) => {
                    Some(Simpler::Constant(bits as i128))
                }
                _ => None,
            },
            Op::ArrayLen | Op::Unwrap | Op::Test(_) => self.object(node),
            _ => None,
        }
    }

    #[inline]
    fn fold(&self, node: Node) -> Option<Simpler> {
        let (graph, mut bits) = (&*self.graph, [0; 3]);
        for (slot, input) in bits.iter_mut().zip(graph.inputs(node)) {
            *slot = graph.bits(input)?;
        }
        let result = tare::ir::eval::fold(graph, node, &bits)? as i128;
        Some(if self.ty == Type::None { Simpler::Needless } else { Simpler::Constant(result) })
    }

    fn rewrite(&mut self, node: Node, op: Op, inputs: &[Node]) -> Option<Simpler> {
        self.graph.rewrite(node, op, inputs);
        Some(Simpler::Rewritten)
    }

    /// Makes `node` compare the two inputs of `other`.
    fn compare_inputs_of(&mut self, node: Node, cond: Cond, other: Node) -> Option<Simpler> {
        let inputs = [0, 1].map(|index| self.graph.input(other, index));
        self.rewrite(node, Op::Compare(cond), &inputs)
    }

    /// Makes `node` compute `x op value`.
    fn rewrite_with(&mut self, node: Node, op: Op, x: Node, value: i64) -> Option<Simpler> {
        let constant = self.graph.int_constant(self.graph.ty(x), value);
        self.rewrite(node, op, &[x, constant])
    }

    /// A new, simplified `x op y`.
    fn make(&mut self, op: IntOp, x: Node, y: Node) -> Node {
        let node = self.graph.add(Op::Int(op), self.ty, &[x, y], self.pos);
        self.simplify(node)
    }

    /// A new, simplified `x op value`.
    fn make_with(&mut self, op: IntOp, x: Node, value: i64) -> Node {
        let constant = self.graph.int_constant(self.ty, value);
        self.make(op, x, constant)
    }

    /// If `node` is `x op value`, gives `x` and the value.
    #[inline]
    fn with_constant(&self, node: Node, op: Op) -> Option<(Node, i64)> {
        (self.graph.op(node) == op).then(|| {
            Some((self.graph.input(node, 0), self.graph.int(self.graph.input(node, 1))?))
        })?
    }
}
