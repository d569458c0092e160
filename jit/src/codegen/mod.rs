//! From a module to machine code that is not installed yet. `compiler` takes one function through
//! the stages, and `batch` many at a time.

pub(crate) mod backend;
pub(crate) mod baseline;
mod batch;
mod callees;
pub(crate) mod code;
mod comments;
mod compilation;
pub(crate) mod compiler;
pub(crate) mod cranelift;
mod disassemble;
mod error;
pub(crate) mod feedback;
mod history;
mod low;
mod lower;
mod lowered;
mod machine;
mod precompiled;
mod purpose;
mod queue;
mod replay;
mod x86;

pub use code::Code;
pub(crate) use comments::{CodePointers, comments};
pub use compilation::{Cause, Compilation, CompiledFunction, Form, MachineStage, Stall};
pub use compiler::{Goal, Listings, ModuleCompiler};
pub use cranelift::Phase;
pub(crate) use disassemble::formatter;
pub use disassemble::{Flow, Instruction};
pub use error::CompileError;
pub use history::{History, Stage};
pub use lowered::Lowered;
pub use precompiled::Precompiled;
pub use purpose::Purpose;
pub(crate) use purpose::purposes;
pub use replay::{CompileTask, Recording};
