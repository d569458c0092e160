//! What lowering hands to Cranelift.

use super::CodePointers;
use cranelift_codegen::ir;
use cranelift_entity::SecondaryMap;
use tare_ir::{FuncId, Pos, Position};
use tare_passes::CodegenOpts;

/// A function in Cranelift's IR. `Display` gives its text.
#[derive(Clone)]
pub struct Lowered {
    pub(crate) clif: ir::Function,
    pub(crate) function: Option<FuncId>,
    pub(crate) positions: Vec<Position>,
    pub(crate) c_calls: Vec<(Pos, FuncId)>,
    pub(crate) pointers: Option<CodePointers>,
    pub(crate) rework: Option<Rework>,
}

/// What it takes to [rework](super::machine) the code.
#[derive(Clone)]
pub(crate) struct Rework {
    pub opts: CodegenOpts,
    pub frequencies: SecondaryMap<ir::Block, f32>,
    /// An empty slot, behind all of lowering's own.
    pub last_slot: ir::StackSlot,
    pub segment: Option<usize>,
    /// If so, Cranelift's optimizer may move a comparison past a collection, which rules reworking out.
    pub compares_references: bool,
}

impl std::fmt::Display for Lowered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.clif.display().fmt(f)
    }
}
