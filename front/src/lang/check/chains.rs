//! Checking chains: an operand followed by operators, casts, fields, method calls and indices.
//!
//! A chain is checked by a loop from left to right, so its length costs no stack.

use super::checker::{Checker, invalid};
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, Link, LinkKind, Name};
use crate::lang::tree::{BinaryOp, ChainOp, ChainOpKind, Constant, Expr, Kind};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    pub fn chain(&mut self, head: &ast::Expr<'a>, links: &[Link<'a>], span: Span) -> Expr {
        let mut left = self.expr(head, None);
        for link in links {
            let start = left.span;
            left = match &link.kind {
                LinkKind::Binary(op, right) => self.binary(left, *op, right, link.span),
                LinkKind::Cast(ty) => self.cast(left, ty, link.span),
                LinkKind::Field(name) => self.read_field(left, *name),
                LinkKind::Index(index) => self.index(left, index, link.span),
                LinkKind::Slice(bounds) => self.slice(left, bounds, link.span),
                LinkKind::Method(name, args) => self.method(left, *name, args),
            };
            left.span = start.to(match &link.kind {
                LinkKind::Binary(_, right) => right.span,
                LinkKind::Cast(ty) => ty.span,
                _ => link.span,
            });
        }
        Expr { span, ..left }
    }

    pub fn binary(
        &mut self,
        mut left: Expr,
        op: BinaryOp,
        right: &ast::Expr<'a>,
        span: Span,
    ) -> Expr {
        let mut right = if op.is_shift() { self.integer(right) } else { self.expr(right, None) };
        if !self.check_operator(op, left.ty, span) {
            return invalid(span);
        }
        let mut ty = if op.is_shift() { left.ty } else { self.agree(&mut left, &mut right) };
        if op.is_comparison() {
            left = self.close(left);
            right = self.close(right);
            ty = Type::Bool;
        }
        left.then(ChainOp { kind: ChainOpKind::Binary(op, right), ty, span })
    }

    /// Converts two operands to a common type. If there is none, the error points at the right
    /// operand.
    pub fn agree(&mut self, left: &mut Expr, right: &mut Expr) -> Type {
        if right.ty != Type::Never && self.fits(left.ty, right.ty) {
            self.convert(left, right.ty);
            right.ty
        } else {
            self.convert(right, left.ty);
            if right.ty == Type::Error { Type::Error } else { left.ty }
        }
    }

    /// Whether `op` accepts operands of type `ty`. If not, this reports an error.
    pub fn check_operator(&mut self, op: BinaryOp, ty: Type, span: Span) -> bool {
        use BinaryOp::{Add, And, Div, Eq, Ge, Gt, Le, Lt, Mul, Ne, Or, Rem, Shl, Shr, Sub, Xor};
        let applies = match op {
            Add => ty.is_number() || ty == Type::Str,
            Sub | Mul | Div | Rem => ty.is_number(),
            And | Or | Xor => ty.is_integer() || ty == Type::Bool,
            Shl | Shr => ty.is_integer(),
            Lt | Le | Gt | Ge => ty.is_scalar() || ty == Type::Str,
            // Slices are refused: Rust compares their elements, so comparing their identity would
            // mislead.
            Eq | Ne => ty.is_scalar() || ty.is_reference() && !matches!(ty, Type::Slice(..)),
        };
        if !applies {
            self.reject(span, &format!("cannot apply `{}` to", op.symbol()), ty);
        }
        applies
    }

    fn cast(&mut self, mut value: Expr, target: &ast::Type, span: Span) -> Expr {
        let ty = self.resolve(target);
        // As in Rust, a bare literal takes the target's type where it can: `0xffff_ffff_ffff_ffff as u64`.
        let takes_target = match (&*value.kind, ty) {
            (&Kind::Constant(Constant::Int(literal)), Type::Int(int)) => {
                int.wrap(literal) == literal
            }
            (Kind::OpenFloat { .. }, Type::Float(_)) => true,
            _ => ty.is_reference(),
        };
        if takes_target && self.fits(value.ty, ty) {
            self.convert(&mut value, ty);
        } else {
            value = self.close(value);
            self.unsize(&mut value, ty);
            let is_address = |ty: Type| ty.is_integer() || matches!(ty, Type::Pointer(..));
            let converts = (is_address(value.ty) || matches!(value.ty, Type::Callback(_)))
                && is_address(ty)
                || (value.ty.is_number() && ty.is_number())
                || (value.ty == Type::Bool && ty.is_integer())
                || self.fits(value.ty, ty);
            if !converts {
                let message =
                    format!("cannot cast `{}` as `{}`", self.name(value.ty), self.name(ty));
                let error = self.errors.add(value.span.to(target.span), message);
                if ty == Type::Bool && value.ty.is_integer() {
                    error.help("compare it with zero: `!= 0`");
                }
            }
        }
        value.then(ChainOp { kind: ChainOpKind::Cast, ty, span })
    }

    fn read_field(&mut self, owner: Expr, name: Name) -> Expr {
        let Some((field, ty)) = self.field(owner.ty, name) else { return invalid(name.span) };
        owner.then(ChainOp { kind: ChainOpKind::Field(field), ty, span: name.span })
    }

    /// Looks up a field's index and type, and reports an error if the struct has no such field.
    pub fn field(&mut self, owner: Type, name @ Name { text, .. }: Name) -> Option<(usize, Type)> {
        let mut fields = &[][..];
        if let Type::Struct(structure) = owner {
            fields = &self.program.structs[structure].fields;
            if let Some(&field) = self.fields.get(&(structure, text)) {
                return Some((field, fields[field].1));
            }
        }
        if owner != Type::Error {
            let message = format!("`{}` has no field `{text}`", self.name(owner));
            let is_method = self.method_names(owner).contains(&text);
            let error = self.errors.unknown(name, message, fields.iter().map(|field| &*field.0));
            if is_method {
                error.help(format!("it is a method: `{text}()`"));
            } else if matches!(owner, Type::Option(_)) {
                error.help("take the value out with `if let Some(value) = ...` or `.unwrap()`");
            }
        }
        None
    }

    fn index(&mut self, sequence: Expr, index: &ast::Expr<'a>, span: Span) -> Expr {
        let index = self.integer(index);
        match self.program.types.element(sequence.ty) {
            Some(ty) => sequence.then(ChainOp { kind: ChainOpKind::Index(index), ty, span }),
            None => self.reject(span, "cannot index into", sequence.ty),
        }
    }
}
