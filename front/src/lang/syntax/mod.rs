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

pub(super) use parser::parse;
