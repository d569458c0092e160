//! The first phase of checking, which enters all of a file's items in the symbol tables. No body is
//! checked before that, so items can refer to each other in any order.

use super::calls::BUILT_IN_FUNCTIONS;
use super::checker::{Checker, Item};
use crate::lang::syntax::ast::{self, Name};
use crate::lang::tree::{Callee, Constant, Function, Method, Signature, Static, Struct};
use crate::lang::types::{Int, Type};

/// A trait's method: its name, its index among all methods, and its default body's function.
type Required<'a> = (&'a str, usize, Option<usize>);

impl<'a> Checker<'a> {
    pub fn declare(&mut self, file: &'a ast::File<'a>) {
        for (index, structure) in file.structs.iter().enumerate() {
            self.declare_type(structure.name, Type::Struct(index));
            self.program.types.struct_names.push(structure.name.text.into());
        }
        for (index, declared) in file.traits.iter().enumerate() {
            self.declare_type(declared.name, Type::Dyn(index));
            self.program.types.trait_names.push(declared.name.text.into());
        }
        for (index, structure) in file.structs.iter().enumerate() {
            self.declare_fields(index, structure);
        }
        let declare = |(index, declared)| self.declare_trait(index, declared);
        let traits: Vec<_> = file.traits.iter().enumerate().map(declare).collect();
        for block in &file.impls {
            self.declare_impl(block, &traits);
        }
        self.scope.owner = None;
        for function in &file.functions {
            let index = self.declare_function(function, None);
            self.declare_value(function.name, Item::Function(index));
        }
        for (index, constant) in file.constants.iter().enumerate() {
            let ty = self.stored_type(&constant.ty);
            self.constants.push((ty, None));
            self.declare_value(constant.name, Item::Constant(index));
        }
        for &ast::Definition { name, mutable, ref ty, .. } in &file.statics {
            let ty = self.stored_type(ty);
            self.declare_value(name, Item::Static(self.program.statics.len()));
            self.program.statics.push(Static { ty, mutable, value: Constant::None });
        }
        self.find_main();
    }

    fn find_main(&mut self) {
        let Some(&Item::Function(index)) = self.values.get("main") else { return };
        let Signature { params, result, .. } = &self.program.functions[index].signature;
        let (source, _) = self.sources[index];
        let gives_status = matches!(result, Type::Unit | Type::Int(Int::I32) | Type::Error);
        if source.is_extern || !params.is_empty() || !gives_status {
            let message = "`main` must be `fn main()` or `fn main() -> i32`";
            let error = self.errors.add(source.name.span, message);
            error.help("`args()` gives the program's arguments");
        }
        self.program.main = Some(index);
    }

    fn declare_type(&mut self, name: Name<'a>, ty: Type) {
        if matches!(name.text, "Option" | "Self") {
            self.fail(name.span, format!("`{}` is a built-in type", name.text));
        } else if self.type_names.insert(name.text, ty).is_some() {
            self.defined_twice(name);
        }
    }

    fn declare_value(&mut self, name @ Name { text, span }: Name<'a>, item: Item) {
        if BUILT_IN_FUNCTIONS.contains(&text) || text == "None" {
            self.fail(span, format!("`{text}` is built in, and cannot be defined again"));
        } else if self.values.insert(text, item).is_some() {
            self.defined_twice(name);
        }
    }

    fn declare_member(&mut self, owner: Type, name: Name<'a>, callee: Callee) {
        if self.members.insert((owner, name.text), callee).is_some() {
            self.defined_twice(name);
        }
    }

    fn defined_twice(&mut self, name: Name) {
        self.fail(name.span, format!("`{}` is defined twice", name.text));
    }

    fn declare_fields(&mut self, index: usize, structure: &'a ast::Struct<'a>) {
        self.scope.owner = Some(Type::Struct(index));
        let mut fields = Vec::new();
        for (name, ty) in &structure.fields {
            if self.fields.contains_key(&(index, name.text)) {
                self.defined_twice(*name);
                continue;
            }
            self.fields.insert((index, name.text), fields.len());
            fields.push((name.text.into(), self.stored_type(ty)));
        }
        self.program.structs.push(Struct { fields, implementations: Vec::new() });
    }

