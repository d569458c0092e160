//! The benchmark harness of the tare compiler.
