//! `match` and patterns.

use tare_ir::{self as ir, Block, Cond, IntOp, Node};

use super::function::FunctionBuilder;
use crate::lang::tree::{Arm, BinaryOp, Constant, Expr, Pattern};
use crate::lang::types::{Int, Type};

/// With fewer cases, tests in a row are as fast as a table.
const FEWEST_SWITCH_CASES: usize = 4;
/// A sparser table is not worth its size.
const MAX_ENTRIES_PER_CASE: usize = 8;

impl FunctionBuilder<'_> {
    pub fn match_arms(&mut self, expr: &Expr, arms: &[Arm], ty: Type) -> Node {
        let (value, join) = (self.expr(expr), self.join(ty));
        let entries: Vec<_> = arms.iter().map(|_| self.graph.new_block(&[])).collect();
        self.graph.at(expr.span.start);
        let switched = self.switch(value, expr.ty, arms, &entries);
        for (index, (arm, &entry)) in arms.iter().zip(&entries).enumerate() {
            let next = self.graph.new_block(&[]);
            // The arms cover every value, so what reaches the last one matches it.
            if !switched && index + 1 == arms.len() && arm.guard.is_none() {
                self.graph.jump(entry, &[]);
            } else if !switched {
                self.graph.at(arm.span.start);
                self.test(&arm.pattern, value, entry, next);
            }
            self.graph.switch_to(entry);
            self.bind(&arm.pattern, value);
            if let Some(guard) = &arm.guard {
                self.require_true(guard, next);
            }
            let result = self.expr(&arm.body);
            self.jump_with(join, result);
            self.graph.switch_to(next);
        }
        self.graph.trap(ir::TrapKind::Unreachable);
        self.arrive(join)
    }

    /// Ends the block with a jump table to the arms' entries, if they are dense enough for one.
    fn switch(&mut self, value: Node, ty: Type, arms: &[Arm], entries: &[Block]) -> bool {
        if !ty.is_integer() || arms.iter().any(|arm| arm.guard.is_some()) {
            return false;
        }
        let choices = arms
            .iter()
            .zip(entries)
            .flat_map(|(arm, &entry)| arm.pattern.choices().iter().map(move |it| (it, entry)));
        let (mut cases, mut default) = (Vec::new(), None);
        for (choice, entry) in choices {
            let &Pattern::Range(low, high) = choice else {
                default = Some(entry);
                break;
            };
            cases.push((low, high, entry));
        }
        let least = cases.iter().map(|case| case.0).min().unwrap_or(0);
        let length = cases.iter().map(|case| case.1).max().unwrap_or(0) - least + 1;
        if cases.len() < FEWEST_SWITCH_CASES
            || length > (cases.len() * MAX_ENTRIES_PER_CASE) as i128
        {
            return false;
        }
        // Without a default, the cases cover the whole type and any target will do.
        let mut targets = vec![default.unwrap_or(entries[0]); length as usize + 1];
        for &(low, high, entry) in cases.iter().rev() {
            targets[(low - least) as usize..=(high - least) as usize].fill(entry);
        }
        let mut index =
            if least == 0 { value } else { self.int_with(IntOp::Sub, value, least as i64) };
        if matches!(ty, Type::Int(Int::I64 | Int::U64)) {
            let beyond = self.graph.int(ir::Type::I64, length as i64);
            let clamped = self.extreme(true, index, beyond, Type::Int(Int::U64));
            index = self.cast(clamped, ty, Type::Int(Int::U32));
        }
        self.graph.switch(index, &targets);
        true
    }

    /// Ends the block by branching on whether `value` matches.
    pub fn test(&mut self, pattern: &Pattern, value: Node, matched: Block, failed: Block) {
        let condition = match *pattern {
            Pattern::Any | Pattern::Bind(_) => return self.graph.jump(matched, &[]),
            Pattern::None => self.compare_with(Cond::Eq, value, 0),
            Pattern::Range(low, high) if low == high => {
                self.compare_with(Cond::Eq, value, low as i64)
            }
            Pattern::Range(low, high) => {
                let offset = self.int_with(IntOp::Sub, value, low as i64);
                self.compare_with(Cond::LeU, offset, (high - low) as i64)
            }
            Pattern::Text(text) => {
                let text = self.constant(Constant::Text(text), Type::Str);
                self.compare(BinaryOp::Eq, value, text, Type::Str)
            }
            Pattern::Some(ref inner) if matches!(**inner, Pattern::Any | Pattern::Bind(_)) => {
                self.compare_with(Cond::Ne, value, 0)
            }
            Pattern::Some(ref inner) => {
                let present = self.graph.new_block(&[]);
                self.test(&Pattern::None, value, failed, present);
                self.graph.switch_to(present);
                let value = self.non_null(value);
                return self.test(inner, value, matched, failed);
            }
            Pattern::Or(ref choices) => {
                for choice in choices {
                    let next = self.graph.new_block(&[]);
                    self.test(choice, value, matched, next);
                    self.graph.switch_to(next);
                }
                return self.graph.jump(failed, &[]);
            }
        };
        self.graph.branch(condition, matched, failed);
    }

    /// Sets the variable of a pattern that `value` is known to match.
    pub fn bind(&mut self, pattern: &Pattern, value: Node) {
        match pattern {
            Pattern::Bind(local) => self.set_local(*local, value),
            Pattern::Some(inner) if matches!(**inner, Pattern::Bind(_)) => {
                let value = self.non_null(value);
                self.bind(inner, value);
            }
            _ => {}
        }
    }
}
