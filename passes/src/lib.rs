//! The passes of the tare compiler, the pipeline table, and the driver that runs it.
#![forbid(unsafe_code)]

mod context;
pub mod control;
mod driver;
mod options;
mod pass;
mod pipeline;
mod registry;
mod remarks;

mod alias;
mod canonicalize;
mod dce;
mod dead_store;
mod devirtualize;
mod gvn;
pub mod inline;
mod load_elim;
mod noop;
mod schedule;
mod simplify_cfg;

pub use context::Context;
pub use driver::{Observer, PassError, PassTimes};
pub use options::{Level, Options, OptionsError};
pub use pass::Pass;
pub use pipeline::{Pipeline, Step};
pub use registry::Registry;
pub use remarks::{Note, Remark, Remarks};
