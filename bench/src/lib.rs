//! The benchmark harness of the tare compiler.
//!
//! A benchmark builds a [`Suite`] of cases. A [`Harness`] runs them by a [`Plan`], under its
//! [`Profiler`]s, and gives a [`Report`](tare_report::Report); [`compare`] divides two of those.

mod allocator;
mod calls;
mod compare;
mod derived;
mod error;
mod fixture;
mod harness;
mod launch;
mod passes;
mod payoff;
mod profiler;
mod referee;
mod run;
mod statistics;
mod subject;

pub use allocator::{CountingAllocator, keep_freed_memory};
pub use calls::CallBench;
pub use compare::{Limit, compare};
pub use error::Error;
pub use fixture::{Fixture, Stdin};
pub use harness::{FORK_FLAG, ForkCommand, Harness, Plan, Progress, Suite};
pub use launch::{Launch, Watch};
pub use passes::{Batch, Input, PassBench, PassCase};
pub use payoff::PayoffBench;
pub use profiler::{
    Allocation, Observation, Profiler, ProgramAllocation, Reading, Stack, builtin_profilers,
};
pub use run::RunBench;
pub use subject::{Source, Variant};
