//! What every compiler gives: bytes, and what is left to do when they are installed.

use super::{Architecture, CodePointers};
use cranelift_codegen::{binemit::Reloc, ir};
use std::hash::BuildHasher;
use tare_ir::FuncId;
use tare_runtime::code::CodeInfo;

/// Machine code that is not installed yet. Equal code has equal bytes and calls the same functions.
#[derive(Clone, Debug)]
pub struct Code {
    pub(crate) architecture: Architecture,
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
    pub(crate) info: CodeInfo,
    /// Where each run of instructions with one position ends. A jump table ends at one.
    pub(crate) run_ends: Vec<u32>,
    /// Lets a listing name what the code calls through pointers.
    pub(crate) pointers: Option<CodePointers>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub kind: Reloc,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum Target {
    Function(FuncId),
    /// Stands in for an instruction that an old processor lacks.
    Library(ir::LibCall),
    /// An offset in the same code.
    Own(u32),
}

impl Code {
    /// The instructions and constants, with calls unresolved.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The function of each direct call.
    pub(crate) fn callees(&self) -> impl Iterator<Item = FuncId> {
        self.relocations.iter().filter_map(|relocation| match relocation.target {
            Target::Function(callee) => Some(callee),
            _ => None,
        })
    }

    /// A hash that is equal for equal code.
    pub(crate) fn hash(&self) -> u64 {
        let calls =
            Vec::from_iter(self.relocations.iter().map(|it| (it.offset, it.target, it.addend)));
        rustc_hash::FxBuildHasher.hash_one((&self.bytes, calls))
    }

    /// Its traps, positions and stack maps.
    pub fn info(&self) -> &CodeInfo {
        &self.info
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Code) -> bool {
        self.bytes == other.bytes && self.relocations == other.relocations
    }
}
