//! Implicit conversions, and giving literals their types.
//!
//! The only implicit conversions are from a struct to a `dyn` trait that it implements, from an
//! array to a slice, and from a `mut` slice or pointer to a read-only one. Numbers convert only by
//! `as`.

use super::checker::Checker;
use crate::lang::tree::{ChainOpKind, Constant, Expr, Kind, UnaryOp};
use crate::lang::types::{Float, Type};

impl Checker<'_> {
    /// Converts `expr` to the type `wanted`, or reports a type mismatch.
    pub fn convert(&mut self, expr: &mut Expr, wanted: Type) {
        self.unsize(expr, wanted);
        if !self.fits(expr.ty, wanted) {
            self.mismatch(expr, wanted);
        } else if expr.ty.is_open() && expr.ty != wanted {
            self.settle(expr, wanted);
        }
    }

    pub fn fits(&self, found: Type, wanted: Type) -> bool {
        let types = &self.program.types;
        match (found, wanted) {
            (Type::Error | Type::Never, _) | (_, Type::Error) => true,
            (Type::AnyInt, Type::Int(_))
            | (Type::AnyFloat, Type::Float(_))
            | (Type::AnyOption, Type::Option(_)) => true,
            (Type::Struct(structure), Type::Dyn(implemented)) => {
                self.implements.contains(&(structure, implemented))
            }
            (Type::Option(found), Type::Option(wanted)) => {
                self.fits(types.inner(found), types.inner(wanted))
            }
            (Type::Slice(found, true), Type::Slice(wanted, _))
            | (Type::Pointer(found, true), Type::Pointer(wanted, _)) => found == wanted,
            _ => found == wanted,
        }
    }

    fn mismatch(&mut self, expr: &mut Expr, wanted: Type) {
        let (found, types) = (std::mem::replace(&mut expr.ty, Type::Error), &self.program.types);
        let (found_name, wanted_name) = (self.name(found), self.name(wanted));
        let help = match (found, wanted) {
            (Type::AnyInt, Type::Float(_)) => {
                Some("write a float with a point, as in `2.0`".into())
            }
            _ if found.is_number() && wanted.is_number() && !wanted.is_open() => {
                Some(format!("numbers convert only by `as`: add `as {wanted_name}`"))
            }
            (Type::Struct(_), Type::Dyn(_)) => {
                Some(format!("`{found_name}` does not implement this trait"))
            }
            (Type::Slice(..), Type::Array(_)) => {
                Some("`.to_vec()` copies a slice to an array".into())
            }
            (Type::Array(_) | Type::Str | Type::Struct(_), Type::Pointer(..)) => Some(format!(
                "declare the parameter as `{found_name}`: C gets a pointer to its start"
            )),
            (_, Type::Option(inner)) if self.fits(found, types.inner(inner)) => {
                Some("wrap it in `Some(...)`".into())
            }
            (Type::Option(inner), _) if self.fits(types.inner(inner), wanted) => {
                Some("take the value out with `if let Some(value) = ...` or `.unwrap()`".into())
            }
            _ => None,
        };
        let error = self.errors.add(expr.span, "mismatched types");
        error.label(format!("expected `{wanted_name}`, found `{found_name}`"));
        if let Some(help) = help {
            error.help(help);
        }
    }

    /// Gives an expression whose type is still open the default type, `i64` or `f64`.
    pub fn close(&mut self, mut expr: Expr) -> Expr {
        match expr.ty {
            Type::AnyInt => self.settle(&mut expr, Type::I64),
            Type::AnyFloat => self.settle(&mut expr, Type::Float(Float::F64)),
            Type::AnyOption => {
                let error = self.errors.add(expr.span, "the type of this `None` is not known");
                error.help("state it, as in `let next: Option<Node> = None;`");
                expr.ty = Type::Error;
            }
            _ => {}
        }
        expr
    }

    /// Converts the branches of a conditional, or the elements of an array, to a common type, and
    /// returns it. That type may still be open.
    pub fn unify(&mut self, exprs: Vec<&mut Expr>) -> Type {
        let types = &self.program.types;
        let rank = |ty: Type| match ty {
            Type::Error => 0,
            Type::Dyn(_) => 1,
            Type::Option(inner) if matches!(types.inner(inner), Type::Dyn(_)) => 1,
            Type::Never => 4,
            _ if ty.is_open() => 3,
            _ => 2,
        };
        let common =
            exprs.iter().map(|expr| expr.ty).min_by_key(|&ty| rank(ty)).unwrap_or(Type::Never);
        for expr in exprs {
            self.convert(expr, common);
        }
        common
    }

    /// Replaces the open type of `expr` by `ty`, down to the literals that it is made of.
    fn settle(&mut self, expr: &mut Expr, ty: Type) {
        if !expr.ty.is_open() {
            return;
        }
        expr.ty = ty;
        match &mut *expr.kind {
            &mut Kind::Constant(Constant::Int(value)) => self.check_range(value, expr),
            &mut Kind::OpenFloat { wide, narrow } => {
                let value = if ty == Type::Float(Float::F32) { narrow.into() } else { wide };
                if value.is_infinite() {
                    self.reject(expr.span, "this literal is too large for", ty);
                }
                *expr.kind = Kind::Constant(Constant::Float(value));
            }
            Kind::Unary(UnaryOp::Negate, _) if ty.is_integer() && !ty.is_signed() => {
                let message = format!("cannot negate `{}`, which is unsigned", self.name(ty));
                self.fail(expr.span, message);
            }
            Kind::Unary(_, inner) | Kind::BlackBox(inner) | Kind::Block(_, Some(inner)) => {
                self.settle(inner, ty)
            }
            Kind::Chain(head, steps) => {
                self.settle(head, ty);
                for step in steps {
                    step.ty = ty;
                    if let ChainOpKind::Binary(_, operand)
                    | ChainOpKind::Min(operand)
                    | ChainOpKind::Max(operand) = &mut step.kind
                    {
                        self.settle(operand, ty);
                    }
                }
            }
            Kind::If(branches, otherwise) => {
                let all = branches.iter_mut().map(|(_, branch)| branch).chain(otherwise);
                all.for_each(|branch| self.settle(branch, ty));
            }
            Kind::Match(_, arms) => arms.iter_mut().for_each(|arm| self.settle(&mut arm.body, ty)),
            _ => {}
        }
    }

    fn check_range(&mut self, value: i128, literal: &Expr) {
        if let Type::Int(int) = literal.ty
            && int.wrap(value) != value
        {
            let message = format!("`{value}` does not fit in `{}`", self.name(literal.ty));
            let help = format!("its range is {} to {}", int.min(), int.max());
            self.errors.add(literal.span, message).help(help);
        }
    }
}
