//! The pipeline table: each pass's places, its level, and the kind of input on which it pays.

use crate::analysis::producer::has_inlined;
use crate::transforms::*;
use crate::{InlinePolicy, Level, Options, Registry, Slot};
use tare_ir::Module;

impl Default for Registry {
    fn default() -> Registry {
        Registry { slots: table(), has_own_passes: false, misplaced: None }
    }
}

/// The default pipelines. A slot runs at its level and above. The first `inline` also decides how
/// callees are prepared: they get the slots before it.
fn table() -> Vec<Slot> {
    let start = [
        Slot::new(simplify_cfg::SimplifyCfg, Level::O1),
        Slot::new(canonicalize::Canonicalize, Level::O1),
        Slot::new(types::Types, Level::O2).only_on(has_casts),
        Slot::new(conditions::Conditions, Level::O2).only_on(has_casts),
        Slot::new(speculate::Speculate, Level::O2).only_on(has_profile),
        Slot::new(devirtualize::Devirtualize, Level::O2).only_on(has_indirect_calls),
        Slot::new(inline::UnrollRecursion, Level::O2).only_on(has_tree_recursion),
        Slot::new(inline::Inline::FIRST, Level::O2),
        Slot::new(types::Types, Level::O2).only_on(has_casts),
        Slot::new(simplify_cfg::SimplifyCfg, Level::O2),
        Slot::new(canonicalize::Canonicalize, Level::O2).only_on(needs_optimizing),
        Slot::new(conditions::Conditions, Level::O2).only_on(has_casts),
        Slot::new(tail_duplicate::TailDuplicate, Level::O2).only_on(has_objects),
        Slot::new(escape::Escape, Level::O2).only_on(has_objects),
        Slot::new(simplify_cfg::SimplifyCfg, Level::O2).only_on(|module, options| {
            is_high_level(module, options) || has_casts(module, options)
        }),
    ];
    let end = [
        Slot::new(gvn::Gvn, Level::O1),
        Slot::new(load_elim::LoadElim, Level::O2).only_on(needs_optimizing),
        Slot::new(devirtualize::Devirtualize, Level::O2).only_on(has_methods),
        Slot::new(canonicalize::Canonicalize, Level::O2).only_on(is_high_level),
        Slot::new(gvn::Gvn, Level::O2).only_on(is_high_level),
        Slot::new(sccp::Sccp, Level::O2).on_request(),
        Slot::new(conditions::Conditions, Level::O2).only_on(needs_optimizing),
        Slot::new(range_checks::RangeChecks, Level::O2).only_on(has_objects),
        Slot::new(unroll::Unroll, Level::O2).on_request(),
        Slot::new(licm::Licm, Level::O2).only_on(is_high_level),
        Slot::new(simplify_cfg::SimplifyCfg, Level::O2).only_on(is_high_level),
        Slot::new(canonicalize::Canonicalize, Level::O2).only_on(is_high_level),
        Slot::new(gvn::Gvn, Level::O2).only_on(is_high_level),
        Slot::new(version_loops::VersionLoops, Level::O2).on_request(),
        // Pays without versioned loops too: rotating a loop repeats the checks of its test.
        Slot::new(range_checks::RangeChecks, Level::O2).only_on(has_objects),
        Slot::new(promote::Promote, Level::O2).only_on(needs_optimizing),
        Slot::new(dead_store::DeadStore, Level::O2).on_request(),
        Slot::new(dce::Dce, Level::O1),
        Slot::new(layout::Layout, Level::O2).only_on(needs_optimizing),
        Slot::new(schedule::Schedule, Level::O0),
        Slot::unused(noop::Noop),
    ];
    start.into_iter().chain(round()).chain(round()).chain(end).collect()
}

/// Inlines the calls that the last round revealed, and takes apart what then no longer escapes.
fn round() -> impl Iterator<Item = Slot> {
    [
        Slot::new(types::Types, Level::O2),
        Slot::new(devirtualize::Devirtualize, Level::O2),
        Slot::new(inline::Inline::AGAIN, Level::O2),
        Slot::new(types::Types, Level::O2),
        Slot::new(simplify_cfg::SimplifyCfg, Level::O2),
        Slot::new(escape::Escape, Level::O2),
    ]
    .into_iter()
    .map(|slot| slot.only_on(inlines_in_rounds).follow_up())
}

fn inlines_in_rounds(module: &Module, options: &Options) -> bool {
    module.types.is_managed
        && module.has_objects()
        && options.disabled.iter().all(|pass| pass != "inline")
}

/// WebAssembly's objects, whose every use is checked and whose methods are fields; or its
/// exceptions, where inlining may bring a throw to its handler.
fn has_casts(module: &Module, options: &Options) -> bool {
    module.types.is_managed && (module.has_objects() || inlines_much(module, options))
}

/// A compiler that has inlined has optimized too. Only a profile or more inlining then leaves
/// something to find.
fn needs_optimizing(module: &Module, options: &Options) -> bool {
    has_profile(module, options) || inlines_much(module, options)
}

fn inlines_much(module: &Module, options: &Options) -> bool {
    options.inline == InlinePolicy::Always || has_inlined(module, options.limits.inlined).is_none()
}

fn has_tree_recursion(module: &Module, options: &Options) -> bool {
    needs_optimizing(module, options)
        && module.functions.keys().any(|id| inline::may_unroll(module, id))
}

fn has_profile(_: &Module, options: &Options) -> bool {
    options.profile.is_some() || options.has_feedback
}

fn has_objects(module: &Module, _: &Options) -> bool {
    module.has_objects()
}

/// Another compiler has cleaned up and hoisted what it could see, which objects' operations hide.
fn is_high_level(module: &Module, _: &Options) -> bool {
    module.has_objects() || !module.has_producer()
}

fn has_methods(module: &Module, _: &Options) -> bool {
    !module.methods.is_empty()
}

fn has_indirect_calls(module: &Module, options: &Options) -> bool {
    has_methods(module, options)
        || has_casts(module, options)
        || !module.tables.is_empty() && needs_optimizing(module, options)
}
