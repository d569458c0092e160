//! Atomic operators. A program has only one thread, so each becomes an alignment check followed by
//! ordinary loads and stores.

use super::memory::{describe, load, store, target};
use super::recipe::{Recipe, Value};
use tare_ir::Type::{I32, I64};
use tare_ir::{Access, Builtin, Cond, IntOp, Op, TrapKind, Type};
use wasmparser::{MemArg, Operator};

impl Recipe<'_> {
    pub(super) fn atomic(&mut self, operator: &Operator) -> bool {
        if let Operator::AtomicFence { .. } = operator {
            self.take::<0>();
            return true;
        }
        // As in `visit_i64_atomic_rmw8_add_u`.
        let (name, Some(memarg), _) = describe(operator) else { return false };
        let Some((ty, action)) = name.split_once("_atomic_") else { return false };
        let mut words =
            action.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
        let (action, combining) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
        let (ty, bytes) =
            (if ty == "visit_i64" || memarg.align == 3 { I64 } else { I32 }, 1 << memarg.align);
        let access = if 8 * bytes == ty.bits() {
            Access::Whole
        } else {
            [Access::U8, Access::U16, Access::U32][usize::from(memarg.align)]
        };
        self.operands = match (action, combining) {
            ("load", _) => 1,
            ("wait", _) | (_, "cmpxchg") => 3,
            _ => 2,
        };
        let [address, first, second] = [0, 1, 2];
        self.check_alignment(address, memarg);
        let write = store(access, memarg);
        if action == "store" {
            self.run(write, &[address, first]);
            return true;
        }
        let old = self.apply(load(access, memarg), ty, &[address]);
        let new = match (action, combining) {
            ("notify", _) => {
                let woken = self.constant(I32, 0);
                self.results.push(woken);
                return true;
            }
            ("wait", _) => {
                self.wait(memarg, old, first, second);
                return true;
            }
            ("load", _) => None,
            (_, "xchg") => Some(first),
            (_, "cmpxchg") => {
                let expected = self.with_constant(IntOp::And, ty, first, (1 << (8 * bytes)) - 1);
                let is_expected = self.compare(Cond::Eq, old, expected);
                Some(self.apply(Op::Select, ty, &[is_expected, second, old]))
            }
            _ => Some(self.apply(
                Op::Int(IntOp::from_name(combining).expect("it is one of five")),
                ty,
                &[old, first],
            )),
        };
        new.inspect(|&new| self.run(write, &[address, new]));
        self.results.push(old);
        true
    }

    fn check_alignment(&mut self, address: Value, memarg: MemArg) {
        let (ty, mask): (Type, u64) =
            (self.module.memories[target(memarg)].index, (1 << memarg.align) - 1);
        let (low, aligned) = (
            self.with_constant(IntOp::And, ty, address, mask.into()),
            self.constant(ty, (memarg.offset.wrapping_neg() & mask).into()),
        );
        let is_aligned = self.compare(Cond::Eq, low, aligned);
        self.run(Op::Guard(TrapKind::UnalignedAtomic), &[is_aligned]);
    }

    /// No other thread can notify, so if the memory holds the expected value, the wait sleeps until
    /// its timeout.
    fn wait(&mut self, memarg: MemArg, found: Value, expected: Value, timeout: Value) {
        let is_shared = self.constant(I32, self.module.memories[target(memarg)].is_shared.into());
        self.run(Op::Guard(TrapKind::UnsharedWait), &[is_shared]);
        let (waits, zero) = (self.compare(Cond::Eq, found, expected), self.constant(I64, 0));
        let time = self.apply(Op::Select, I64, &[waits, timeout, zero]);
        let ends = self.compare(Cond::GeS, time, zero);
        self.run(Op::Guard(TrapKind::EndlessWait), &[ends]);
        self.run(Op::Builtin(Builtin::Sleep), &[time]);
        // 1 says that the value differed, and 2 that the time ran out.
        let outcome = self.with_constant(IntOp::Add, I32, waits, 1);
        self.results.push(outcome);
    }
}
