//! Bisecting: the first pass application after which a program behaves differently.
//!
//! Each trial is a process of its own, so a crash or a hang is one more way to behave.

mod outcome;
mod search;

pub use outcome::Outcome;
pub use search::{Blame, Trial, Verdict, search};
