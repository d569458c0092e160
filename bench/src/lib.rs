//! The benchmark harness of the tare compiler.
//!
//! A benchmark builds a [`Suite`] of cases. A [`Harness`] runs them by a [`Plan`], under its
//! [`Profiler`]s, and gives a [`Report`](tare_report::Report); [`compare`] divides two of those.

mod allocator;
mod compare;
mod derived;
mod error;
mod harness;
mod profiler;
mod statistics;

pub use allocator::{CountingAllocator, keep_freed_memory};
pub use compare::{Excess, Limit, compare};
pub use error::Error;
pub use harness::{FORK_FLAG, ForkCommand, Harness, Plan, Progress, Suite};
pub use profiler::{Allocation, Observation, Profiler, Reading, builtin_profilers};
