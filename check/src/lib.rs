//! Checks on the compiler as a whole.
#![forbid(unsafe_code)]

pub mod bisect;
pub mod differential;
pub mod file_test;
pub mod generate;
mod lines;
mod profile;
pub mod reduce;
pub mod script;

use lines::first_difference;
pub use profile::Fidelity;
