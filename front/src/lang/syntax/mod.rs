//! Source text to a syntax tree.

pub(super) mod ast;
mod control;
mod expressions;
mod items;
mod literals;
mod parser;
mod patterns;
pub(super) mod template;
mod tokens;
mod types;

pub(super) use parser::Missing;
pub(super) use parser::parse;
