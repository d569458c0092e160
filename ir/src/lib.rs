//! The graph IR of the tare compiler.
