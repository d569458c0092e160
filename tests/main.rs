//! The product, tested from outside.

mod bench;
mod language;
mod wasi;
