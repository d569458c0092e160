//! What is known about installed machine code, and the one walker of its frames.

mod frames;
mod map;

pub use frames::{Caller, Walker};
pub(crate) use frames::{MachineFrames, backtrace_of};
pub use map::{CodeInfo, CodeMap, Handler, Located, StackMap, locate};
