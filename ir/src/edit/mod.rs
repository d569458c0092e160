//! Whole-graph edits that passes and front ends share: scheduling, SSA repair and block
//! duplication.

mod params;
mod region;
mod schedule;
mod ssa;

pub use params::retain_params;
pub use region::{RegionCopier, redirect, rewrite_uses};
pub use schedule::{schedule, schedule_and_split};
pub use ssa::{Variable, Variables};
