//! tare is an optimizing JIT compiler that weighs its own work.
//!
//! ```
//! use tare::{Compiler, Level, Source};
//!
//! let source = Source::from_bytes("add.tare", "fn add(a: i32, b: i32) -> i32 { a + b }")?;
//! let mut program = Compiler::default().level(Level::O1).compile(&source)?;
//! assert_eq!(program.call("add", &[2.into(), 3.into()])?, [5.into()]);
//! # Ok::<(), tare::Error>(())
//! ```
//!
//! - To run programs, give a [`Source`] to a [`Compiler`], which can also [link](Compiler::link)
//!   host functions and [capture output](Compiler::capture_output).
//! - To learn what a pass costs, call [`Compiler::weigh`].
//! - Write a [`Pass`] over the [`ir`], with the analyses in [`pass`], or a [`Profiler`], and hand a [`Registry`] with it to
//!   [`main`]: it then has the whole command line, benchmarks included.
//!
//! # Stability
//!
//! The embedding API is stable: [`Compiler`], [`Source`], [`Program`], [`Value`], [`Error`] and the
//! types that they take and return. So is everything that `docs/writing-a-pass.md`, the examples and
//! the crate written by `tare new-pass` use, including [`Pass`], [`Profiler`] and [`Registry`].
//!
//! The rest of [`ir`] and [`pass`], and the other methods of [`Context`] and [`Remarks`], follow the
//! compiler, as LLVM's C++ API does. They change when the IR changes, and `CHANGELOG.md` then gives
//! the upgrade step. The `tare-*` crates are internal, so do not depend on them.

mod cli;
mod compiler;
mod cost;
mod error;
mod host;
mod program;
mod registry;
mod source;

pub use cli::main;
pub use compiler::Compiler;
pub use cost::PassCost;
pub use error::{Error, ErrorKind};
pub use program::Program;
pub use registry::Registry;
/// A [`Profiler`]'s details are this crate's `Value`s.
pub use serde_json;
pub use source::Source;
pub use tare_bench::{CountingAllocator, Observation, Profiler, Reading};
pub use tare_jit::Tier;
pub use tare_passes::{Context, InlinePolicy, Level, Pass, Remarks};
#[doc(inline)]
pub use tare_passes::{ir, pass};
pub use tare_runtime::Value;
