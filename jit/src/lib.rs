//! The back end, the reference interpreter, and the engine that loads and runs modules.

mod backend;
mod compiler;
mod disassemble;
#[allow(unsafe_code)]
mod engine;
#[allow(unsafe_code)]
mod interp;
mod lower;
mod queue;

pub use backend::{Backend, BackendOpt, Code, Lowered};
pub use compiler::{Compilation, CompileError, CompiledFunction, Compiler, Goal, Mode, Settings};
pub use disassemble::{Flow, Instruction};
pub use engine::{Engine, EngineError, InstanceId};
