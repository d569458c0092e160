//! Checks on the compiler as a whole.
#![forbid(unsafe_code)]

pub mod script;
mod setup;

pub use setup::Setup;
