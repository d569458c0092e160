//! Conditions. Each user of a comparison makes it again, just before it reads the flags.

use super::*;
use crate::codegen::x86::Alu;
use tare_ir::{Access, Cond, FloatCond, IntOp};

impl Selector<'_> {
    /// Sets the flags, and gives the test that holds if the value is not zero.
    pub(super) fn condition(&mut self, value: low::Value) -> Test {
        let value = self.resolve(value);
        self.comparison(value, self.is_private(value))
    }

    /// The same. Only a comparison that is made just here `may_fold` its inputs.
    pub(super) fn comparison(&mut self, mut value: low::Value, mut may_fold: bool) -> Test {
        /// How many comparisons with zero are looked through.
        const MAX_NEGATIONS: usize = 4;
        let (low, mut is_negated) = (self.low, false);
        for _ in 0..MAX_NEGATIONS {
            let (Op::Compare(cond @ (Cond::Eq | Cond::Ne)), (x, y)) =
                (low.nodes[value].op, low.nodes[value].pair())
            else {
                break;
            };
            if low.bits(y) != Some(0) {
                break;
            }
            (value, is_negated) = (self.resolve(x), is_negated != (cond == Cond::Eq));
            may_fold &= self.is_private(value);
        }
        let node = &low.nodes[value];
        let test = match node.op {
            Op::Compare(cond) => self.compare(cond, node.pair(), may_fold),
            Op::FloatCompare(cond) => self.float_compare(cond, node.pair(), may_fold),
            Op::Int(IntOp::And) if may_fold => self.test_bits(node),
            _ => self.compare_with(Cond::Ne, value, 0, may_fold),
        };
        if is_negated { test.negated() } else { test }
    }

    fn test_bits(&mut self, node: &low::Node) -> Test {
        let (x, y) = self.commuted(node);
        if let Some(mask) = self.immediate(y) {
            let x = self.source(x, node.ty.bits() / 8);
            self.inst(Opcode::TestImm, is_wide(node.ty)).source(x).immediate(mask);
        } else {
            let (x, y) = (self.operand(x), self.source(y, node.ty.bits() / 8));
            self.inst(Opcode::Test, is_wide(node.ty)).read(x, Field::Reg).source(y);
        }
        Test::NOT_EQUAL
    }

    fn compare(&mut self, cond: Cond, (x, y): (low::Value, low::Value), may_fold: bool) -> Test {
        let ty = self.low.ty(x);
        let bytes = ty.bits() / 8;
        match (self.immediate(x), self.immediate(y)) {
            (_, Some(immediate)) => return self.compare_with(cond, x, immediate, may_fold),
            (Some(immediate), _) => {
                return self.compare_with(cond.swapped(), y, immediate, may_fold);
            }
            _ => {}
        }
        if let Some(test) = may_fold.then(|| self.compare_narrow(cond, x, y)).flatten() {
            return test;
        } else if may_fold && self.foldable(y, bytes).is_none() && self.foldable(x, bytes).is_some()
        {
            let x = self.source(x, bytes);
            self.apply_to(Alu::Compare, is_wide(ty), x, y);
        } else {
            let (x, y) = (self.operand(x), self.source_if(may_fold, y, bytes));
            self.inst(Opcode::Alu(Alu::Compare), is_wide(ty)).read(x, Field::Reg).source(y);
        }
        Test::of(cond)
    }

    /// Compares a byte or a half word where it lies in memory, if the other operand is no wider.
    fn compare_narrow(&mut self, cond: Cond, x: low::Value, y: low::Value) -> Option<Test> {
        let access_of = |value| match self.low.nodes[value].op {
            Op::Load(low::Memory { access: access @ (Access::U8 | Access::U16), .. }) => {
                Some(access)
            }
            _ => None,
        };
        let (cond, loaded, other, access) = [(cond, x, y), (cond.swapped(), y, x)]
            .into_iter()
            .find_map(|(cond, loaded, other)| {
                let (access, node) = (access_of(loaded)?, &self.low.nodes[other]);
                let mask = if access == Access::U8 { 0xff } else { 0xffff };
                let is_masked =
                    node.op == Op::Int(IntOp::And) && self.low.bits(node.pair().1) == Some(mask);
                self.foldable(loaded, access.bytes(node.ty))
                    .filter(|_| is_masked || access_of(other) == Some(access))?;
                let other = if is_masked && self.is_private(other) { node.pair().0 } else { other };
                Some((cond, loaded, other, access))
            })?;
        let (loaded, other) = (self.source(loaded, access.bytes(Type::I32)), self.operand(other));
        self.inst(Opcode::CompareNarrow(access), false).read(other, Field::Reg).source(loaded);
        // Both were zero-extended, so no number was negative.
        Some(Test::of(match cond {
            Cond::LtS => Cond::LtU,
            Cond::LeS => Cond::LeU,
            Cond::GtS => Cond::GtU,
            Cond::GeS => Cond::GeU,
            unsigned => unsigned,
        }))
    }

    fn compare_with(&mut self, cond: Cond, x: low::Value, immediate: i32, may_fold: bool) -> Test {
        let ty = self.low.ty(x);
        let is_signed = matches!(cond, Cond::LtS | Cond::LeS | Cond::GtS | Cond::GeS);
        let is_byte = may_fold
            && !is_signed
            && u8::try_from(immediate).is_ok()
            && self.foldable(x, 1).is_some_and(|(_, load)| load.access == Access::U8);
        match self.source_if(may_fold, x, if is_byte { 1 } else { ty.bits() / 8 }) {
            x if is_byte => {
                _ = self.inst(Opcode::CompareByte, false).source(x).immediate(immediate)
            }
            Source::Value(x) if immediate == 0 => {
                self.inst(Opcode::Test, is_wide(ty)).read(x, Field::Reg).read(x, Field::Rm);
            }
            x => {
                _ = self
                    .inst(Opcode::AluImm(Alu::Compare), is_wide(ty))
                    .source(x)
                    .immediate(immediate)
            }
        }
        // Unlike a test of the overflow flag too, this can use the flags of the arithmetic before it.
        match (cond, immediate) {
            (Cond::LtS, 0) => Test::NEGATIVE,
            (Cond::GeS, 0) => Test::NEGATIVE.negated(),
            _ => Test::of(cond),
        }
    }

    /// An unordered comparison sets the flags as "below and equal" would, so only "above" rules it out.
    fn float_compare(
        &mut self,
        cond: FloatCond,
        (x, y): (low::Value, low::Value),
        may_fold: bool,
    ) -> Test {
        let ty = self.low.ty(x);
        let (x, y) = if matches!(cond, FloatCond::Lt | FloatCond::Le) { (y, x) } else { (x, y) };
        let (x, y) = (self.value(x), self.source_if(may_fold, y, ty.bits() / 8));
        if !matches!(cond, FloatCond::Eq | FloatCond::Ne) {
            self.inst(Opcode::FloatCompare, is_wide(ty)).read(x, Field::Reg).source(y);
            return if matches!(cond, FloatCond::Lt | FloatCond::Gt) {
                Test::ABOVE
            } else {
                Test::NOT_BELOW
            };
        }
        // Equality would take two tests of the flags.
        let (mask, bits) = (self.temporary(true), self.temporary(false));
        self.inst(Opcode::FloatMask, is_wide(ty))
            .read(x, Field::Extra)
            .source(y)
            .def(mask, Field::Reg);
        self.inst(Opcode::FromVector, false).read(mask, Field::Reg).def(bits, Field::Rm);
        self.inst(Opcode::Test, false).read(bits, Field::Reg).read(bits, Field::Rm);
        if cond == FloatCond::Eq { Test::NOT_EQUAL } else { Test::EQUAL }
    }

    fn source_if(&mut self, may_fold: bool, value: low::Value, bytes: u32) -> Source {
        if may_fold { self.source(value, bytes) } else { Source::Value(self.operand(value)) }
    }

    pub(super) fn choice(&mut self, value: low::Value, node: &low::Node) {
        let &[condition, yes, no] = node.inputs() else {
            unreachable!("a select has three inputs")
        };
        let (result, [yes, no]) = (self.value(value), [yes, no].map(|arm| self.operand(arm)));
        let test = self.condition(condition);
        let op = if is_vector(node.ty) { Opcode::FloatMoveIf(test) } else { Opcode::MoveIf(test) };
        self.inst(op, is_wide(node.ty)).read(no, Field::Reg).read(yes, Field::Rm).tied(result);
    }
}
