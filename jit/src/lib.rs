//! The back end, interpreter and engine of the tare compiler.
