//! Machine code as text and as control flow. Each processor's own part is with its other code.

mod pointers;
mod purpose;

pub(crate) use pointers::CodePointers;
pub use purpose::Purpose;

use super::code::Relocation;
use crate::Code;
use std::fmt::Write;
use tare_ir::Module;

/// One machine instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// Its distance from the function's start.
    pub offset: u32,
    /// In the processor's usual syntax, which for x86-64 is Intel's, with a callee's name or a constant's value.
    pub text: String,
    /// What runs after it.
    pub flow: Flow,
}

/// Where an instruction leads. Targets are offsets in the same function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To a function, then the next instruction.
    Call,
    /// To the target or the next instruction.
    Branch(u32),
    /// To one of the targets: there are several for a jump table, and none on leaving the function.
    Jump(Vec<u32>),
}

/// One of the instructions of installed code that ran.
pub(crate) struct Executed {
    pub text: String,
    pub purpose: Purpose,
    /// For a direct call, its target's distance from the start of the code.
    pub callee: Option<isize>,
}

/// What can read one processor's code.
pub(crate) trait Disassembler {
    /// See [`Code::instructions`].
    fn instructions(&self, code: &Code, module: &Module) -> Vec<Instruction>;

    /// The instructions at these offsets in installed code, which are in order.
    fn executed(
        &self,
        code: &[u8],
        offsets: &[usize],
        module: &Module,
        pointers: CodePointers,
    ) -> Vec<Executed>;
}

impl Code {
    /// The instructions, without the constants and jump tables among them.
    pub fn instructions(&self, module: &Module) -> Vec<Instruction> {
        self.architecture.disassembler().instructions(self, module)
    }

    pub(super) fn relocations_from(&self, offset: u32) -> &[Relocation] {
        &self.relocations[self.relocations.partition_point(|known| known.offset < offset)..]
    }

    pub(super) fn table_end(&self, start: u32) -> u32 {
        self.run_ends
            .get(self.run_ends.partition_point(|&end| end <= start))
            .map_or(start, |&end| end)
    }

    /// The targets of the table at `start`, whose entries are distances from there.
    pub(super) fn jump_table(&self, start: u32) -> Vec<u32> {
        let (entries, _) = self.bytes[start as usize..self.table_end(start) as usize].as_chunks();
        entries.iter().map(|&entry| start.wrapping_add(u32::from_le_bytes(entry))).collect()
    }

    /// A listing, with each instruction's source where that changes.
    pub fn assembly(&self, module: &Module) -> String {
        let name = self.info.function.map_or("", |function| &module.functions[function].name);
        let (mut out, mut last) =
            (format!("{}:  ; {} bytes\n", name.escape_debug(), self.bytes.len()), Vec::new());
        for Instruction { offset, mut text, .. } in self.instructions(module) {
            let sites: Vec<_> = self.info.sites(offset).collect();
            if sites != last && sites.first().is_some_and(|site| site.offset() != 0) {
                let places: Vec<_> = sites.iter().map(|&site| module.describe(site)).collect();
                text = format!("{text:47} ; {}", places.join(" < ").escape_debug());
            }
            writeln!(out, "{offset:6x}  {text}").expect("a string takes any text");
            last = sites;
        }
        out
    }
}
