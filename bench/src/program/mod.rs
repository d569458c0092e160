//! Running a program for a benchmark: getting it ready, and checking that it did its work.

mod behaviour;
mod fixture;
mod launch;
mod once;
mod output_checker;

pub use fixture::{Fixture, Stdin};
pub use launch::Launch;
pub(crate) use launch::Launched;
pub use once::RunBench;
pub(crate) use output_checker::OutputChecker;
