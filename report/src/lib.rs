//! The result types and formats of the tare compiler.

mod output;
mod text;

pub use output::write_whole;
pub use text::printable;
