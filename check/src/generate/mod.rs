//! Random inputs, each a pure function of its seed. All of them end, and have one right behaviour.

mod calls;
mod detours;
mod managed;
mod numbers;
mod program;
mod wasm;

pub use calls::calls;
pub use managed::managed;
pub use program::program;
pub use wasm::wasm;
