//! The optimization passes of the tare compiler.
//!
//! `transforms` holds the passes, `analysis` what they share, and `table` their default order.
//! `framework` defines what a pass is and runs pipelines of them. `instrument` adds probes to a newly
//! built graph, and feeds profiles back into it.
#![forbid(unsafe_code)]

// This lets the passes import from `tare::ir` and `tare::pass`, as a pass in another crate does.
extern crate self as tare;

mod analysis;
mod error;
mod file_test;
mod framework;
mod instrument;
mod public;
mod table;
mod transforms;

pub use error::OptionsError;
pub use file_test::{BackEnd, Failure, FileTest, setting, settings};
pub use framework::*;
pub use instrument::lines::Coverage;
pub use instrument::{Instrumentation, branches};
pub use public::{ir, pass};
