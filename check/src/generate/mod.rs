//! Random inputs, each a pure function of its seed. All of them end, and have one right behaviour.

mod detours;
mod managed;
mod program;
mod wasm;

pub use managed::managed;
pub use program::program;
pub use wasm::wasm;
