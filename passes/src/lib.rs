//! The passes of the tare compiler, the pipeline table, and the driver that runs it.
#![forbid(unsafe_code)]

pub mod branches;
mod context;
pub mod control;
mod driver;
mod options;
mod pass;
mod pipeline;
mod probes;
mod registry;
mod remarks;

mod alias;
mod canonicalize;
mod conditions;
mod dce;
mod dead_store;
mod devirtualize;
mod escape;
mod facts;
mod gvn;
pub mod inline;
mod layout;
mod licm;
mod load_elim;
mod loop_nest;
mod noop;
mod range_checks;
mod sccp;
mod schedule;
mod simplify_cfg;
mod speculate;
mod unroll;

pub use context::Context;
pub use driver::{Observer, PassError, PassTimes};
pub use options::{Level, Options, OptionsError};
pub use pass::Pass;
pub use pipeline::{Pipeline, Step};
pub use registry::Registry;
pub use remarks::{Note, Remark, Remarks};
