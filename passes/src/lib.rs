//! The optimization passes of the tare compiler.
