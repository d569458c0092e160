//! Loops, `break` and `continue`.

use tare_ir::{self as ir, Block, Cond, IntOp, Node, Op, TrapKind};

use super::declarations::{storage, value_type};
use super::function::{Exits, FunctionBuilder};
use crate::lang::diagnostics::Span;
use crate::lang::tree::{BinaryOp, Expr, LoopHeader, Range};
use crate::lang::types::Type;

impl FunctionBuilder<'_> {
    pub fn any_loop(&mut self, header: &LoopHeader, body: &Expr, ty: Type, span: Span) -> Node {
        let after = self.join(ty);
        match header {
            LoopHeader::Forever | LoopHeader::While(_) => {
                let top = self.graph.new_block(&[]);
                self.graph.jump(top, &[]);
                self.graph.switch_to(top);
                if let LoopHeader::While(condition) = header {
                    self.require(condition, after);
                }
                self.iteration(body, after);
                self.graph.jump(top, &[]);
            }
            LoopHeader::Each { local, sequence } => self.each(*local, sequence, body, after, span),
            LoopHeader::Count { local, range } => self.count(*local, range, body, after, span),
        }
        self.arrive(after)
    }

    /// Builds a loop's body, and goes on where `continue` leads.
    fn iteration(&mut self, body: &Expr, after: Block) {
        let next = self.graph.new_block(&[]);
        self.loops.push(Exits { after, next });
        self.expr(body);
        self.loops.pop();
        self.graph.jump(next, &[]);
        self.graph.switch_to(next);
    }

    pub fn break_loop(&mut self, target: usize, value: &Expr) -> Node {
        let value = self.expr(value);
        self.jump_with(self.loops[target].after, value);
        self.nothing
    }

    pub fn continue_loop(&mut self, target: usize) -> Node {
        self.graph.jump(self.loops[target].next, &[]);
        self.nothing
    }

    fn each(&mut self, local: usize, sequence: &Expr, body: &Expr, after: Block, span: Span) {
        let (array, element) = (self.expr(sequence), self.element_type(sequence.ty));
        let view = self.view(array, sequence.ty, sequence.span);
        self.for_each_index(view.len, span, |builder, index| {
            let (get, index) = (Op::GetElement(storage(element)), builder.index_in(view, index));
            let value = builder.emit(sequence.span, get, element, &[view.array, index]);
            builder.set_local(local, value);
            builder.iteration(body, after);
        });
        self.graph.jump(after, &[]);
    }

    pub fn for_each_index(&mut self, length: Node, span: Span, body: impl FnOnce(&mut Self, Node)) {
        let zero = self.graph.int(ir::Type::I64, 0);
        self.count_up(zero, length, Type::I64, span, body);
    }

    /// `start..end` in steps of one, which cannot overflow.
    fn count_up(
        &mut self,
        start: Node,
        end: Node,
        ty: Type,
        span: Span,
        body: impl FnOnce(&mut Self, Node),
    ) {
        let (top, inside, done) =
            (self.join(ty), self.graph.new_block(&[]), self.graph.new_block(&[]));
        self.jump_with(top, start);
        let counter = self.arrive(top);
        self.graph.at(span.start);
        let more = self.compare(BinaryOp::Lt, counter, end, ty);
        self.graph.branch(more, inside, done);
        self.graph.switch_to(inside);
        body(self, counter);
        self.graph.at(span.start);
        let next = self.int_with(IntOp::Add, counter, 1);
        self.jump_with(top, next);
        self.graph.switch_to(done);
    }

    fn count(&mut self, local: usize, range: &Range, body: &Expr, after: Block, span: Span) {
        let (start, end, ty) = (self.expr(&range.start), self.expr(&range.end), range.start.ty);
        let visit = |builder: &mut Self, counter: Node| {
            builder.set_local(local, counter);
            builder.iteration(body, after);
        };
        if range.inclusive || range.reversed || range.step.is_some() {
            self.count_to_last(range, start, end, after, span, visit);
        } else {
            self.count_up(start, end, ty, span, visit);
            self.graph.jump(after, &[]);
        }
    }

    /// Builds a loop over an inclusive, reversed or stepped range. The exit test uses the counter's
    /// value before the step, so a range that ends at its type's limit terminates.
    fn count_to_last(
        &mut self,
        range: &Range,
        start: Node,
        end: Node,
        after: Block,
        span: Span,
        body: impl FnOnce(&mut Self, Node),
    ) {
        let ty = range.start.ty;
        let step = range.step.as_ref().map(|step| self.positive_step(step));
        let top = self.join(ty);
        self.graph.at(range.start.span.start);
        let any =
            self.compare(if range.inclusive { BinaryOp::Le } else { BinaryOp::Lt }, start, end, ty);
        let greatest = if range.inclusive { end } else { self.int_with(IntOp::Sub, end, 1) };
        let (first, last) = if range.reversed { (greatest, start) } else { (start, greatest) };
        self.graph.terminate(Op::Branch, &[any], &[(top, &[first]), (after, &[])]);
        let counter = self.arrive(top);
        body(self, counter);
        self.graph.at(span.start);
        let (low, high) = if range.reversed { (last, counter) } else { (counter, last) };
        let more = match step {
            None if range.reversed => self.compare(BinaryOp::Gt, counter, last, ty),
            None => self.compare(BinaryOp::Lt, counter, last, ty),
            Some(step) => {
                let left = self.graph.emit(Op::Int(IntOp::Sub), value_type(ty), &[high, low]);
                self.graph.emit(Op::Compare(Cond::GeU), ir::Type::I32, &[left, step])
            }
        };
        let step = step.unwrap_or_else(|| self.graph.int(value_type(ty), 1));
        let op = if range.reversed { IntOp::Sub } else { IntOp::Add };
        let next = self.graph.emit(Op::Int(op), value_type(ty), &[counter, step]);
        self.graph.terminate(Op::Branch, &[more], &[(top, &[next]), (after, &[])]);
    }

    fn positive_step(&mut self, step: &Expr) -> Node {
        let (value, good, bad) =
            (self.expr(step), self.graph.new_block(&[]), self.graph.new_block(&[]));
        self.graph.at(step.span.start);
        let positive =
            self.compare_with(if step.ty.is_signed() { Cond::GtS } else { Cond::Ne }, value, 0);
        self.graph.branch(positive, good, bad);
        self.graph.switch_to(bad);
        self.graph.trap(TrapKind::AssertionFailed);
        self.graph.switch_to(good);
        value
    }
}
