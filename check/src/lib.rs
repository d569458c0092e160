//! Tools that look for miscompiles, and narrow them down.
//!
//! - `generate` makes random programs, and [`differential`] checks that each behaves the same
//!   however it is compiled.
//! - [`script`] runs the WebAssembly test suite, and [`file_test`] runs the calls in an IR test.
//! - [`bisect`] finds the pass and the function that change a program's behaviour.
//! - [`reduce`] shrinks an input while it still shows a fault.
#![forbid(unsafe_code)]

pub mod bisect;
pub mod differential;
pub mod file_test;
mod generate;
mod lines;
mod profile;
pub mod reduce;
mod reference;
pub mod script;

use lines::first_difference;
pub use profile::Fidelity;
