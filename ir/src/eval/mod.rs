//! The semantics of the operations that compute values. The constant folder and the interpreter
//! both call this module, so they cannot disagree. A value is represented by its bits,
//! zero-extended to 128.

mod convert;
mod float;
mod int;
mod vector;

use crate::{Graph, Node, Op, TrapKind, Type};

/// Constant-folds `node`, given the bits of its inputs. Returns `None` if it would trap, or if its
/// value depends on more than its inputs.
#[inline]
pub fn fold(graph: &Graph, node: Node, inputs: &[u128]) -> Option<u128> {
    evaluate(graph.op(node), graph.ty(node), graph.ty(graph.input(node, 0)), inputs)?.ok()
}

/// The result of `op`, or its trap; `None` if it is not a function of its inputs' bits.
/// `ty` is the type of the result, and `input_ty` that of the first input.
#[inline]
pub fn evaluate(
    op: Op,
    ty: Type,
    input_ty: Type,
    inputs: &[u128],
) -> Option<Result<u128, TrapKind>> {
    let input = |index: usize| inputs.get(index).copied().unwrap_or(0);
    let (a, b) = (input(0), input(1));
    let bits = match op {
        Op::Select => Ok(if a != 0 { b } else { input(2) }),
        Op::Int(op) => Ok(int::arithmetic(op, ty, a, b)),
        Op::Compare(cond) => Ok(int::compare(cond, input_ty, a, b).into()),
        Op::Divide(op) => int::divide(op, ty, a, b),
        Op::Float(op) => Ok(float::arithmetic(op, ty, a, b)),
        Op::FloatCompare(cond) => Ok(float::compare(cond, input_ty, a, b).into()),
        Op::Guard(kind) => (a != 0).then_some(0).ok_or(kind),
        Op::Convert(conversion) => convert::convert(conversion, input_ty, ty, a),
        Op::Vector(op) => Ok(vector::evaluate(op, a, b, input(2))),
        Op::BoundsCheck => (a < b).then_some(0).ok_or(TrapKind::IndexOutOfBounds),
        _ => return None,
    };
    Some(bits.map(|bits| ty.truncate(bits)))
}
