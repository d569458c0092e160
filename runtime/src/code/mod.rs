//! Metadata about installed machine code, and the stack walker that uses it. Traps, exceptions,
//! garbage collection, backtraces and the sampling profiler all go through these two.

mod frames;
mod map;

pub use frames::{Caller, Walker};
pub(crate) use frames::{MachineFrames, backtrace_of};
pub use map::{CodeInfo, CodeMap, Handler, Located, StackMap, locate};
