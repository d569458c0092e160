//! Resolving the syntax tree's type expressions to types.

use super::checker::Checker;
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, Name, TypeKind};
use crate::lang::types::Type;

impl Checker<'_> {
    /// The type of a field, a parameter or an element.
    pub fn stored_type(&mut self, ty: &ast::Type) -> Type {
        let resolved = self.resolve(ty);
        self.storable(resolved, ty.span)
    }

    pub fn storable(&mut self, ty: Type, span: Span) -> Type {
        match ty {
            Type::Unit | Type::Never => {
                self.fail(span, format!("`{}` has no value to store", self.name(ty))).ty
            }
            _ => ty,
        }
    }

    pub fn resolve(&mut self, ty: &ast::Type) -> Type {
        match &ty.kind {
            TypeKind::Unit => Type::Unit,
            TypeKind::Named(name) => self.named_type(*name),
            TypeKind::Dyn(name) => self.named_trait(*name),
            TypeKind::Array(element) => {
                let resolved = self.resolve(element);
                self.array_of(resolved, element.span)
            }
            TypeKind::Option(inner) => {
                let resolved = self.resolve(inner);
                self.option_of(resolved, inner.span)
            }
            TypeKind::Slice(element, is_mut) => {
                let resolved = self.resolve(element);
                self.slice_of(resolved, *is_mut, element.span)
            }
            TypeKind::Pointer(pointee, is_mut) => self.pointer_to(pointee, *is_mut),
            TypeKind::Callback(params, result) => {
                let params: Vec<_> = params.iter().map(|param| self.resolve(param)).collect();
                let result = result.as_ref().map_or(Type::Unit, |result| self.resolve(result));
                self.callback_of(&params, result, ty.span)
            }
        }
    }

    pub fn array_of(&mut self, element: Type, span: Span) -> Type {
        match self.storable(element, span) {
            Type::Error => Type::Error,
            element => Type::Array(self.program.types.intern(element)),
        }
    }

    pub fn option_of(&mut self, inner: Type, span: Span) -> Type {
        if inner.is_object() {
            return Type::Option(self.program.types.intern(inner));
        }
        if inner != Type::Error {
            let message = format!("an `Option` cannot hold `{}`", self.name(inner));
            let error = self.errors.add(span, message);
            error.help("it holds a struct, an array, a slice, a `str` or a `dyn Trait`");
        }
        Type::Error
    }

    pub fn named_type(&mut self, name @ Name { text, span }: Name) -> Type {
        let found =
            if text == "Self" { self.scope.owner } else { self.type_names.get(text).copied() };
        match found.or_else(|| Type::built_in(text)) {
            Some(Type::Dyn(_)) if text == "Self" => {
                self.fail(span, "a trait cannot name `Self`; use its `dyn` type").ty
            }
            Some(Type::Dyn(_)) => {
                self.fail(span, format!("`{text}` is a trait; as a type, write `dyn {text}`")).ty
            }
            Some(ty) => ty,
            None => {
                let names = self.type_names.keys().copied().chain(Type::BUILT_IN.map(|row| row.0));
                let error = self.errors.unknown(name, format!("cannot find type `{text}`"), names);
                match text {
                    "usize" | "isize" | "int" => error.help("lengths and indices are `i64`"),
                    "c_int" | "c_long" | "c_char" => {
                        error.help("C's `char`, `int` and `long` are `u8`, `i32` and `i64`")
                    }
                    "char" => error.help("a `str` is made of `u8`"),
                    "Vec" | "Box" | "Rc" => {
                        error.help("structs and arrays `[T]` are already on the heap")
                    }
                    _ => error,
                };
                Type::Error
            }
        }
    }

    pub fn named_trait(&mut self, name @ Name { text, .. }: Name) -> Type {
        if let Some(&ty @ Type::Dyn(_)) = self.type_names.get(text) {
            return ty;
        }
        let names = self.program.types.trait_names.iter().map(String::as_str);
        self.errors.unknown(name, format!("cannot find trait `{text}`"), names);
        Type::Error
    }
}
