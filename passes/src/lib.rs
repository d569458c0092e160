//! The passes of the tare compiler. `table` orders the `transforms`, which stand on `analysis` and
//! are run by the `framework`. `instrument` adds probes to a new graph, and feeds profiles back.
#![forbid(unsafe_code)]

mod analysis;
mod error;
mod framework;
mod instrument;
mod table;
mod transforms;

pub use error::OptionsError;
pub use framework::*;
pub use instrument::branches;
