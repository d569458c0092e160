//! The values of `const` and `static` items.

use super::checker::Checker;
use super::scope::Scope;
use crate::lang::syntax::ast::Definition;
use crate::lang::tree::{
    Attributes, Body, Constant, Expr, Function, Kind, Place, PlaceKind, Signature, Statement,
};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    /// Evaluates the constants in dependency order, by a depth-first search that also reports
    /// cycles.
    pub fn evaluate_constants(&mut self, definitions: &'a [Definition<'a>]) {
        let mut pending: Vec<_> =
            (0..definitions.len()).map(|index| self.constant(index, &definitions[index])).collect();
        let mut started = vec![false; definitions.len()];
        let mut stack: Vec<_> = (0..definitions.len()).rev().collect();
        while let Some(&index) = stack.last() {
            started[index] = true;
            let (value, needed) = &mut pending[index];
            match needed.pop() {
                Some(next) if self.constants[next].1.is_some() => {}
                Some(next) if started[next] => {
                    let name = definitions[next].name;
                    self.fail(name.span, format!("the value of `{}` depends on itself", name.text));
                    self.constants[next] = (Type::Error, Some(Constant::None));
                }
                Some(next) => stack.push(next),
                None => {
                    stack.pop();
                    if self.constants[index].1.is_none() {
                        match self.evaluate(value) {
                            Some(value) => self.constants[index].1 = Some(value),
                            None => self.constants[index] = (Type::Error, Some(Constant::None)),
                        }
                    }
                }
            }
        }
    }

    /// Checks a constant's initializer, and gives it with the other constants that it refers to.
    fn constant(&mut self, index: usize, definition: &'a Definition<'a>) -> (Expr, Vec<usize>) {
        let (ty, _) = self.constants[index];
        if ty.is_reference() && ty != Type::Str {
            let message =
                "a `const` is a number, a `bool` or a `str`; keep an object in a `static`";
            return (self.fail(definition.ty.span, message), Vec::new());
        }
        let value = self.initializer(definition, ty);
        (value, std::mem::take(&mut self.scope.open_constants))
    }

    /// Checks an initializer. The result has the type `Error` if any part of it is wrong.
    fn initializer(&mut self, definition: &'a Definition<'a>, ty: Type) -> Expr {
        self.scope = Scope::new(None, None);
        let errors = self.errors.len();
        let value = self.expr(&definition.value, Some(ty));
        let is_sound = self.errors.len() == errors && ty != Type::Error;
        if is_sound { value } else { Expr { ty: Type::Error, ..value } }
    }

    /// Gives each static its initial value. Those that are objects are allocated by a generated
    /// function, which runs before any other code.
    pub fn initialize_statics(&mut self, definitions: &'a [Definition<'a>]) {
        let mut stores = Vec::new();
        for (index, definition) in definitions.iter().enumerate() {
            let (ty, span) = (self.program.statics[index].ty, definition.name.span);
            let mut value = self.initializer(definition, ty);
            self.fold_leaves(&mut value);
            match *value.kind {
                Kind::Constant(value) => self.program.statics[index].value = value,
                _ => {
                    let place = Place { kind: PlaceKind::Static(index), ty, span };
                    let store = Expr::new(Kind::Assign(place, None, value), Type::Unit, span);
                    stores.push(Statement::Run(store));
                }
            }
        }
        let Some(&Statement::Run(Expr { span, .. })) = stores.first() else { return };
        let value = Expr::new(Kind::Block(stores, None), Type::Unit, span);
        self.program.start = Some(self.program.functions.len());
        self.program.functions.push(Function {
            name: "static::init".into(),
            span,
            signature: Signature { is_method: false, params: Vec::new(), result: Type::Unit },
            attributes: Attributes::default(),
            is_extern: false,
            body: Some(Body { locals: Vec::new(), value }),
        });
    }

    /// Folds everything in a static's initializer to constants, except the allocations. The
    /// generated function then runs no user code, which could read a static before it is set.
    fn fold_leaves(&mut self, expr: &mut Expr) {
        match &mut *expr.kind {
            _ if expr.ty == Type::Error => {}
            Kind::Some(inner) => self.fold_leaves(inner),
            Kind::New(_, fields) => {
                fields.iter_mut().for_each(|(_, value)| self.fold_leaves(value))
            }
            Kind::Array(elements) => {
                elements.iter_mut().for_each(|element| self.fold_leaves(element))
            }
            Kind::Repeat { element, count } => {
                [element, count].into_iter().for_each(|part| self.fold_leaves(part))
            }
            _ => *expr.kind = Kind::Constant(self.evaluate(expr).unwrap_or(Constant::None)),
        }
    }
}