    fn declare_trait(&mut self, index: usize, declared: &'a ast::Trait<'a>) -> Vec<Required<'a>> {
        let owner = Type::Dyn(index);
        let mut required = Vec::new();
        for function in &declared.methods {
            let Name { text: name, span } = function.name;
            if function.receiver.is_none() || function.is_extern {
                self.fail(span, "a trait's function must take `self`, and cannot be `extern`");
                continue;
            }
            let has_attribute = function.attributes.inline.is_some() || function.attributes.bench;
            if function.body.is_none() && has_attribute {
                self.fail(
                    span,
                    "an attribute has no effect on a method without a body; put it in the `impl`",
                );
            }
            let method = self.program.methods.len();
            let signature = self.signature(function, Some(owner));
            let full_name = format!("{}::{name}", declared.name.text);
            self.program.methods.push(Method { name: full_name, signature });
            self.declare_member(owner, function.name, Callee::Virtual(method));
            let default =
                function.body.as_ref().map(|_| self.declare_function(function, Some(owner)));
            required.push((name, method, default));
        }
        required
    }

    fn declare_impl(&mut self, block: &'a ast::Impl<'a>, traits: &[Vec<Required<'a>>]) {
        self.scope.owner = None;
        let structure = match self.named_type(block.owner) {
            Type::Struct(structure) => structure,
            Type::Error => return,
            _ => {
                self.fail(block.owner.span, "only a struct can have an `impl`");
                return;
            }
        };
        let owner = Type::Struct(structure);
        let mut defined = Vec::new();
        for function in &block.functions {
            let index = self.declare_function(function, Some(owner));
            self.declare_member(owner, function.name, Callee::Function(index));
            defined.push((function.name, index));
        }
        if let Some(name) = block.implemented
            && let Type::Dyn(implemented) = self.named_trait(name)
        {
            if !self.implements.insert((structure, implemented)) {
                self.fail(
                    name.span,
                    format!("`{}` implements `{}` twice", block.owner.text, name.text),
                );
            }
            self.implement(structure, name, &traits[implemented], &defined);
        }
    }

    /// Matches each method of a trait with the function in `defined` that implements it, or else
    /// with its default body.
    fn implement(
        &mut self,
        structure: usize,
        Name { text: trait_name, span }: Name,
        required: &[Required<'a>],
        defined: &[(Name, usize)],
    ) {
        let names = || required.iter().map(|method| method.0);
        for &(name, _) in defined.iter().filter(|(name, _)| names().all(|it| it != name.text)) {
            let message = format!("`{}` is not a method of the trait `{trait_name}`", name.text);
            self.errors.unknown(name, message, names());
        }
        let (owner, mut missing) = (Type::Struct(structure), Vec::new());
        for &(name, method, default) in required {
            let function = match (defined.iter().find(|(own, _)| own.text == name), default) {
                (Some(&(name, function)), _) => {
                    self.compare_with_trait(name, function, method);
                    function
                }
                (None, Some(default)) => {
                    self.declare_member(
                        owner,
                        Name { text: name, span },
                        Callee::Function(default),
                    );
                    default
                }
                (None, None) => {
                    missing.push(format!("`{name}`"));
                    continue;
                }
            };
            self.program.structs[structure].implementations.push((method, function));
        }
        if !missing.is_empty() {
            self.fail(span, format!("this `impl` of `{trait_name}` lacks {}", missing.join(", ")));
        }
    }

    fn compare_with_trait(&mut self, Name { text, span }: Name, function: usize, method: usize) {
        let found = &self.program.functions[function].signature;
        let Signature { params, result, .. } = &self.program.methods[method].signature;
        if self.sources[function].0.is_extern {
            self.fail(span, "a trait's method cannot be `extern`; call a native function from it");
        } else if !found.is_method || found.params[1..] != params[1..] || found.result != *result {
            let params: String =
                params[1..].iter().map(|&ty| format!(", {}", self.name(ty))).collect();
            let help = format!("the trait has `fn {text}(self{params}) -> {}`", self.name(*result));
            let message = format!("`{text}` does not match its declaration in the trait");
            self.errors.add(span, message).help(help);
        }
    }

    fn declare_function(&mut self, function: &'a ast::Function<'a>, owner: Option<Type>) -> usize {
        let Name { text, span } = function.name;
        let signature = self.signature(function, owner);
        let mut attributes = function.attributes.clone();
        if function.is_native() {
            attributes.symbol.get_or_insert_with(|| text.into());
            self.check_native(span, &signature);
        } else if function.body.is_none() {
            self.fail(span, format!("`{text}` has no body"));
        } else if function.is_extern {
            self.callback_of(&signature.params, signature.result, span);
        }
        let gives_number = signature.result.is_number() || signature.result == Type::Unit;
        if attributes.bench && (signature.params != [Type::I64] || !gives_number) {
            self.fail(
                span,
                "a `#[bench]` function takes one `i64`, the count, and returns a number or nothing",
            );
        }
        let name = match owner {
            Some(owner) => format!("{}::{text}", self.name(owner).trim_start_matches("dyn ")),
            None => text.into(),
        };
        self.program.functions.push(Function {
            name,
            span,
            signature,
            attributes,
            is_extern: function.is_extern,
            body: None,
        });
        self.sources.push((function, owner));
        self.sources.len() - 1
    }

    fn signature(&mut self, function: &ast::Function, owner: Option<Type>) -> Signature {
        self.scope.owner = owner;
        let receiver = function.receiver.map(|receiver| {
            owner.unwrap_or_else(|| {
                self.fail(receiver.name.span, "only a function in an `impl` can take `self`").ty
            })
        });
        let params = function.params.iter().map(|(_, ty)| self.stored_type(ty));
        let params = receiver.into_iter().chain(params).collect();
        let result = function.result.as_ref().map_or(Type::Unit, |ty| self.resolve(ty));
        Signature { is_method: receiver.is_some(), params, result }
    }
}
