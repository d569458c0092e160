//! The product, tested from outside.

mod benchmarks;
mod compiler;
mod interface;
mod language;
mod profile;
mod running;
mod support;
mod webassembly;
