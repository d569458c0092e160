//! Edits that span a graph, which several passes and the front ends need.

mod region;
mod schedule;
mod ssa;

pub use region::{RegionCopier, redirect};
pub use schedule::{schedule, schedule_and_split};
pub use ssa::{Variable, Variables};
