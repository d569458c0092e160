//! What is known about installed machine code, and the one walker of its frames.

mod frames;
mod map;

pub(crate) use frames::MachineFrames;
pub use frames::{Caller, Walker};
pub use map::{CodeInfo, CodeMap, Located, StackMap, locate};
