//! The graph IR of the tare compiler.
//!
//! A [`Graph`] is one function in SSA form, with block parameters in place of phi nodes. Its
//! control-flow graph holds the *fixed* nodes, those with effects, in program order. Pure nodes
//! *float*, as in a sea of nodes: they belong to no block until [`edit::schedule`] places them. A
//! [`Module`] declares the functions, types and state that graphs refer to.
#![forbid(unsafe_code)]

pub mod analysis;
mod builder;
pub mod edit;
pub mod eval;
mod graph;
mod ids;
pub mod module;
mod op;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use edit::Variable;
pub use graph::{Edge, Graph, Position, Site};
pub use ids::*;
pub use module::{HeapType, Location, Module, RefType};
pub use op::*;
pub use types::{Signature, Storage, Type};
pub use verify::{VerifyError, verify};

/// Declares an enum whose variants each have one spelling in the text form.
macro_rules! spelled {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`.")] $(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in the text form.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            /// The variant spelled `word`.
            pub fn from_name(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }

        impl $crate::text::Word for $name {
            fn spell(self, _: &$crate::Module) -> String {
                self.name().into()
            }

            fn read(word: &str, _: &$crate::text::FunctionNames) -> Option<Self> {
                Self::from_name(word)
            }
        }
    };
}
pub(crate) use spelled;
