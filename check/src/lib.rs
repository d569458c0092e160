//! Test scripts, differential runs and bisecting for the tare compiler.
