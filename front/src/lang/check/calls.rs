//! Checking calls of functions and methods, the built-in ones among them.

use super::checker::{Checker, Item, invalid};
use crate::lang::diagnostics::{Span, counted};
use crate::lang::syntax::ast::{self, Name, Path};
use crate::lang::tree::{
    BinaryOp, BuiltinMethod, Callee, ChainOp, ChainOpKind, Expr, Kind, Signature,
};
use crate::lang::types::Type;

pub const BUILT_IN_FUNCTIONS: [&str; 4] = ["args", "nanos", "black_box", "Some"];

#[derive(Clone, Copy)]
enum BuiltIn {
    Plain(BuiltinMethod),
    Operator(BinaryOp),
    Extreme(fn(Expr) -> ChainOpKind),
}

/// Each built-in method, and which types have it.
#[expect(clippy::type_complexity)]
const BUILT_IN_METHODS: [(&str, BuiltIn, fn(Type) -> bool); 14] = [
    ("len", BuiltIn::Plain(BuiltinMethod::Len), |ty| matches!(ty, Type::Array(_) | Type::Str)),
    ("parse_i64", BuiltIn::Plain(BuiltinMethod::ParseI64), |ty| ty == Type::Str),
    ("sqrt", BuiltIn::Plain(BuiltinMethod::Sqrt), Type::is_float),
    ("floor", BuiltIn::Plain(BuiltinMethod::Floor), Type::is_float),
    ("ceil", BuiltIn::Plain(BuiltinMethod::Ceil), Type::is_float),
    ("abs", BuiltIn::Plain(BuiltinMethod::Abs), |ty| {
        ty.is_float() || ty.is_signed() || ty == Type::AnyInt
    }),
    ("unwrap", BuiltIn::Plain(BuiltinMethod::Unwrap), |ty| matches!(ty, Type::Option(_))),
    ("is_some", BuiltIn::Plain(BuiltinMethod::IsSome), |ty| matches!(ty, Type::Option(_))),
    ("is_none", BuiltIn::Plain(BuiltinMethod::IsNone), |ty| matches!(ty, Type::Option(_))),
    ("min", BuiltIn::Extreme(ChainOpKind::Min), Type::is_number),
    ("max", BuiltIn::Extreme(ChainOpKind::Max), Type::is_number),
    ("wrapping_add", BuiltIn::Operator(BinaryOp::Add), Type::is_integer),
    ("wrapping_sub", BuiltIn::Operator(BinaryOp::Sub), Type::is_integer),
    ("wrapping_mul", BuiltIn::Operator(BinaryOp::Mul), Type::is_integer),
];

fn built_in_methods<'a>(owner: Type) -> impl Iterator<Item = (&'a str, BuiltIn)> {
    BUILT_IN_METHODS.iter().filter(move |(.., applies)| applies(owner)).map(|row| (row.0, row.1))
}

