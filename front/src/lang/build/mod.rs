//! Translates the typed tree to a module. Declarations are translated at once, and a function's
//! graph is built when it is requested.

mod bits;
mod control;
mod declarations;
mod function;
mod loops;
mod native;
mod numbers;
mod objects;
mod patterns;
mod printing;
mod slices;

pub(super) use declarations::module;
pub(super) use native::check_callbacks;
