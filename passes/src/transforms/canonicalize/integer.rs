//! Identities of integer arithmetic. A constant operand is moved to the right, so that chains of
//! operations with constants can be reassociated.

use super::Rules;
use super::Simpler::{self, Constant, Same};
use tare::ir::IntOp::{self, *};
use tare::ir::{Access, Conversion, Node, Op};

impl Rules<'_> {
    #[inline]
    pub(super) fn integer(&mut self, node: Node, op: IntOp) -> Option<Simpler> {
        let x = self.graph.input(node, 0);
        if op.is_unary() {
            return self.extension(op, x);
        }
        let y = self.graph.input(node, 1);
        match (op, self.graph.int(x), self.graph.int(y)) {
            (_, _, Some(value)) => self.with_right_constant(node, op, x, value),
            (_, Some(_), _) if Op::Int(op).is_commutative() => {
                self.rewrite(node, Op::Int(op), &[y, x])
            }
            (Sub | Xor, ..) if x == y => Some(Constant(0)),
            (And | Or, ..) if x == y => Some(Same(x)),
            (Shl | ShrS | ShrU | Rotl | Rotr, ..) => {
                // A shift masks its count by itself.
                let mask = i64::from(self.ty.bits() - 1);
                let (count, _) =
                    self.with_constant(y, Op::Int(And)).filter(|&(_, kept)| kept & mask == mask)?;
                self.rewrite(node, Op::Int(op), &[x, count])
            }
            _ => None,
        }
    }

    #[inline]
    fn with_right_constant(
        &mut self,
        node: Node,
        op: IntOp,
        x: Node,
        value: i64,
    ) -> Option<Simpler> {
        let (width, unsigned) = (i64::from(self.ty.bits()), self.ty.truncate(value as u128) as u64);
        let inner = self.with_constant(x, Op::Int(op));
        let (op, x, value) = match (op, value, inner) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU | Rotl | Rotr, 0, _) | (Mul, 1, _) => {
                return Some(Same(x));
            }
            (Mul | And, 0, _) | (Or, -1, _) => return Some(Constant(value.into())),
            (And, ..) if self.possible_bits(x) & !unsigned == 0 => return Some(Same(x)),
            (Xor, 1, _) if matches!(self.graph.op(x), Op::Compare(_)) => {
                return self.negate(node, x);
            }
            (Sub, ..) => (Add, x, value.wrapping_neg()),
            (Mul, ..) if unsigned.is_power_of_two() => (Shl, x, unsigned.ilog2().into()),
            (Shl | ShrS | ShrU | Rotl | Rotr, ..) if !(0..width).contains(&value) => {
                (op, x, value & (width - 1))
            }
            (Add, _, Some((x, first))) => (op, x, first.wrapping_add(value)),
            (Mul, _, Some((x, first))) => (op, x, first.wrapping_mul(value)),
            (And, _, Some((x, first))) => (op, x, first & value),
            (Or, _, Some((x, first))) => (op, x, first | value),
            (Xor, _, Some((x, first))) => (op, x, first ^ value),
            // Together the counts may reach the width, which one shift would wrap.
            (Shl | ShrU, _, Some((_, first))) if first + value >= width => {
                return Some(Constant(0));
            }
            (Shl | ShrS | ShrU, _, Some((x, first))) => (op, x, (first + value).min(width - 1)),
            _ => return None,
        };
        self.rewrite_with(node, Op::Int(op), x, value)
    }

    fn extension(&self, op: IntOp, x: Node) -> Option<Simpler> {
        let (kept_bits, load) = match op {
            Extend8 => (8, Access::S8),
            Extend16 => (16, Access::S16),
            Extend32 => (32, Access::S32),
            _ => return None,
        };
        let is_extended = self.graph.op(x) == Op::Int(op)
            || matches!(self.graph.op(x), Op::Load(_, access, _) if access == load);
        (is_extended || self.possible_bits(x) >> (kept_bits - 1) == 0).then_some(Same(x))
    }

    pub(super) fn convert(&mut self, node: Node, conversion: Conversion) -> Option<Simpler> {
        use Conversion::*;
        let x = self.graph.input(node, 0);
        let undoes = matches!(
            (conversion, self.graph.op(x)),
            (Wrap, Op::Convert(ExtendS | ExtendU)) | (Reinterpret, Op::Convert(Reinterpret))
        );
        undoes.then(|| Same(self.graph.input(x, 0)))
    }

    /// The bits that may be set in an integer, judging by its own operation.
    pub(super) fn possible_bits(&self, node: Node) -> u64 {
        let all = self.graph.ty(node).truncate(u128::MAX) as u64;
        let right = |op| self.with_constant(node, op).map(|(_, value)| value as u64);
        all & match self.graph.op(node) {
            Op::Compare(_) | Op::FloatCompare(_) | Op::Test(_) => 1,
            Op::Int(Clz | Ctz | Popcnt) => 0x7f,
            Op::Load(_, Access::U8, _) | Op::GetElement(tare::ir::Storage::U8) => 0xff,
            Op::Load(_, Access::U16, _) | Op::GetElement(tare::ir::Storage::U16) => 0xffff,
            Op::ArrayLen => 0x7fff_ffff,
            Op::Load(_, Access::U32, _) | Op::Convert(Conversion::ExtendU) => 0xffff_ffff,
            op @ Op::Int(And) => right(op).unwrap_or(all),
            op @ Op::Int(ShrU) => {
                right(op).map_or(all, |count| all >> (count % u64::from(all.count_ones())))
            }
            _ => all,
        }
    }
}
