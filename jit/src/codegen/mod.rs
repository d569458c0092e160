//! From a module to machine code that is not installed yet. `compiler` takes one function through
//! the stages, and `batch` many at a time.

#[cfg(any(target_arch = "aarch64", feature = "aarch64"))]
mod aarch64;
mod architecture;
pub(crate) mod backend;
pub(crate) mod baseline;
mod batch;
mod callees;
pub(crate) mod code;
mod compilation;
pub(crate) mod compiler;
pub(crate) mod cranelift;
mod error;
pub(crate) mod feedback;
mod history;
mod listing;
mod low;
mod lower;
mod lowered;
mod machine;
mod precompiled;
mod queue;
mod replay;
mod x86;

pub use architecture::Architecture;
pub use code::Code;
pub use compilation::{Cause, Compilation, CompiledFunction, Form, MachineStage, Stall};
pub use compiler::{Goal, Listings, ModuleCompiler};
pub use cranelift::Phase;
pub use error::CompileError;
pub use history::{History, Stage};
pub(crate) use listing::CodePointers;
pub use listing::{Flow, Instruction, Purpose};
pub use lowered::Lowered;
pub use precompiled::Precompiled;
pub use replay::{CompileTask, Recording};
