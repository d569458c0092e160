//! The passes of the tare compiler. `table` orders the `transforms`, which stand on `analysis` and
//! are run by the `framework`. `instrument` adds probes to a new graph, and feeds profiles back.
#![forbid(unsafe_code)]

// The passes name what they use as a pass outside would.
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
pub use file_test::{Failure, FileTest};
pub use framework::*;
pub use instrument::lines::Coverage;
pub use instrument::{Instrumentation, branches};
pub use public::{ir, pass};
