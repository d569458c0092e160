//! What a running program records about itself: counters, objects and stack samples.

mod activity;
mod census;
mod counters;
mod feedback;
mod objects;
mod perf;
mod published;
mod stacks;

pub(crate) use activity::Activity;
pub use census::Census;
pub(crate) use counters::CounterLayout;
pub use counters::FunctionCounts;
pub use feedback::FeedbackCounters;
pub(crate) use objects::Tracker;
pub use objects::{Accesses, Block, ObjectCounts, ObjectTally, Record, Shadow, SiteTally, Sites};
pub(crate) use perf::Perf;
pub use published::{AttachError, Published, attach};
pub use stacks::Samples;
pub(crate) use stacks::{Label, StackTree};
