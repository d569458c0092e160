//! A typed tree to a module and its graphs.

mod control;
mod declarations;
mod function;
mod loops;
mod numbers;
mod objects;
mod patterns;
mod printing;

pub(super) use declarations::module;
