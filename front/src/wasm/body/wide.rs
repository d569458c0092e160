//! Recipes that expand accesses to 64-bit tables, and 128-bit arithmetic, to narrower operations.

use super::memory::table_operation;
use super::recipe::{Recipe, Value};
use tare_ir::Type::{I32, I64};
use tare_ir::{Cond, Conversion, IntOp, Op, TableId, Type};
use wasmparser::Operator;

impl Recipe<'_> {
    pub(super) fn wide_table(&mut self, operator: &Operator) -> bool {
        let Some((op, ty, arity)) = table_operation(self.module, operator) else { return false };
        let is_wide = |table: TableId| self.module.tables[table].index == Type::I64;
        let wide = match op {
            Op::TableGrow(_) => [false, true, false],
            Op::TableFill(_) => [true, false, true],
            Op::TableCopy(to, from) => [is_wide(to), is_wide(from), is_wide(to) && is_wide(from)],
            _ => [true, false, false],
        };
        self.operands = arity.into();
        let inputs: Vec<_> = (0..self.operands)
            .map(|at| if wide[at] { self.narrow_index(at) } else { at })
            .collect();
        match (self.apply(op, ty, &inputs), ty) {
            (_, Type::None) => {}
            // A failed growth gives -1.
            (size, I32) => _ = self.give(Op::Convert(Conversion::ExtendS), I64, &[size]),
            (entry, _) => self.results.push(entry),
        }
        true
    }

    /// Replaces the contents by the recipe that narrows an indirect call's 64-bit index to 32 bits.
    pub(super) fn read_wide_index(&mut self) {
        self.clear();
        let [index] = self.take();
        let index = self.narrow_index(index);
        self.results.push(index);
    }

    /// Saturates an index to 32 bits. No table has 2^32 entries, so one that was out of bounds
    /// still is.
    fn narrow_index(&mut self, index: Value) -> Value {
        let most = self.constant(I64, u32::MAX.into());
        let fits = self.compare(Cond::LtU, index, most);
        let least = self.apply(Op::Select, I64, &[fits, index, most]);
        self.apply(Op::Convert(Conversion::Wrap), I32, &[least])
    }

    pub(super) fn wide_arithmetic(&mut self, operator: &Operator) -> bool {
        match operator {
            Operator::I64MulWideS | Operator::I64MulWideU => {
                let (factors, is_signed) = (self.take::<2>(), *operator == Operator::I64MulWideS);
                self.give(Op::Int(IntOp::Mul), I64, &factors);
                self.give(
                    Op::Int(if is_signed { IntOp::MulHighS } else { IntOp::MulHighU }),
                    I64,
                    &factors,
                );
            }
            Operator::I64Add128 | Operator::I64Sub128 => {
                let ([low, high, other_low, other_high], is_sum) =
                    (self.take(), *operator == Operator::I64Add128);
                let op = Op::Int(if is_sum { IntOp::Add } else { IntOp::Sub });
                let new_low = self.give(op, I64, &[low, other_low]);
                let carry = if is_sum {
                    self.compare(Cond::LtU, new_low, low)
                } else {
                    self.compare(Cond::LtU, low, other_low)
                };
                let (carry, new_high) =
                    (self.widen(carry), self.apply(op, I64, &[high, other_high]));
                self.give(op, I64, &[new_high, carry]);
            }
            _ => return false,
        }
        true
    }
}
