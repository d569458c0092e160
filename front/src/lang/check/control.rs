//! Checking blocks, statements and control flow.

use super::checker::{Checker, invalid};
use super::scope::Loop;
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, ExprKind, LinkKind, Name};
use crate::lang::tree::{Arm, Condition, Expr, Kind, LoopHeader, Range, Statement};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    pub fn block(&mut self, block: &'a ast::Block<'a>, wanted: Option<Type>) -> Expr {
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
        let mut types = statements
            .iter()
            .map(|(Statement::Let { value, .. } | Statement::Run(value))| value.ty);
        if types.any(|ty| ty == Type::Never) {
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
                _ = self
                    .errors
                    .add(Span { start: span.end - 1, ..span }, "this block ends without a value")
                    .label(label)
            }
        }
        Type::Error
    }

    fn let_statement(&mut self, statement: &'a ast::Let<'a>) -> Statement {
        let stated = statement.ty.as_ref().map(|ty| self.resolve(ty));
        let value = self.expr(&statement.value, stated);
        let value = self.close(value);
        let otherwise = statement.otherwise.as_ref().map(|block| self.block(block, None));
        let ty = stated.unwrap_or(value.ty);
        let pattern = self.pattern(&statement.pattern, ty);
        match &otherwise {
            Some(otherwise) if !matches!(otherwise.ty, Type::Never | Type::Error) => {
                self.fail(
                    otherwise.span,
                    "the `else` of a `let` must end in `return`, `break` or `continue`",
                );
            }
            Some(_) => {}
            None => self.check_covered(
                &[&pattern],
                ty,
                statement.pattern.span,
                "use `if let`, or add `else { ... }`",
            ),
        }
        Statement::Let { pattern, value, otherwise }
    }

    /// Leaves the pattern's variables in scope.
    fn condition(&mut self, condition: &'a ast::Condition<'a>) -> Condition {
        let Some(pattern) = &condition.pattern else {
            return Condition {
                value: self.expr(&condition.value, Some(Type::Bool)),
                pattern: None,
            };
        };
        let value = self.value(&condition.value);
        Condition { pattern: Some(self.pattern(pattern, value.ty)), value }
    }

    pub fn if_chain(
        &mut self,
        written: &'a [(ast::Condition<'a>, ast::Block<'a>)],
        otherwise: Option<&'a ast::Block<'a>>,
        mut wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        if otherwise.is_none() {
            wanted = Some(self.without_else(wanted, span));
        }
        let mut branches = Vec::new();
        for (condition, block) in written {
            let entered = self.scope.enter();
            branches.push((self.condition(condition), self.block(block, wanted)));
            self.scope.leave(entered);
        }
        let mut otherwise = otherwise.map(|block| self.block(block, wanted));
        let ty = match (&mut otherwise, wanted) {
            (None, Some(wanted)) => wanted,
            _ => self.join(
                branches.iter_mut().map(|(_, block)| block).chain(&mut otherwise).collect(),
                wanted,
            ),
        };
        Expr::new(Kind::If(branches, otherwise), ty, span)
    }

    fn without_else(&mut self, wanted: Option<Type>, span: Span) -> Type {
        match wanted {
            None | Some(Type::Unit) => Type::Unit,
            Some(Type::Error) => Type::Error,
            Some(wanted) => {
                self.fail(
                    span,
                    format!("this `if` needs an `else` to give `{}`", self.name(wanted)),
                )
                .ty
            }
        }
    }

    /// The type of an `if` or a `match` with these branches.
    fn join(&mut self, branches: Vec<&mut Expr>, wanted: Option<Type>) -> Type {
        let finishes = branches.iter().any(|branch| branch.ty != Type::Never);
        wanted.filter(|_| finishes).unwrap_or_else(|| self.unify(branches))
    }

    pub fn match_arms(
        &mut self,
        value: &'a ast::Expr<'a>,
        written: &'a [ast::Arm<'a>],
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        let value = self.value(value);
        let mut arms = Vec::new();
        for arm in written {
            let entered = self.scope.enter();
            let pattern = self.pattern(&arm.pattern, value.ty);
            let guard = arm.guard.as_ref().map(|guard| self.expr(guard, Some(Type::Bool)));
            arms.push(Arm {
                span: arm.pattern.span,
                pattern,
                guard,
                body: self.expr(&arm.body, wanted),
            });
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
        header: &'a ast::LoopHeader<'a>,
        body: &'a ast::Block<'a>,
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
        self.scope.loops.push(Loop {
            label: label.map(|label| label.text),
            result,
            takes_value,
            has_break: false,
        });
        let body = self.block(body, Some(Type::Unit));
        let finished = self.scope.loops.pop().filter(|it| it.has_break || !takes_value);
        self.scope.leave(entered);
        Expr::new(
            Kind::Loop(header, body),
            finished.and_then(|it| it.result).unwrap_or(Type::Never),
            span,
        )
    }

    fn for_header(&mut self, binding: &ast::Binding<'a>, items: &'a ast::Expr<'a>) -> LoopHeader {
        let (head, links) = match &*items.kind {
            ExprKind::Chain(head, links) => (head, &links[..]),
            _ => (items, &[][..]),
        };
        let &ExprKind::Range { ref start, ref end, inclusive } = &*head.kind else {
            let sequence = self.value(items);
            let element =
                self.program.types.element(sequence.ty).unwrap_or_else(|| match sequence.ty {
                    Type::Error => Type::Error,
                    ty => {
                        self.fail(
                            items.span,
                            format!(
                                "`for` needs a range, an array or a `str`, not `{}`",
                                self.name(ty)
                            ),
                        )
                        .ty
                    }
                });
            return LoopHeader::Each { local: self.scope.declare(binding, element), sequence };
        };
        let (mut start, mut end) = (self.expr(start, None), self.expr(end, None));
        self.agree(&mut start, &mut end);
        let (start, end) = (self.close(start), self.close(end));
        let ty = start.ty;
        if !ty.is_integer() && ty != Type::Error {
            self.fail(head.span, format!("a range counts integers, not `{}`", self.name(ty)));
        }
        let mut range = Range { start, end, inclusive, reversed: false, step: None };
        for link in links {
            match &link.kind {
                LinkKind::Method(name, args)
                    if name.text == "rev" && args.is_empty() && range.step.is_none() =>
                {
                    range.reversed = !range.reversed;
                }
                LinkKind::Method(name, args)
                    if name.text == "step_by" && args.len() == 1 && range.step.is_none() =>
                {
                    range.step = Some(self.expr(&args[0], Some(ty)));
                }
                _ => {
                    _ = self.fail(
                        link.span,
                        "a range can be followed only by `.rev()`, then `.step_by(n)`",
                    )
                }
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
            (None, Some(Name { text, span })) => {
                let message = format!("no loop around this one has the label `{text}`");
                self.errors.unknown(*span, message, text, loops.iter().filter_map(|it| it.label));
            }
        }
        found
    }

    pub fn break_loop(
        &mut self,
        label: &Option<Name>,
        value: Option<&'a ast::Expr<'a>>,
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
        // The value may itself have held the loop's first `break`.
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
        let target = self.target_loop(label, "continue", span);
        target.map_or_else(
            || invalid(span),
            |target| Expr::new(Kind::Continue(target), Type::Never, span),
        )
    }

    pub fn return_value(&mut self, value: Option<&'a ast::Expr<'a>>, span: Span) -> Expr {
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
