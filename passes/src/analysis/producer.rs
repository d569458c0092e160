//! Estimates whether the compiler that produced a module has already inlined.
//!
//! An inliner leaves few calls to small functions. It declined the remaining calls with more
//! information than tare has, and inlining them costs compile time for no measurable gain.

use tare_ir::Module;
use tare_ir::module::{Function, FunctionKind, InputKind};

/// Fewer calls than this say little, and cost little to inline.
const ENOUGH_CALLS: u64 = 100;

/// The percentage from [`small_calls`], if it is less than `below`, which suggests that the
/// producer has inlined.
pub(crate) fn has_inlined(module: &Module, below: u32) -> Option<u32> {
    small_calls(module).filter(|&percent| percent < below)
}

/// The percentage of calls that go to small functions. `None` unless the module uses only linear
/// memory and has enough calls to judge by. O(functions).
pub(crate) fn small_calls(module: &Module) -> Option<u32> {
    if module.small_calls.is_some() {
        return module.small_calls;
    }
    // No other compiler can take objects apart as we do.
    if module.kind != InputKind::Linear {
        return None;
    }
    let defined =
        module.functions.values().filter(|function| function.kind == FunctionKind::Defined);
    let callers = |function: &Function| u64::from(function.callers);
    let calls: u64 = defined.clone().map(callers).sum();
    let small: u64 = defined.filter(|function| function.size <= SMALL).map(callers).sum();
    (calls >= ENOUGH_CALLS).then(|| (100 * small / calls) as u32)
}

/// The size up to which any optimizing compiler inlines what it can see.
const SMALL: u32 = 30;
