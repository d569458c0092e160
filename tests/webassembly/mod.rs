//! Conformance: the test suite, WASI and real programs.

mod scripts;
mod wasi;
mod workloads;
