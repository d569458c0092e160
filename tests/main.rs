//! The product, tested from outside.

mod wasi;
