//! The front ends of the tare compiler: source to [`Module`](tare_ir::Module).
#![forbid(unsafe_code)]

mod digest;
mod error;
pub mod lang;
mod load;
pub mod wasm;

pub use error::LoadError;
pub use load::{Loaded, MAX_BYTES, load, load_file, load_on_this_thread, read_bounded};
