//! The product, tested from outside.

mod language;
mod wasi;
