//! Checking blocks, statements and control flow.

use super::checker::{Checker, invalid};
use super::scope::Loop;
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, ExprKind, LinkKind, Name};
use crate::lang::tree::{Arm, Condition, Expr, Kind, LoopHeader, Range, Statement};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    pub fn block(&mut self, block: &ast::Block<'a>, wanted: Option<Type>) -> Expr {
        let entered = self.scope.enter();
        let mut statements = Vec::new();
        for statement in &block.statements {
            statements.push(match statement {
                ast::Statement::Let(statement) => self.let_statement(statement),
                ast::Statement::Discard(expr) => Statement::Run(self.value(expr)),
                ast::Statement::Bare(expr) => Statement::Run(self.expr(expr, Some(Type::Unit))),
            });
        }
        let tail = block.tail.as_ref().map(|tail| self.expr(tail, wanted));
        self.scope.leave(entered);
        let ty = match &tail {
            Some(tail) => tail.ty,
            None => self.type_without_tail(&statements, wanted, block.span),
        };
        Expr::new(Kind::Block(statements, tail), ty, block.span)
    }

    fn type_without_tail(
        &mut self,
        statements: &[Statement],
        wanted: Option<Type>,
        span: Span,
    ) -> Type {
        let ty = |(Statement::Let { value, .. } | Statement::Run(value)): &Statement| value.ty;
        if statements.iter().map(ty).any(|ty| ty == Type::Never) {
            return Type::Never;
        }
        let Some(wanted) = wanted.filter(|&wanted| !self.fits(Type::Unit, wanted)) else {
            return Type::Unit;
        };
        let label = format!("expected `{}`, found `()`", self.name(wanted));
        match statements.last() {
            Some(Statement::Run(last)) if last.ty == Type::Error => {}
            Some(Statement::Run(last)) if self.fits(last.ty, wanted) => {
                let error = self.errors.add(last.span, "mismatched types").label(label);
                error.help("remove the `;` after this, to make it the block's value");
            }
            _ => {
                let brace = Span { start: span.end - 1, ..span };
                self.errors.add(brace, "this block ends without a value").label(label);
            }
        }
        Type::Error
    }

    fn let_statement(&mut self, statement: &ast::Let<'a>) -> Statement {
        let stated = statement.ty.as_ref().map(|ty| self.resolve(ty));
        let value = self.expr(&statement.value, stated);
        let value = self.close(value);
        let otherwise = statement.otherwise.as_ref().map(|block| self.block(block, None));
        let ty = stated.unwrap_or(value.ty);
        let pattern = self.pattern(&statement.pattern, ty);
        if otherwise.is_none() {
            let help = "use `if let`, or add `else { ... }`";
            self.check_covered(&[&pattern], ty, statement.pattern.span, help);
        } else if let Some(block) = &otherwise
            && !matches!(block.ty, Type::Never | Type::Error)
        {
            let message = "the `else` of a `let` must end in `return`, `break` or `continue`";
            self.fail(block.span, message);
        }
        Statement::Let { pattern, value, otherwise }
    }

    /// Checks the condition of an `if` or a `while`. The variables of an `if let` pattern stay in
    /// scope afterwards.
    fn condition(&mut self, condition: &ast::Condition<'a>) -> Condition {
        let Some(pattern) = &condition.pattern else {
            let value = self.expr(&condition.value, Some(Type::Bool));
            return Condition { value, pattern: None };
        };
        let value = self.value(&condition.value);
        Condition { pattern: Some(self.pattern(pattern, value.ty)), value }
    }

    pub fn if_chain(
        &mut self,
        written: &[(ast::Condition<'a>, ast::Block<'a>)],
        otherwise: Option<&ast::Block<'a>>,
        mut wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        if otherwise.is_none() {
            wanted = Some(match wanted {
                None | Some(Type::Unit) => Type::Unit,
                Some(ty) => self.reject(span, "this `if` needs an `else` to give", ty).ty,
            });
        }
        let mut branches = Vec::new();
        for (condition, block) in written {
            let entered = self.scope.enter();
            branches.push((self.condition(condition), self.block(block, wanted)));
            self.scope.leave(entered);
        }
        let mut otherwise = otherwise.map(|block| self.block(block, wanted));
        let ty = wanted.filter(|_| otherwise.is_none()).unwrap_or_else(|| {
            let blocks = branches.iter_mut().map(|(_, block)| block).chain(&mut otherwise);
            self.join(blocks.collect(), wanted)
        });
        Expr::new(Kind::If(branches, otherwise), ty, span)
    }

    /// The type of an `if` or a `match` with these branches.
    fn join(&mut self, branches: Vec<&mut Expr>, wanted: Option<Type>) -> Type {
        let finishes = branches.iter().any(|branch| branch.ty != Type::Never);
        wanted.filter(|_| finishes).unwrap_or_else(|| self.unify(branches))
    }

    pub fn match_arms(
        &mut self,
        value: &ast::Expr<'a>,
        written: &[ast::Arm<'a>],
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        let value = self.value(value);
        let mut arms = Vec::new();
        for arm in written {
            let entered = self.scope.enter();
            let pattern = self.pattern(&arm.pattern, value.ty);
            let guard = arm.guard.as_ref().map(|guard| self.expr(guard, Some(Type::Bool)));
            let body = self.expr(&arm.body, wanted);
            arms.push(Arm { span: arm.pattern.span, pattern, guard, body });
            self.scope.leave(entered);
        }
        self.check_catch_alls(&arms);
        let certain: Vec<_> =
            arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| &arm.pattern).collect();
        self.check_covered(&certain, value.ty, value.span, "add an arm for it, or `_ => ...`");
        let ty = self.join(arms.iter_mut().map(|arm| &mut arm.body).collect(), wanted);
        Expr::new(Kind::Match(value, arms), ty, span)
    }

    pub fn any_loop(
        &mut self,
        label: &Option<Name<'a>>,
        header: &ast::LoopHeader<'a>,
        body: &ast::Block<'a>,
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        let entered = self.scope.enter();
        let header = match header {
            ast::LoopHeader::Forever => LoopHeader::Forever,
            ast::LoopHeader::While(condition) => LoopHeader::While(self.condition(condition)),
            ast::LoopHeader::For(binding, items) => self.for_header(binding, items),
        };
        let takes_value = matches!(header, LoopHeader::Forever);
        let result = if takes_value { wanted } else { Some(Type::Unit) };
        let label = label.map(|label| label.text);
        self.scope.loops.push(Loop { label, result, takes_value, has_break: false });
        let body = self.block(body, Some(Type::Unit));
        let finished = self.scope.loops.pop().filter(|it| it.has_break || !takes_value);
        self.scope.leave(entered);
        let ty = finished.and_then(|it| it.result).unwrap_or(Type::Never);
        Expr::new(Kind::Loop(header, body), ty, span)
    }

    fn for_header(&mut self, binding: &ast::Binding<'a>, items: &ast::Expr<'a>) -> LoopHeader {
        let (head, links) = match &*items.kind {
            ExprKind::Chain(head, links) => (head, &links[..]),
            _ => (items, &[][..]),
        };
        let &ExprKind::Range { ref start, ref end, inclusive } = &*head.kind else {
            let sequence = self.value(items);
            let element = self.program.types.element(sequence.ty).unwrap_or_else(|| {
                self.reject(
                    items.span,
                    "`for` needs a range, an array, a slice or a `str`, not",
                    sequence.ty,
                )
                .ty
            });
            return LoopHeader::Each { local: self.scope.declare(binding, element), sequence };
        };
        let (mut start, mut end) = (self.expr(start, None), self.expr(end, None));
        self.agree(&mut start, &mut end);
        let (start, end) = (self.close(start), self.close(end));
        let ty = start.ty;
        if !ty.is_integer() {
            self.reject(head.span, "a range counts integers, not", ty);
        }
        let mut range = Range { start, end, inclusive, reversed: false, step: None };
        for link in links {
            let method = match &link.kind {
                LinkKind::Method(name, args) if range.step.is_none() => {
                    Some((name.text, &args[..]))
                }
                _ => None,
            };
            let message = "a range can be followed only by `.rev()`, then `.step_by(n)`";
            match method {
                Some(("rev", [])) => range.reversed = !range.reversed,
                Some(("step_by", [step])) => range.step = Some(self.expr(step, Some(ty))),
                _ => _ = self.fail(link.span, message),
            }
        }
        LoopHeader::Count { local: self.scope.declare(binding, ty), range }
    }

    fn target_loop(&mut self, label: &Option<Name>, keyword: &str, span: Span) -> Option<usize> {
        let loops = &self.scope.loops;
        let found =
            loops.iter().rposition(|it| label.is_none_or(|label| it.label == Some(label.text)));
        match (found, label) {
            (Some(_), _) => {}
            (None, None) => _ = self.fail(span, format!("`{keyword}` is outside any loop")),
            (None, Some(label)) => {
                let message = format!("no loop around this one has the label `{}`", label.text);
                self.errors.unknown(*label, message, loops.iter().filter_map(|it| it.label));
            }
        }
        found
    }

    pub fn break_loop(
        &mut self,
        label: &Option<Name>,
        value: Option<&ast::Expr<'a>>,
        span: Span,
    ) -> Expr {
        let Some(target) = self.target_loop(label, "break", span) else { return invalid(span) };
        if value.is_some() && !self.scope.loops[target].takes_value {
            return self.fail(span, "only a `loop` can be left with a value");
        }
        let mut checked = match value {
            Some(value) => self.expr(value, self.scope.loops[target].result),
            None => Expr::new(Kind::Unit, Type::Unit, span),
        };
        // Checking the value may have met a nested `break`, which has then fixed the type of the
        // loop.
        if let Some(result) = self.scope.loops[target].result {
            self.convert(&mut checked, result);
        }
        let checked = self.close(checked);
        if checked.ty != Type::Never {
            let exited = &mut self.scope.loops[target];
            exited.has_break = true;
            exited.result.get_or_insert(checked.ty);
        }
        Expr::new(Kind::Break(target, checked), Type::Never, span)
    }

    pub fn continue_loop(&mut self, label: &Option<Name>, span: Span) -> Expr {
        let Some(target) = self.target_loop(label, "continue", span) else { return invalid(span) };
        Expr::new(Kind::Continue(target), Type::Never, span)
    }

    pub fn return_value(&mut self, value: Option<&ast::Expr<'a>>, span: Span) -> Expr {
        let Some(result) = self.scope.result else {
            return self.fail(span, "`return` is outside any function");
        };
        let mut checked = match value {
            Some(value) => self.expr(value, Some(result)),
            None => Expr::new(Kind::Unit, Type::Unit, span),
        };
        self.convert(&mut checked, result);
        Expr::new(Kind::Return(checked), Type::Never, span)
    }
}
