//! Memory, signals, processes and the C library.

mod allowance;
mod callgrind;
mod child;
mod code_space;
pub(super) mod crash;
mod diversion;
mod exit;
mod interrupt;
mod libraries;
mod mapping;
mod sampler;
mod segment;
pub(super) mod signals;
mod snapshot;
mod stdio;
mod stopwatch;
mod termination;
mod toolchain;
mod unwind;

pub use allowance::expect_engines;
pub(crate) use allowance::{Allowance, Size};
pub use callgrind::{Callgrind, Cost};
pub use child::{Child, Scratch, end_children, without_interruption};
pub use code_space::CodeSpace;
pub use diversion::Diversion;
pub use interrupt::{Interrupter, Timeout, Watchdog};
pub(crate) use libraries::Libraries;
pub(crate) use mapping::Mapping;
pub use sampler::{Sampler, Scope};
pub(crate) use segment::claim_segment;
pub use signals::own_the_process;
pub use stdio::{EmptyInput, reopen_c_input};
pub(crate) use stdio::{flush_c_output, write_c_output};
pub use stopwatch::{Stopwatch, thread_time};
pub use termination::Termination;
pub use toolchain::{RUSTC_VERSION, libc_version};
