//! The front ends of the tare compiler.
