//! Conformance: the test suite, WASI and real programs.

mod exceptions;
mod objects;
mod operations;
mod scripts;
mod streams;
mod wasi;
mod workloads;
