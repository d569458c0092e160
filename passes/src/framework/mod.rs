//! What a pass is, what it may read, and what runs it. Nothing here knows any one pass.

mod codegen_opt;
mod context;
mod control;
mod decision;
mod driver;
mod inline_options;
mod inline_tree;
mod options;
mod pass;
mod pass_option;
mod pipeline;
mod recorded;
mod registry;
mod remarks;

pub use codegen_opt::{CodegenOpt, CodegenOpts};
pub use context::Context;
pub use control::Control;
pub use decision::{Decision, Reason};
pub use driver::{Observer, PassError, PassTimes, catch_panic};
pub use inline_options::{InlineLimits, InlinePolicy};
pub use inline_tree::inline_tree;
pub use options::{Level, Options};
pub use pass::{Pass, Place};
pub use pass_option::PassOption;
pub(crate) use pass_option::Settings;
pub use pipeline::{Pipeline, Step};
pub use registry::Registry;
pub(crate) use registry::Slot;
pub use remarks::{Note, Remark, Remarks};