impl<'a> Checker<'a> {
    pub fn call(
        &mut self,
        path: &Path<'a>,
        args: &[ast::Expr<'a>],
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        let name = path.name;
        if path.owner.is_none() && BUILT_IN_FUNCTIONS.contains(&name.text) {
            return self.built_in_function(name, args, wanted, span);
        }
        let Some(function) = self.function(path) else { return self.discard(args, span) };
        let Signature { params, result, .. } = self.program.functions[function].signature.clone();
        Expr::new(Kind::Call(function, self.arguments(name, args, &params)), result, span)
    }

    fn function(&mut self, path: &Path<'a>) -> Option<usize> {
        let name @ Name { text, .. } = path.name;
        let Some(owner) = path.owner else {
            if let Some(&Item::Function(function)) = self.values.get(text) {
                return Some(function);
            }
            let functions =
                self.values.iter().filter(|(_, item)| matches!(item, Item::Function(_)));
            let names = functions.map(|(&name, _)| name).chain(BUILT_IN_FUNCTIONS);
            let error = self.errors.unknown(name, format!("cannot find function `{text}`"), names);
            if matches!(text, "print" | "println" | "assert") {
                error.help(format!("it is a macro: `{text}!(...)`"));
            } else if BUILT_IN_METHODS.iter().any(|method| method.0 == text) {
                error.help(format!("it is a method: `value.{text}(...)`"));
            }
            return None;
        };
        let owner = self.named_type(owner);
        if let Some(&Callee::Function(function)) = self.members.get(&(owner, text)) {
            return Some(function);
        }
        if owner != Type::Error {
            let message = format!("`{}` has no function `{text}`", self.name(owner));
            self.errors.unknown(name, message, self.method_names(owner));
        }
        None
    }

    fn built_in_function(
        &mut self,
        name: Name,
        args: &[ast::Expr<'a>],
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        if !self.count_arguments(name, args, matches!(name.text, "black_box" | "Some").into()) {
            return self.discard(args, span);
        }
        let (kind, ty) = match name.text {
            "args" => (Kind::Args, self.array_of(Type::Str, span)),
            "nanos" => (Kind::Nanos, Type::I64),
            "black_box" => {
                let value = self.expr(&args[0], wanted.filter(|&wanted| wanted != Type::Unit));
                let ty = value.ty;
                (Kind::BlackBox(value), ty)
            }
            _ => {
                let inner = match wanted {
                    Some(Type::Option(inner)) => Some(self.program.types.inner(inner)),
                    _ => wanted.filter(|&wanted| wanted == Type::Error),
                };
                let value = self.expr(&args[0], inner);
                let ty = self.option_of(inner.unwrap_or(value.ty), value.span);
                (Kind::Some(value), ty)
            }
        };
        Expr::new(kind, ty, span)
    }

    pub fn method(&mut self, receiver: Expr, name: Name<'a>, args: &[ast::Expr<'a>]) -> Expr {
        let Name { text, span } = name;
        if let Some(&callee) = self.members.get(&(receiver.ty, text)) {
            let Signature { is_method, params, result } = match callee {
                Callee::Function(function) => self.program.functions[function].signature.clone(),
                Callee::Virtual(method) => self.program.methods[method].signature.clone(),
            };
            if !is_method {
                let owner = self.name(receiver.ty);
                let message =
                    format!("`{text}` takes no `self`; call it as `{owner}::{text}(...)`");
                return self.fail(span, message);
            }
            let kind = ChainOpKind::Call(callee, self.arguments(name, args, &params[1..]));
            return receiver.then(ChainOp { kind, ty: result, span });
        }
        match built_in_methods(receiver.ty).find(|&(name, _)| name == text) {
            Some((_, method)) => self.built_in_method(receiver, method, name, args),
            None => {
                self.no_method(receiver.ty, name);
                self.discard(args, span)
            }
        }
    }

    fn built_in_method(
        &mut self,
        mut receiver: Expr,
        method: BuiltIn,
        name: Name,
        args: &[ast::Expr<'a>],
    ) -> Expr {
        let span = name.span;
        if !self.count_arguments(name, args, (!matches!(method, BuiltIn::Plain(_))).into()) {
            return self.discard(args, span);
        }
        let (kind, ty) = match method {
            BuiltIn::Operator(op) => return self.binary(receiver, op, &args[0], span),
            BuiltIn::Extreme(kind) => {
                let mut other = self.expr(&args[0], None);
                let ty = self.agree(&mut receiver, &mut other);
                (kind(other), ty)
            }
            BuiltIn::Plain(method) => {
                let ty = match (method, receiver.ty) {
                    (BuiltinMethod::Len | BuiltinMethod::ParseI64, _) => Type::I64,
                    (BuiltinMethod::IsSome | BuiltinMethod::IsNone, _) => Type::Bool,
                    (_, Type::Option(inner)) => self.program.types.inner(inner),
                    (_, Type::AnyInt) => {
                        receiver = self.close(receiver);
                        receiver.ty
                    }
                    (_, number) => number,
                };
                (ChainOpKind::Builtin(method), ty)
            }
        };
        receiver.then(ChainOp { kind, ty, span })
    }

    fn no_method(&mut self, owner: Type, name @ Name { text, .. }: Name) {
        if owner == Type::Error {
            return;
        }
        let message = format!("`{}` has no method `{text}`", self.name(owner));
        let error = self.errors.unknown(name, message, self.method_names(owner));
        error.help(match (owner, text) {
            (Type::Struct(owner), _) if self.fields.contains_key(&(owner, text)) => "it is a field",
            (Type::Array(_), "push" | "pop") => {
                "an array's length is fixed; copy it to a larger one"
            }
            (Type::Array(_) | Type::Str, "as_ptr" | "as_mut_ptr") => {
                "pass the `str` or the array itself: C gets a pointer to its start"
            }
            (Type::Array(_) | Type::Str, "iter" | "bytes") => {
                "`for` takes the array or `str` itself"
            }
            _ => return,
        });
    }

    pub fn method_names(&self, owner: Type) -> Vec<&'a str> {
        let declared = self.members.keys().filter(|(ty, _)| *ty == owner).map(|&(_, name)| name);
        declared.chain(built_in_methods(owner).map(|(name, _)| name)).collect()
    }

    fn arguments(&mut self, name: Name, args: &[ast::Expr<'a>], params: &[Type]) -> Vec<Expr> {
        let fits = self.count_arguments(name, args, params.len());
        let wanted = |index: usize| if fits { params[index] } else { Type::Error };
        args.iter().enumerate().map(|(index, arg)| self.expr(arg, Some(wanted(index)))).collect()
    }

    pub fn count_arguments(&mut self, name: Name, args: &[ast::Expr], wanted: usize) -> bool {
        if args.len() != wanted {
            let (takes, given) = (counted(wanted, "argument"), args.len());
            self.fail(name.span, format!("`{}` takes {takes}, but is given {given}", name.text));
        }
        args.len() == wanted
    }

    /// Finds the errors in the arguments of a call that is itself wrong.
    fn discard(&mut self, args: &[ast::Expr<'a>], span: Span) -> Expr {
        for arg in args {
            self.expr(arg, Some(Type::Error));
        }
        invalid(span)
    }
}
