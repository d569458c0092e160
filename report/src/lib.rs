//! The result types and formats of the tare compiler.
