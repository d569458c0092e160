//! Machine code that was made earlier, so that a fresh instance need not be compiled again.

use crate::CompiledFunction;
use std::sync::Arc;
use tare_ir::{FuncId, Module};
use tare_runtime::instance::Placement;

/// Functions of one module, compiled for one placement. Any other instance ignores them.
pub struct Precompiled {
    module: Arc<Module>,
    placement: Placement,
    functions: Vec<CompiledFunction>,
}

impl Precompiled {
    pub(super) fn new(
        module: Arc<Module>,
        placement: Placement,
        mut functions: Vec<CompiledFunction>,
    ) -> Precompiled {
        functions.sort_unstable_by_key(|done| done.function);
        Precompiled { module, placement, functions }
    }

    /// The size of all the machine code.
    pub fn code_bytes(&self) -> usize {
        self.functions.iter().map(|done| done.code_bytes).sum()
    }

    /// Whether both have the same functions, with the same bytes and the same calls.
    pub fn has_same_code_as(&self, other: &Precompiled) -> bool {
        let [ours, theirs] =
            [self, other].map(|all| all.functions.iter().map(|done| (done.function, &done.code)));
        ours.eq(theirs)
    }

    pub(crate) fn fits(&self, module: &Arc<Module>, placement: &Placement) -> bool {
        Arc::ptr_eq(&self.module, module) && self.placement == *placement
    }

    pub(crate) fn get(&self, function: FuncId) -> Option<&CompiledFunction> {
        let place = self.functions.binary_search_by_key(&function, |done| done.function).ok()?;
        Some(&self.functions[place])
    }
}
