//! Blocks, conditions and `if`.

use tare_ir::{self as ir, Block, Node, TrapKind};

use super::declarations::value_types;
use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{Condition, Constant, Expr, Kind, LogicOp, Pattern, Statement, UnaryOp};
use crate::lang::types::Type;

impl FunctionBuilder<'_> {
    pub fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Node {
        for statement in statements {
            match statement {
                Statement::Run(expr) => _ = self.expr(expr),
                Statement::Let { pattern, value, otherwise } => {
                    self.let_statement(pattern, value, otherwise.as_ref())
                }
            }
        }
        tail.map_or(self.nothing, |tail| self.expr(tail))
    }

    fn let_statement(&mut self, pattern: &Pattern, expr: &Expr, otherwise: Option<&Expr>) {
        let value = self.expr(expr);
        if let Some(otherwise) = otherwise {
            let (matched, failed) = (self.graph.new_block(&[]), self.graph.new_block(&[]));
            self.graph.at(expr.span.start);
            self.test(pattern, value, matched, failed);
            self.graph.switch_to(failed);
            self.expr(otherwise);
            self.graph.trap(TrapKind::Unreachable);
            self.graph.switch_to(matched);
        }
        self.bind(pattern, value);
    }

    pub fn if_chain(
        &mut self,
        branches: &[(Condition, Expr)],
        otherwise: Option<&Expr>,
        ty: Type,
    ) -> Node {
        let join = self.join(ty);
        for (condition, body) in branches {
            let next = self.graph.new_block(&[]);
            self.require(condition, next);
            let value = self.expr(body);
            self.jump_with(join, value);
            self.graph.switch_to(next);
        }
        let value = otherwise.map_or(self.nothing, |otherwise| self.expr(otherwise));
        self.jump_with(join, value);
        self.arrive(join)
    }

    /// Branches on the condition. Building continues on the path where it holds, with its variables
    /// bound. The other path jumps to `failed`.
    pub fn require(&mut self, condition: &Condition, failed: Block) {
        let Some(pattern) = &condition.pattern else {
            return self.require_true(&condition.value, failed);
        };
        let (value, matched) = (self.expr(&condition.value), self.graph.new_block(&[]));
        self.graph.at(condition.value.span.start);
        self.test(pattern, value, matched, failed);
        self.graph.switch_to(matched);
        self.bind(pattern, value);
    }

    pub fn require_true(&mut self, condition: &Expr, failed: Block) {
        let held = self.graph.new_block(&[]);
        self.branch(condition, held, failed);
        self.graph.switch_to(held);
    }

    /// Ends the block by branching on `condition`; `&&`, `||` and `!` become control flow alone.
    fn branch(&mut self, condition: &Expr, if_true: Block, if_false: Block) {
        match &*condition.kind {
            Kind::Constant(Constant::Int(value)) => {
                self.graph.jump(if *value == 0 { if_false } else { if_true }, &[])
            }
            Kind::Unary(UnaryOp::Not, operand) => self.branch(operand, if_false, if_true),
            Kind::Logic(op, operands) => {
                let (last, others) = operands.split_last().expect("an operator has operands");
                for operand in others {
                    let next = self.graph.new_block(&[]);
                    match op {
                        LogicOp::And => self.branch(operand, next, if_false),
                        LogicOp::Or => self.branch(operand, if_true, next),
                    }
                    self.graph.switch_to(next);
                }
                self.branch(last, if_true, if_false);
            }
            _ => {
                let value = self.expr(condition);
                self.graph.at(condition.span.start);
                self.graph.branch(value, if_true, if_false);
            }
        }
    }

    /// `&&` or `||` as a value.
    pub fn logic_value(&mut self, expr: &Expr) -> Node {
        let (failed, join) = (self.graph.new_block(&[]), self.join(Type::Bool));
        let [no, yes] = [0, 1].map(|value| self.graph.int(ir::Type::I32, value));
        self.require_true(expr, failed);
        self.jump_with(join, yes);
        self.graph.switch_to(failed);
        self.jump_with(join, no);
        self.arrive(join)
    }

    pub fn assert(&mut self, condition: &Expr, message: Option<&Expr>, span: Span) -> Node {
        let (held, failed) = (self.graph.new_block(&[]), self.graph.new_block(&[]));
        self.branch(condition, held, failed);
        self.graph.switch_to(failed);
        if let Some(message) = message {
            self.expr(message);
        }
        self.graph.at(span.start);
        self.graph.trap(TrapKind::AssertionFailed);
        self.graph.switch_to(held);
        self.nothing
    }

    /// Adds a merge block, which has a parameter if `ty` has a value.
    pub fn join(&mut self, ty: Type) -> Block {
        self.graph.new_block(&value_types(ty))
    }

    pub fn jump_with(&mut self, join: Block, value: Node) {
        let count = self.graph.graph().params(join).len();
        self.graph.jump(join, &[value][..count]);
    }

    /// Continues in the merge block `join`, and returns the merged value.
    pub fn arrive(&mut self, join: Block) -> Node {
        self.graph.switch_to(join);
        self.graph.graph().params(join).first().copied().unwrap_or(self.nothing)
    }
}
