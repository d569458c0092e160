//! The front ends of the tare compiler: source to [`Module`](tare_ir::Module).
#![forbid(unsafe_code)]

pub mod lang;
mod load;
pub mod wasm;

pub use load::{LoadError, MAX_BYTES, load, load_on_this_thread};
