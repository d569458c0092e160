//! The type checker of `.tare`, which resolves names and turns the syntax tree into a typed tree.
//!
//! There is no global type inference. Checking is bidirectional: each expression is checked against
//! the type that its context expects, if there is one, and otherwise gives its own type.
//!
//! A literal without a suffix starts with an *open* type, such as `{integer}`. It is *settled* to a
//! real type once its context or the other operand supplies one, and defaults to `i64` or `f64`.
//! `conversions` does that.
//!
//! An expression with an error gets the type `Error`, which is compatible with every type. So
//! checking goes on, and one mistake gives one message.
//!
//! Start reading at `checker`, which has the order of the phases.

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
