//! The variables and loops that are visible at a point in a function.

use rustc_hash::FxHashMap;

use crate::lang::syntax::ast::Binding;
use crate::lang::types::Type;

#[derive(Default)]
pub struct Scope<'a> {
    /// What `Self` means.
    pub owner: Option<Type>,
    /// The function's result type. It is `None` while a constant is being checked.
    pub result: Option<Type>,
    /// The enclosing loops, outermost first.
    pub loops: Vec<Loop<'a>>,
    /// The constants that this initializer refers to, and that have not been evaluated yet.
    pub open_constants: Vec<usize>,
    locals: Vec<(Binding<'a>, Type)>,
    visible: FxHashMap<&'a str, usize>,
    /// An undo log: each name declared in the enclosing blocks, and the variable that it shadows.
    hidden: Vec<(&'a str, Option<usize>)>,
}

pub struct Loop<'a> {
    pub label: Option<&'a str>,
    /// The type of the values of its `break`s, once that is known.
    pub result: Option<Type>,
    pub takes_value: bool,
    pub has_break: bool,
}

impl<'a> Scope<'a> {
    pub fn new(owner: Option<Type>, result: Option<Type>) -> Self {
        Self { owner, result, ..Self::default() }
    }

    pub fn declare(&mut self, binding: &Binding<'a>, ty: Type) -> usize {
        let (local, name) = (self.locals.len(), binding.name.text);
        self.locals.push((*binding, ty));
        if name != "_" {
            self.hidden.push((name, self.visible.insert(name, local)));
        }
        local
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.visible.get(name).copied()
    }

    pub fn local(&self, local: usize) -> (Binding<'a>, Type) {
        self.locals[local]
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.visible.keys().copied()
    }

    pub fn types(&self) -> Vec<Type> {
        self.locals.iter().map(|&(_, ty)| ty).collect()
    }

    /// Opens a block; pass the result to `leave`.
    pub fn enter(&self) -> usize {
        self.hidden.len()
    }

    pub fn leave(&mut self, entered: usize) {
        for (name, hidden) in self.hidden.drain(entered..).rev() {
            match hidden {
                Some(local) => self.visible.insert(name, local),
                None => self.visible.remove(name),
            };
        }
    }
}
