//! What code compiled by tare touches while it runs.

#[allow(unsafe_code)]
pub mod code;
#[allow(unsafe_code)]
pub mod heap;
#[allow(unsafe_code)]
pub mod instance;
#[allow(unsafe_code)]
pub mod profile;
#[allow(unsafe_code)]
pub mod sys;
pub mod wasi;

mod config;
mod stop;
mod store;
mod value;

pub use config::RunConfig;
pub use stop::{Frame, Stop, Trap, exit_code};
pub use store::{HostFunction, LinkError, Store};
pub use value::Value;
