//! What is put into a graph before the first pass: probes, and a profile's weights.

pub mod branches;
pub mod osr;
pub mod probes;
