//! Division by a constant, by multiplying with its scaled reciprocal (Granlund and Montgomery,
//! "Division by Invariant Integers using Multiplication"). The result is pure, and floats.

use super::Rules;
use super::Simpler::{self, Constant, Same};
use tare::ir::IntOp::*;
use tare::ir::{DivOp, Node};

impl Rules<'_> {
    pub(super) fn divide(&mut self, node: Node, op: DivOp) -> Option<Simpler> {
        let x = self.graph.input(node, 0);
        let divisor = self.graph.int(self.graph.input(node, 1))?;
        let unsigned = self.ty.truncate(divisor as u128);
        let is_positive = divisor > 0 && self.possible_bits(x) >> (self.ty.bits() - 1) == 0;
        let quotient = match (op, divisor) {
            // These may trap.
            (_, 0) | (DivOp::DivS, -1) => return None,
            (DivOp::RemS, -1) => return Some(Constant(0)),
            (DivOp::RemU | DivOp::RemS, _)
                if unsigned.is_power_of_two() && (op == DivOp::RemU || is_positive) =>
            {
                return Some(Same(self.make_with(And, x, divisor.wrapping_sub(1))));
            }
            (DivOp::RemS, _) if divisor.unsigned_abs().is_power_of_two() && divisor != 1 => {
                let bias = self.bias(x, divisor.unsigned_abs().ilog2());
                let biased = self.make(Add, x, bias);
                let low = self.make_with(And, biased, (divisor.unsigned_abs() - 1) as i64);
                return Some(Same(self.make(Sub, low, bias)));
            }
            (DivOp::DivS | DivOp::RemS, _) if !is_positive => {
                self.signed_quotient(x, divisor.unsigned_abs().into())
            }
            _ => self.unsigned_quotient(x, unsigned),
        };
        let product = match op {
            DivOp::DivS if divisor < 0 => return Some(Same(self.make_with(Mul, quotient, -1))),
            DivOp::DivS | DivOp::DivU => return Some(Same(quotient)),
            DivOp::RemS => self.make_with(Mul, quotient, divisor.wrapping_abs()),
            _ => self.make_with(Mul, quotient, divisor),
        };
        Some(Same(self.make(Sub, x, product)))
    }

    fn unsigned_quotient(&mut self, x: Node, divisor: u128) -> Node {
        let (width, log) = (self.ty.bits(), divisor.ilog2());
        if divisor.is_power_of_two() {
            return self.make_with(ShrU, x, log.into());
        }
        if let Some((factor, shift)) = reciprocal(divisor, width, width) {
            let high = self.make_with(MulHighU, x, factor as i64);
            return self.make_with(ShrU, high, shift.into());
        }
        // The factor needs one bit more than the type has; adding `x` stands in for that bit.
        let factor = (((2 << log) - divisor) << width) / divisor + 1;
        let high = self.make_with(MulHighU, x, factor as i64);
        let rest = self.make(Sub, x, high);
        let half = self.make_with(ShrU, rest, 1);
        let sum = self.make(Add, half, high);
        self.make_with(ShrU, sum, log.into())
    }

    /// What a negative `x` needs added for a shift by `log` to round toward zero, and else 0.
    fn bias(&mut self, x: Node, log: u32) -> Node {
        let width = self.ty.bits();
        let sign = if log == 1 { x } else { self.make_with(ShrS, x, (width - 1).into()) };
        self.make_with(ShrU, sign, (width - log).into())
    }

    /// `x / divisor`, rounded toward zero, for a positive divisor.
    fn signed_quotient(&mut self, x: Node, divisor: u128) -> Node {
        let (width, log) = (self.ty.bits(), divisor.ilog2());
        if divisor == 1 {
            return x;
        }
        if divisor.is_power_of_two() {
            let bias = self.bias(x, log);
            let biased = self.make(Add, x, bias);
            return self.make_with(ShrS, biased, log.into());
        }
        let sign = self.make_with(ShrS, x, (width - 1).into());
        let (factor, shift) =
            reciprocal(divisor, width, width - 1).expect("one spare bit is always enough");
        let mut high = self.make_with(MulHighS, x, factor as i64);
        if factor >> (width - 1) != 0 {
            high = self.make(Add, high, x);
        }
        let floor = self.make_with(ShrS, high, shift.into());
        self.make(Sub, floor, sign)
    }
}

/// The least shift, with its factor of `width` bits, such that `x * factor >> (width + shift)` is
/// `x / divisor` for every `x` of `precision` bits.
fn reciprocal(divisor: u128, width: u32, precision: u32) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1u128 << (width + shift);
        let factor = scale.div_ceil(divisor);
        (factor * divisor - scale <= scale >> precision).then_some((factor, shift))
    })
}
