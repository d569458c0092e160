//! The passes. Each file starts with why its pass is sound, and what it costs.

pub mod canonicalize;
pub mod conditions;
pub mod dce;
pub mod dead_store;
pub mod devirtualize;
pub mod escape;
pub mod gvn;
pub mod inline;
pub mod layout;
pub mod licm;
pub mod load_elim;
pub mod noop;
pub mod promote;
pub mod range_checks;
pub mod sccp;
pub mod schedule;
pub mod simplify_cfg;
pub mod speculate;
pub mod tail_duplicate;
pub mod thread_switches;
pub mod types;
pub mod unroll;
pub mod version_loops;
