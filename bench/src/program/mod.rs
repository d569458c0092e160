//! Running a program for a benchmark: getting it ready, and checking that it did its work.

mod behaviour;
mod fixture;
mod launch;
mod once;
mod output_checker;
mod whole;

pub use fixture::{Fixture, Stdin};
pub use launch::Launch;
pub(crate) use launch::Launched;
pub(crate) use once::Extent;
pub use once::RunBench;
pub(crate) use output_checker::OutputChecker;
pub(crate) use whole::{Part, Trace, WHOLE, Whole, pool_samples};
