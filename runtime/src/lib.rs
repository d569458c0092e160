//! What code compiled by tare touches while it runs.

pub mod wasi;
