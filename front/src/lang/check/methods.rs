//! The methods and functions of the built-in types.

use super::checker::Checker;
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, Name};
use crate::lang::tree::{BinaryOp, BuiltinMethod, ChainOp, ChainOpKind, Expr, Style};
use crate::lang::types::{Float, Int, Type};

#[derive(Clone, Copy)]
pub enum BuiltIn {
    Plain(BuiltinMethod),
    ToString,
    Operator(BinaryOp),
    /// `min` or `max`, whose argument has the receiver's type.
    Extreme(fn(Expr) -> ChainOpKind),
    /// A rotation or a pointer's `add`, whose argument is a count of any integer type.
    Counted(fn(Expr) -> ChainOpKind),
}

/// Each built-in method, and which types have it.
#[expect(clippy::type_complexity)]
pub const BUILT_IN_METHODS: &[(&str, BuiltIn, fn(Type) -> bool)] = {
    use BuiltIn::*;
    use BuiltinMethod::*;
    &[
        ("len", Plain(Len), Type::is_sequence),
        ("to_vec", Plain(ToVec), |ty| matches!(ty, Type::Array(_) | Type::Slice(..))),
        ("as_bytes", Plain(AsBytes), |ty| ty == Type::Str),
        ("parse_i64", Plain(ParseI64), |ty| ty == Type::Str),
        ("to_string", ToString, |ty| ty.is_number() || matches!(ty, Type::Bool | Type::Str)),
        ("sqrt", Plain(Sqrt), Type::is_float),
        ("floor", Plain(Floor), Type::is_float),
        ("ceil", Plain(Ceil), Type::is_float),
        ("to_bits", Plain(Reinterpret), Type::is_float),
        ("abs", Plain(Abs), |ty| ty.is_float() || ty.is_signed() || ty == Type::AnyInt),
        ("unwrap", Plain(Unwrap), |ty| matches!(ty, Type::Option(_))),
        ("is_some", Plain(IsSome), |ty| matches!(ty, Type::Option(_))),
        ("is_none", Plain(IsNone), |ty| matches!(ty, Type::Option(_))),
        ("is_null", Plain(IsNone), |ty| matches!(ty, Type::Pointer(..))),
        ("add", Counted(ChainOpKind::Offset), |ty| matches!(ty, Type::Pointer(..))),
        ("min", Extreme(ChainOpKind::Min), Type::is_number),
        ("max", Extreme(ChainOpKind::Max), Type::is_number),
        ("wrapping_add", Operator(BinaryOp::Add), Type::is_integer),
        ("wrapping_sub", Operator(BinaryOp::Sub), Type::is_integer),
        ("wrapping_mul", Operator(BinaryOp::Mul), Type::is_integer),
        ("rotate_left", Counted(ChainOpKind::RotateLeft), Type::is_integer),
        ("rotate_right", Counted(ChainOpKind::RotateRight), Type::is_integer),
        ("count_ones", Plain(CountOnes), Type::is_integer),
        ("count_zeros", Plain(CountZeros), Type::is_integer),
        ("leading_zeros", Plain(LeadingZeros), Type::is_integer),
        ("trailing_zeros", Plain(TrailingZeros), Type::is_integer),
    ]
};

pub fn built_in_methods<'a>(owner: Type) -> impl Iterator<Item = (&'a str, BuiltIn)> {
    BUILT_IN_METHODS.iter().filter(move |(.., applies)| applies(owner)).map(|row| (row.0, row.1))
}

impl<'a> Checker<'a> {
    pub fn built_in_method(
        &mut self,
        mut receiver: Expr,
        method: BuiltIn,
        name: Name,
        args: &[ast::Expr<'a>],
    ) -> Expr {
        use BuiltinMethod::{Abs, Ceil, Floor, Sqrt};
        let span = name.span;
        if !self.count_arguments(
            name,
            args,
            (!matches!(method, BuiltIn::Plain(_) | BuiltIn::ToString)).into(),
        ) {
            return self.discard(args, span);
        }
        // The receiver's type can stay open only if the result has the same type, so that the
        // context can still settle both.
        let can_wait = match method {
            BuiltIn::Plain(Sqrt | Floor | Ceil | Abs) => receiver.ty.is_float(),
            _ => matches!(method, BuiltIn::Operator(_) | BuiltIn::Extreme(_)),
        };
        if !can_wait {
            receiver = self.close(receiver);
        }
        let (kind, ty) = match method {
            BuiltIn::Operator(op) => return self.binary(receiver, op, &args[0], span),
            BuiltIn::Extreme(kind) => {
                let mut other = self.expr(&args[0], None);
                let ty = self.agree(&mut receiver, &mut other);
                (kind(other), ty)
            }
            BuiltIn::Counted(kind) => (kind(self.integer(&args[0])), receiver.ty),
            BuiltIn::ToString => {
                (ChainOpKind::ToString(self.shown(&receiver, Style::Plain)), Type::Str)
            }
            BuiltIn::Plain(method) => {
                (ChainOpKind::Builtin(method), self.result_of(method, receiver.ty, span))
            }
        };
        receiver.then(ChainOp { kind, ty, span })
    }

    fn result_of(&mut self, method: BuiltinMethod, receiver: Type, span: Span) -> Type {
        use BuiltinMethod::*;
        match (method, receiver) {
            (Len | ParseI64, _) => Type::I64,
            (IsSome | IsNone, _) => Type::Bool,
            (CountOnes | CountZeros | LeadingZeros | TrailingZeros, _) => Type::Int(Int::U32),
            (Reinterpret, Type::Float(float)) => bits_of(float),
            (AsBytes, _) => self.slice_of(Type::U8, false, span),
            (ToVec, Type::Slice(element, _)) => Type::Array(element),
            (Unwrap, Type::Option(inner)) => self.program.types.inner(inner),
            _ => receiver,
        }
    }

    /// `f64::from_bits(x)` and the like, if `owner` has such a function.
    pub fn conversion(&mut self, owner: Type, name: Name, args: &[ast::Expr<'a>]) -> Option<Expr> {
        let span = name.span;
        let (method, param, ty) = match (owner, name.text) {
            (Type::Float(float), "from_bits") => {
                (BuiltinMethod::Reinterpret, bits_of(float), owner)
            }
            (Type::Str, "from_utf8") => (
                BuiltinMethod::FromUtf8,
                self.slice_of(Type::U8, false, span),
                self.option_of(owner, span),
            ),
            (Type::Str, "from_utf8_lossy") => {
                (BuiltinMethod::FromUtf8Lossy, self.slice_of(Type::U8, false, span), owner)
            }
            _ => return None,
        };
        if !self.count_arguments(name, args, 1) {
            return Some(self.discard(args, span));
        }
        Some(self.expr(&args[0], Some(param)).then(ChainOp {
            kind: ChainOpKind::Builtin(method),
            ty,
            span,
        }))
    }
}

fn bits_of(float: Float) -> Type {
    Type::Int(if float == Float::F32 { Int::U32 } else { Int::U64 })
}
