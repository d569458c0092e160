//! The pass framework: the `Pass` trait, the `Context` that a pass reads, and the `Driver` that runs it.
//!
//! A `Registry` holds the known passes. `Options` select a `Pipeline` of steps from it, and a `Driver`
//! runs that pipeline on the functions of one module.

mod callees;
mod codegen_opt;
mod context;
mod control;
mod decision;
mod driver;
mod dump;
mod inline_options;
mod inline_tree;
mod machine_pass;
mod observer;
mod options;
mod pass;
mod pass_option;
mod pipeline;

mod registry;
mod remarks;

pub(crate) use callees::Prepared;
pub use codegen_opt::{CodegenOpt, CodegenOpts};
pub use context::Context;
pub use control::Control;
pub use decision::{Decision, Reason};
pub use driver::{Driver, PassError, catch_panic};
pub use dump::dump;
pub use inline_options::{InlineLimits, InlinePolicy};
pub use inline_tree::inline_tree;
pub use machine_pass::MachinePass;
pub use observer::{Observer, PassTimes};
pub use options::{Level, Options};
pub use pass::{Pass, Place};
pub use pass_option::PassOption;
pub(crate) use pass_option::Settings;
pub use pipeline::{Pipeline, Step};
pub use registry::Registry;
pub(crate) use registry::Slot;
pub use remarks::{Note, Remark, Remarks};
