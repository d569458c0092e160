//! Comparisons, and the selects and branches that use them.

use super::Rules;
use super::Simpler::{self, Constant, Same};
use tare::ir::{Cond, IntOp, Node, Op, Type};

impl Rules<'_> {
    #[inline]
    pub(super) fn compare(&mut self, node: Node, cond: Cond) -> Option<Simpler> {
        use Cond::*;
        let (x, y) = (self.graph.input(node, 0), self.graph.input(node, 1));
        if x == y {
            return Some(Constant(matches!(cond, Eq | LeS | GeS | LeU | GeU).into()));
        }
        if self.graph.op(x) == Op::Const {
            return self.rewrite(node, Op::Compare(cond.swapped()), &[y, x]);
        }
        match (cond, self.graph.bits(y)?) {
            (Eq | Ne, 0) if self.graph.op(x).is_never_null() => Some(Constant((cond == Ne).into())),
            (Eq, 0) if matches!(self.graph.op(x), Op::Compare(_)) => self.negate(node, x),
            (Ne, 0) | (Eq, 1) if self.graph.ty(x) == Type::I32 && self.possible_bits(x) == 1 => {
                Some(Same(x))
            }
            (Eq | Ne, 0) if matches!(self.graph.op(x), Op::Int(IntOp::Xor)) => {
                self.compare_inputs_of(node, cond, x)
            }
            (LtU | GeU, 0) => Some(Constant((cond == GeU).into())),
            (GtU, 0) | (GeU, 1) => self.rewrite_with(node, Op::Compare(Ne), x, 0),
            (LeU, 0) | (LtU, 1) => self.rewrite_with(node, Op::Compare(Eq), x, 0),
            _ => None,
        }
    }

    /// Makes `node` the opposite of an integer comparison. Floats have none, because of NaN.
    pub(super) fn negate(&mut self, node: Node, comparison: Node) -> Option<Simpler> {
        let Op::Compare(cond) = self.graph.op(comparison) else { return None };
        self.compare_inputs_of(node, cond.negated(), comparison)
    }

    pub(super) fn select(&mut self, node: Node) -> Option<Simpler> {
        let [condition, if_nonzero, if_zero] = [0, 1, 2].map(|index| self.graph.input(node, index));
        match self.graph.bits(condition) {
            Some(0) => Some(Same(if_zero)),
            Some(_) => Some(Same(if_nonzero)),
            None if if_nonzero == if_zero => Some(Same(if_zero)),
            None => self.bare_condition(node),
        }
    }

    /// As a condition, `x != 0` is `x`. Arms are never swapped: their order is the program's layout.
    pub(super) fn bare_condition(&mut self, node: Node) -> Option<Simpler> {
        let tested = self.with_constant(self.graph.input(node, 0), Op::Compare(Cond::Ne));
        let (x, _) = tested.filter(|&(x, value)| value == 0 && self.graph.ty(x) == Type::I32)?;
        self.graph.set_input(node, 0, x);
        Some(Simpler::Rewritten)
    }
}
