//! Checking the interface to C: `extern` functions, raw pointers and callbacks.

use super::checker::{Checker, invalid};
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, Name, TypeKind};
use crate::lang::tree::{ChainOp, ChainOpKind, Expr, Kind, Signature};
use crate::lang::types::Type;
use tare_ir::Builtin;

impl<'a> Checker<'a> {
    pub fn check_native(&mut self, span: Span, signature: &Signature) {
        if signature.result.is_reference() {
            let message =
                "a native function can return only a number, a `bool`, a pointer or nothing";
            let error = self.errors.add(span, message);
            error.help("C cannot make objects; a pointer of its own is a `*mut c_void`");
        }
        let is_ours = |ty: &&Type| matches!(ty, Type::Dyn(_) | Type::Option(_) | Type::Slice(..));
        if let Some(&ty) = signature.params.iter().find(is_ours) {
            self.fail(span, format!("`{}` cannot be passed to a native function", self.name(ty)));
        }
    }

    /// The type of a function that C can call.
    pub fn callback_of(&mut self, params: &[Type], result: Type, span: Span) -> Type {
        let mut all = params.iter().copied().chain((result != Type::Unit).then_some(result));
        match all.find(|ty| !ty.is_scalar()) {
            None => self.program.types.callback(params, result),
            Some(ty) => {
                self.reject(
                    span,
                    "a callback takes and gives numbers, `bool`s and pointers, not",
                    ty,
                )
                .ty
            }
        }
    }

    pub fn pointer_to(&mut self, pointee: &ast::Type, is_mut: bool) -> Type {
        let ty = match pointee.kind {
            TypeKind::Named(Name { text: "c_void", .. }) => Type::Unit,
            _ => self.resolve(pointee),
        };
        if ty.is_scalar() || ty == Type::Unit {
            return Type::Pointer(self.program.types.intern(ty), is_mut);
        }
        self.reject(
            pointee.span,
            "a pointer leads to a number, a `bool`, a pointer or `c_void`, not",
            ty,
        )
        .ty
    }

    /// Checks a function's name that is used as a value, to be passed to C as a callback.
    pub fn function_value(&mut self, function: usize, name: &str, span: Span) -> Expr {
        let (source, _) = self.sources[function];
        if !source.is_extern || source.is_native() {
            let error =
                self.errors.add(span, format!("a function is not a value; call it: `{name}(...)`"));
            error.help("C can be given an `extern \"C\" fn` that has a body");
            return invalid(span);
        }
        if self.program.callbacks.insert(function)
            && self.program.callbacks.len() == Builtin::MAX_CALLBACKS + 1
        {
            return self.fail(
                span,
                format!("C can be given at most {} different functions", Builtin::MAX_CALLBACKS),
            );
        }
        let Signature { params, result, .. } = self.program.functions[function].signature.clone();
        // A parameter type that C cannot take has already been reported at the declaration.
        Expr::new(
            Kind::Callback(function),
            self.callback_of(&params, result, source.name.span),
            span,
        )
    }

    pub fn dereference(&mut self, operand: &ast::Expr<'a>, span: Span) -> Expr {
        let pointer = self.value(operand);
        let help = match pointer.ty {
            Type::Pointer(pointee, _) => match self.program.types.inner(pointee) {
                Type::Unit => "cast it first, as in `pointer as *const i32`",
                ty => {
                    return Expr {
                        span,
                        ..pointer.then(ChainOp { kind: ChainOpKind::Dereference, ty, span })
                    };
                }
            },
            Type::Error => return invalid(span),
            _ => "objects are always shared by reference: remove the `*`",
        };
        self.errors
            .add(span, format!("cannot dereference `{}`", self.program.types.name(pointer.ty)))
            .help(help);
        invalid(span)
    }
}
