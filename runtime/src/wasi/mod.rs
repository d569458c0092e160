//! WASI preview 1: arguments, clocks, streams and files for a WebAssembly program.
//!
//! An engine makes one [`Wasi`] from a [`Config`], resolves imports with [`find`], and passes the
//! guest's memory to [`Function::call`]. Two invariants hold for every call: guest memory is
//! touched only through `memory`, which checks bounds, and guest paths are resolved only by
//! cap-std, which keeps them beneath the directory that they start from.

mod call;
mod clocks;
mod config;
mod descriptors;
mod errno;
mod files;
mod functions;
mod interrupt;
mod listing;
mod memory;
mod metadata;
mod open;
mod paths;
mod poll;
mod process;
mod rights;
mod sockets;
mod state;
mod streams;
#[cfg(test)]
mod tests;
mod transfer;
mod unstable;
mod virtual_clock;

pub use config::Config;
pub use errno::Stop;
pub use functions::{Function, find};
pub use state::{SetupError, Wasi};
pub use streams::{Capture, Input, Output};
