//! A typed tree to a module and its graphs.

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
