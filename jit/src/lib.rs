//! The back end, the reference interpreter, and the engine that loads and runs modules.

mod backend;
mod baseline;
mod callees;
mod capture;
mod compilation;
mod compiler;
mod disassemble;
#[allow(unsafe_code)]
mod engine;
#[allow(unsafe_code)]
mod interp;
mod lower;
mod precompiled;
mod queue;
mod settings;

pub use backend::{Backend, BackendOpt, Code, Lowered};
pub use capture::{Capture, Stage};
pub use compilation::{Cause, Compilation, CompileError, CompiledFunction, Form};
pub use compiler::Compiler;
pub use disassemble::{Flow, Instruction};
pub use engine::{Engine, EngineError, InstanceId};
pub use precompiled::Precompiled;
pub use settings::{Goal, Mode, Settings, Tier};
