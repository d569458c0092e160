//! The words that follow an operation's mnemonic.

use super::{FunctionNames, Word};
use crate::{CallMode, Callee, Module};

/// Words of a line, each with its offset in the file.
pub(crate) type Words<'a> = &'a [(usize, &'a str)];

/// The immediates of one operation, as a tuple.
pub(crate) trait Immediates: Sized {
    fn spell(self, module: &Module) -> Vec<String>;

    /// Takes them from the front of `words`.
    fn read(words: &mut Words, names: &FunctionNames) -> Option<Self>;
}

macro_rules! one_word_each {
    ($($value:ident: $ty:ident),*) => {
        #[allow(unused_variables)]
        impl<$($ty: Word + Copy + PartialEq),*> Immediates for ($($ty,)*) {
            fn spell(self, module: &Module) -> Vec<String> {
                let ($($value,)*) = self;
                // Implied words are left out all together or not at all, so that their order is clear.
                let are_implied = true $(&& $ty::IMPLIED.is_none_or(|implied| implied == $value))*;
                let words: &[Option<String>] =
                    &[$((!are_implied || $ty::IMPLIED.is_none()).then(|| $value.spell(module))),*];
                words.iter().flatten().cloned().collect()
            }

            fn read(words: &mut Words, names: &FunctionNames) -> Option<Self> {
                Some(($(take::<$ty>(words, names)?,)*))
            }
        }
    };
}

one_word_each!();
one_word_each!(a: A);
one_word_each!(a: A, b: B);
one_word_each!(a: A, b: B, c: C);

fn take<T: Word>(words: &mut Words, names: &FunctionNames) -> Option<T> {
    let written = words.first().and_then(|(_, word)| T::read(word, names));
    written.inspect(|_| *words = &words[1..]).or(T::IMPLIED)
}

const MODES: [(CallMode, &str); 3] =
    [(CallMode::Plain, "call"), (CallMode::Try, "try_call"), (CallMode::Tail, "tail_call")];

/// A call's first word joins its mode and the kind of its callee, as in `try_call_indirect`.
impl Immediates for (Callee, CallMode) {
    fn spell(self, module: &Module) -> Vec<String> {
        let (suffix, mut words) = match self.0 {
            Callee::Direct(function) => ("", (function,).spell(module)),
            Callee::Indirect(table, signature) => ("_indirect", (table, signature).spell(module)),
            Callee::Virtual(method) => ("_virtual", (method,).spell(module)),
            Callee::Ref(signature) => ("_ref", (signature,).spell(module)),
        };
        words.insert(0, format!("{}{suffix}", MODES[self.1 as usize].1));
        words
    }

    fn read(words: &mut Words, names: &FunctionNames) -> Option<Self> {
        let (_, first) = words.split_off_first()?;
        let (mode, suffix) =
            MODES.iter().find_map(|&(mode, word)| Some((mode, first.strip_prefix(word)?)))?;
        let callee = match suffix {
            "" => Callee::Direct(take(words, names)?),
            "_indirect" => Callee::Indirect(take(words, names)?, take(words, names)?),
            "_virtual" => Callee::Virtual(take(words, names)?),
            "_ref" => Callee::Ref(take(words, names)?),
            _ => return None,
        };
        Some((callee, mode))
    }
}
