//! Bisecting: finding the first pass application after which a program behaves differently.
//!
//! A *pass application* is one step of the pipeline on one function. A *trial* runs the program with
//! only the first N applications, and `search` is a binary search on N. Each trial is a process of its
//! own, so a crash or a hang is just one more `outcome` to compare.

mod outcome;
mod search;

pub use outcome::{Outcome, is_trial, mark_panics_in_trial};
pub use search::{Blame, Fault, Trial, Verdict, search};
