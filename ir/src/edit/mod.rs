//! Edits that span a graph, which several passes and the front ends need.

mod schedule;
mod ssa;

pub use schedule::schedule;
pub use ssa::{Variable, Variables};
