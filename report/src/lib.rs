//! The result types and formats of the tare compiler.

mod benchmark;
mod output;
mod text;

pub use benchmark::{Format, Kind, Metric, Params, ReadError, Report, Row};
pub use output::write_whole;
pub use text::printable;
