//! The type checker: a syntax tree to a typed tree.
//!
//! Types flow forward. A literal starts with an open type (`{integer}`), and is settled once
//! its context or the other operand is known; see `conversions`.

mod calls;
mod chains;
mod checker;
mod constants;
mod control;
mod conversions;
mod declarations;
mod evaluate;
mod expressions;
mod macros;
mod methods;
mod patterns;
mod pointers;
mod scope;
mod slices;
mod types;

pub(super) use checker::check;
