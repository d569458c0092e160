//! The lexer and the parser of `.tare`, which turn source text into the syntax tree of `ast`.
//!
//! `tokens` is the lexer. The parser is recursive descent, with precedence climbing for binary
//! operators. `parser` holds its state and its error recovery, and `items`, `control`,
//! `expressions`, `patterns` and `types` each parse one part of the grammar. `literals` and
//! `template` read what is inside number and string tokens.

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
