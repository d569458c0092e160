//! Checking calls of functions and methods, the built-in ones among them.

use super::checker::{Checker, Item, invalid};
use super::methods::{BUILT_IN_METHODS, built_in_methods};
use crate::lang::diagnostics::{Span, counted};
use crate::lang::syntax::ast::{self, Name, Path};
use crate::lang::tree::{Callee, ChainOp, ChainOpKind, Expr, Kind, Signature};
use crate::lang::types::Type;
use tare_ir::Builtin;

pub const BUILT_IN_FUNCTIONS: [&str; 4] = ["args", "nanos", "black_box", "Some"];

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
        let owner = path.owner.map(|owner| self.named_type(owner));
        if let Some(converted) = owner.and_then(|owner| self.conversion(owner, name, args)) {
            return Expr { span, ..converted };
        }
        let Some(function) = self.function(owner, name) else { return self.discard(args, span) };
        let Signature { params, result, .. } = self.program.functions[function].signature.clone();
        Expr::new(Kind::Call(function, self.arguments(name, args, &params)), result, span)
    }

    fn function(
        &mut self,
        owner: Option<Type>,
        name @ Name { text, .. }: Name<'a>,
    ) -> Option<usize> {
        let Some(owner) = owner else {
            if let Some(&Item::Function(function)) = self.values.get(text) {
                return Some(function);
            }
            let functions =
                self.values.iter().filter(|(_, item)| matches!(item, Item::Function(_)));
            let names = functions.map(|(&name, _)| name).chain(BUILT_IN_FUNCTIONS);
            let error = self.errors.unknown(name, format!("cannot find function `{text}`"), names);
            if matches!(text, "print" | "println" | "format" | "panic" | "assert") {
                error.help(format!("it is a macro: `{text}!(...)`"));
            } else if BUILT_IN_METHODS.iter().any(|method| method.0 == text) {
                error.help(format!("it is a method: `value.{text}(...)`"));
            }
            return None;
        };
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
            "args" => (Kind::Service(Builtin::Args), self.array_of(Type::Str, span)),
            "nanos" => (Kind::Service(Builtin::Nanos), Type::I64),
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
            (Type::Str, "push" | "push_str") => {
                "a `str` cannot be changed; `text += more` makes a new one"
            }
            (_, "iter" | "bytes") if owner.is_sequence() => {
                "`for` takes the array, slice or `str` itself"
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

    /// Checks the arguments of a call that has already failed, so that their own errors are
    /// reported too.
    pub fn discard(&mut self, args: &[ast::Expr<'a>], span: Span) -> Expr {
        for arg in args {
            self.expr(arg, Some(Type::Error));
        }
        invalid(span)
    }
}
