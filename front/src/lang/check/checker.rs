//! The type checker's symbol tables, and the order of its phases.

use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::Scope;
use crate::lang::diagnostics::{Diagnostic, Errors, Span};
use crate::lang::syntax::ast;
use crate::lang::tree::{Body, Callee, Constant, Expr, Kind, Program};
use crate::lang::types::Type;

/// Declares every item, evaluates the constants, then checks each function.
pub fn check(file: &ast::File) -> Result<Program, Vec<Diagnostic>> {
    let mut checker = Checker::default();
    checker.declare(file);
    checker.evaluate_constants(&file.constants);
    checker.initialize_statics(&file.statics);
    for index in 0..checker.sources.len() {
        checker.program.functions[index].body = checker.body(index);
    }
    checker.errors.finish(checker.program)
}

#[derive(Default)]
pub struct Checker<'a> {
    pub program: Program,
    pub errors: Errors,
    /// The type that each struct or trait name stands for. A trait stands for its `dyn` type.
    pub type_names: FxHashMap<&'a str, Type>,
    pub values: FxHashMap<&'a str, Item>,
    /// The methods and associated functions of each struct and trait.
    pub members: FxHashMap<(Type, &'a str), Callee>,
    /// Each field's index, by its struct and name.
    pub fields: FxHashMap<(usize, &'a str), usize>,
    /// The indices of each struct and a trait that it implements.
    pub implements: FxHashSet<(usize, usize)>,
    /// Each function's syntax, and what `Self` means in it.
    pub sources: Vec<(&'a ast::Function<'a>, Option<Type>)>,
    pub constants: Vec<(Type, Option<Constant>)>,
    pub texts: FxHashMap<String, usize>,
    pub scope: Scope<'a>,
}

/// What a name at the top level stands for.
#[derive(Clone, Copy)]
pub enum Item {
    Function(usize),
    Constant(usize),
    Static(usize),
}

impl Checker<'_> {
    fn body(&mut self, index: usize) -> Option<Body> {
        let (function, owner) = self.sources[index];
        let signature = self.program.functions[index].signature.clone();
        self.scope = Scope::new(owner, Some(signature.result));
        let bindings =
            function.receiver.iter().chain(function.params.iter().map(|(binding, _)| binding));
        for (binding, &ty) in bindings.zip(&signature.params) {
            let ast::Name { text, span } = binding.name;
            if self.scope.find(text).is_some() {
                self.fail(span, format!("there are two parameters named `{text}`"));
            }
            self.scope.declare(binding, ty);
        }
        let value = self.block(function.body.as_ref()?, Some(signature.result));
        Some(Body { locals: self.scope.types(), value })
    }

    pub fn intern(&mut self, text: &str) -> usize {
        *self.texts.entry(text.into()).or_insert_with(|| {
            self.program.texts.push(text.into());
            self.program.texts.len() - 1
        })
    }

    pub fn name(&self, ty: Type) -> String {
        self.program.types.name(ty)
    }

    /// Reports an error, and returns a placeholder expression that causes no further errors.
    pub fn fail(&mut self, span: Span, message: impl Into<String>) -> Expr {
        self.errors.add(span, message);
        invalid(span)
    }

    /// Reports `problem` followed by the name of `ty`. It stays silent if `ty` is the result of an
    /// earlier error.
    pub fn reject(&mut self, span: Span, problem: &str, ty: Type) -> Expr {
        if ty != Type::Error {
            self.errors.add(span, format!("{problem} `{}`", self.name(ty)));
        }
        invalid(span)
    }
}

/// Stands in for an expression whose error has been reported.
pub fn invalid(span: Span) -> Expr {
    Expr::new(Kind::Unit, Type::Error, span)
}
