//! Sample programs and generated graphs for the tare compiler.

mod samples;
pub mod shapes;

pub use samples::{Sample, sample, samples};
