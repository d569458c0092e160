//! Functions' names. Those of a large module take longer to read and demangle than a short run lasts, so
//! a front end can put that off until the first is needed.

use crate::{EntityRef, Module};
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

/// A function's name, which reads as a `String`. Its `clone` is that of the `String`.
pub struct FunctionName(Spelling);

enum Spelling {
    Known(String),
    Deferred(Arc<AllNames>, usize),
}

type AllNames = LazyLock<Vec<String>, Box<dyn FnOnce() -> Vec<String> + Send>>;

impl Module {
    /// Has `read` give the name of every function, in order, when the first of them is needed.
    pub fn name_functions_later(&mut self, read: impl FnOnce() -> Vec<String> + Send + 'static) {
        let all: Arc<AllNames> = Arc::new(LazyLock::new(Box::new(|| unique(read()))));
        for (id, function) in self.functions.iter_mut() {
            function.name = FunctionName(Spelling::Deferred(all.clone(), id.index()));
        }
    }

    /// Reads the functions' names now, if that was put off.
    pub fn read_names(&self) {
        if let Some(Spelling::Deferred(all, _)) =
            self.functions.values().next().map(|it| &it.name.0)
        {
            LazyLock::force(all);
        }
    }

    /// Makes the names unique, unless they are yet to be read.
    pub(super) fn name_twins(&mut self) {
        let known = self.functions.values().map(|function| match &function.name.0 {
            Spelling::Known(name) => Some(name.clone()),
            Spelling::Deferred(..) => None,
        });
        let Some(names) = known.collect() else { return };
        for (function, name) in self.functions.values_mut().zip(unique(names)) {
            function.name = name.into();
        }
    }
}

/// Adds `@INDEX` to each name that is there more than once.
fn unique(mut names: Vec<String>) -> Vec<String> {
    // A new name can meet one that the program spelled that way itself, hence the loop.
    loop {
        let mut counts = FxHashMap::<&str, u32>::default();
        names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let twins: Vec<_> = (0..names.len()).filter(|&index| counts[&*names[index]] > 1).collect();
        if twins.is_empty() {
            return names;
        }
        for index in twins {
            names[index] += &format!("@{index}");
        }
    }
}

impl Deref for FunctionName {
    type Target = String;

    fn deref(&self) -> &String {
        match &self.0 {
            Spelling::Known(name) => name,
            Spelling::Deferred(all, index) => &all[*index],
        }
    }
}

impl<T: ?Sized> AsRef<T> for FunctionName
where
    String: AsRef<T>,
{
    fn as_ref(&self) -> &T {
        (**self).as_ref()
    }
}

impl From<String> for FunctionName {
    fn from(name: String) -> FunctionName {
        FunctionName(Spelling::Known(name))
    }
}

impl<T: ?Sized> PartialEq<T> for FunctionName
where
    String: PartialEq<T>,
{
    fn eq(&self, other: &T) -> bool {
        **self == *other
    }
}

impl fmt::Display for FunctionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

impl fmt::Debug for FunctionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
