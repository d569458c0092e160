//! Sample programs and generated graphs for the tare compiler.

pub mod shapes;
