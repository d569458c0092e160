//! Making code (`codegen`) and running it (`engine`), both as one [`Config`] says.

mod codegen;
mod config;
#[allow(unsafe_code)]
mod engine;

pub use codegen::*;
pub use config::{Backend, BackendOpt, Config, Mode, Regalloc, Tier, TierUp};
pub use engine::{
    CountedCode, CountedInstruction, Counts, Engine, EngineError, Held, InstanceId, Moment, Seen,
    Session, Watcher,
};
