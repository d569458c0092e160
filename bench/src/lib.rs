//! The benchmarks of the tare compiler.
//!
//! Each benchmark (`passes`, `calls`, `run`, `payoff`, `warmup`) builds a [`Suite`] of cases. A [`Harness`]
//! measures the cases under its [`Profiler`]s, with the numbers of forks and iterations that its
//! [`Plan`] gives. [`conclude`] then adds the derived metrics and the verdicts to the report, and
//! [`compare`] computes the ratios between two reports.

mod allocator;
mod calls;
mod compare;
mod error;
mod harness;
mod passes;
mod payoff;
mod profiler;
mod program;
mod run;
mod selection;
mod statistics;
mod subject;
mod sums;
pub mod tune;
mod variant;
mod varied;
mod warmup;

pub use allocator::{CountingAllocator, keep_freed_memory, settle_heap};
pub use calls::CallBench;
pub use compare::{Limit, Pairing, compare, compare_profiles, trend};
pub use error::Error;
pub use harness::{FORK_FLAG, ForkCommand, Harness, INSTRUCTIONS, Plan, Progress, Suite};
pub use passes::{Batch, Input, PassBench, PassCase, by_pass};
pub use payoff::PayoffBench;
pub use profiler::{
    Allocation, Observation, Profiler, ProgramAllocation, Reading, Stack, builtin_profilers,
    write_profiles,
};
pub use program::{Fixture, Launch, RunBench, Stdin};
pub use selection::Selection;
pub use subject::Subject;
pub use variant::Variant;
pub use varied::compare_variants;

use tare_report::{Kind, Report};

/// Adds the metrics and verdicts that follow from the measured ones.
pub fn conclude(mut report: Report) -> Report {
    report.results.iter_mut().for_each(program::pool_samples);
    match report.kind {
        Kind::Passes => passes::conclude(&mut report),
        Kind::Calls => calls::add_overhead(&mut report.results),
        Kind::Payoff => payoff::conclude(&mut report),
        Kind::Warmup => warmup::conclude(&mut report),
        _ => {}
    }
    report
}
