//! Checking slices: `a[i..j]` and `&a`.

use super::checker::{Checker, invalid};
use crate::lang::diagnostics::Span;
use crate::lang::syntax::{Missing, ast};
use crate::lang::tree::{Bounds, ChainOp, ChainOpKind, Expr};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    pub fn slice_of(&mut self, element: Type, is_mut: bool, span: Span) -> Type {
        self.program.has_slices = true;
        match self.array_of(element, span) {
            Type::Array(element) => Type::Slice(element, is_mut),
            error => error,
        }
    }

    pub fn slice(&mut self, sequence: Expr, bounds: &Bounds<ast::Expr<'a>>, span: Span) -> Expr {
        let [start, end] =
            [&bounds.start, &bounds.end].map(|bound| bound.as_ref().map(|it| self.integer(it)));
        let ty = match sequence.ty {
            Type::Array(element) => self.slice_of(self.program.types.inner(element), true, span),
            Type::Str | Type::Slice(..) => sequence.ty,
            other => return self.reject(span, "cannot take a slice of", other),
        };
        sequence.then(ChainOp {
            kind: ChainOpKind::Slice(Bounds { start, end, inclusive: bounds.inclusive }),
            ty,
            span,
        })
    }

    pub fn borrow(
        &mut self,
        operand: &ast::Expr<'a>,
        is_mut: bool,
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        // Only an array literal takes its element type from the expected slice type.
        let is_literal =
            matches!(*operand.kind, ast::ExprKind::Array(_) | ast::ExprKind::Repeat { .. });
        let mut value = self
            .expr(operand, wanted.filter(|wanted| is_literal && matches!(wanted, Type::Slice(..))));
        match value.ty {
            Type::Str | Type::Slice(_, false) if is_mut => {
                self.reject(span, "cannot write through", value.ty)
            }
            Type::Str | Type::Error => Expr { span, ..value },
            Type::Array(element) | Type::Slice(element, _) => {
                let ty = self.slice_of(self.program.types.inner(element), is_mut, span);
                self.convert(&mut value, ty);
                Expr { span, ..value.then(ChainOp { kind: ChainOpKind::Cast, ty, span }) }
            }
            _ => {
                Missing::BORROWS.report(span, &mut self.errors);
                invalid(span)
            }
        }
    }

    /// Converts an array to a slice of all its elements, if a slice is wanted.
    pub fn unsize(&mut self, expr: &mut Expr, wanted: Type) {
        if matches!((expr.ty, wanted), (Type::Array(found), Type::Slice(element, _)) if found == element)
        {
            let (span, kind) = (
                expr.span,
                ChainOpKind::Slice(Bounds { start: None, end: None, inclusive: false }),
            );
            *expr = std::mem::replace(expr, invalid(span)).then(ChainOp { kind, ty: wanted, span });
        }
    }
}
