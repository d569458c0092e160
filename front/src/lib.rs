//! The front ends of the tare compiler.

pub mod lang;
