//! The default pipelines, as one table.
//!
//! A module gets one of six pipelines, by its [`InputKind`]. Each row of the table is one place of a
//! pass, with the lowest `-O` level and the pipelines that have it. A row may also name what the pass
//! needs to have anything to do, and is then left out for a module without that.

use crate::analysis::producer::has_inlined;
use crate::transforms::thread_switches::ThreadSwitches;
use crate::transforms::*;
use crate::{InlinePolicy, Level, Options, Registry, Slot};
use DefaultPipeline::*;
use Level::*;
use tare_ir::Module;
use tare_ir::module::InputKind;

/// The six pipelines.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DefaultPipeline {
    /// For `.tare` and hand-written WebAssembly, which nothing has optimized.
    Source,
    /// For WebAssembly with objects. Its producer cannot see through the operations on them, so it
    /// gets the passes of `Source`, and two more rounds of inlining.
    Gc,
    /// For linear memory, where the producer has left small functions to inline.
    Inlining,
    /// The same with exceptions, where inlining may bring a throw to its handler.
    Exceptions,
    /// For linear memory that the producer has optimized, with a profile that the producer lacked.
    Guided,
    /// The same without a profile. Little is left to find, so only the cheapest passes run.
    Minimal,
}

pub(crate) const ALL: &[DefaultPipeline] = &[Source, Gc, Inlining, Exceptions, Guided, Minimal];
const OPTIMIZING: &[DefaultPipeline] = &[Source, Gc, Inlining, Exceptions, Guided];
const LINEAR: &[DefaultPipeline] = &[Inlining, Exceptions, Guided, Minimal];
const HIGH_LEVEL: &[DefaultPipeline] = &[Source, Gc];
/// The pass runs here only if `--enable-pass` names it.
const ON_REQUEST: &[DefaultPipeline] = &[];

/// The first `inline` also decides how callees are prepared: they get the rows before it.
#[rustfmt::skip]
fn table() -> Vec<Slot> {
    let start = [
        Slot::new(simplify_cfg::SimplifyCfg,      O1, ALL),
        Slot::new(ThreadSwitches,                 O2, LINEAR).needs(Need::Switches),
        Slot::new(canonicalize::Canonicalize,     O1, ALL),
        Slot::new(types::Types,                   O2, &[Source, Gc, Exceptions]).needs(Need::References),
        Slot::new(conditions::Conditions,         O2, &[Gc, Exceptions]),
        Slot::new(speculate::Speculate,           O2, OPTIMIZING).needs(Need::Profile),
        Slot::new(devirtualize::Devirtualize,     O2, OPTIMIZING).needs(Need::IndirectCalls),
        Slot::new(inline::UnrollRecursion,        O2, OPTIMIZING).needs(Need::TreeRecursion),
        Slot::new(inline::Inline::FIRST,          O2, ALL),
        Slot::new(types::Types,                   O2, &[Source, Gc, Exceptions]).needs(Need::References),
        Slot::new(simplify_cfg::SimplifyCfg,      O2, ALL),
        Slot::new(canonicalize::Canonicalize,     O2, OPTIMIZING),
        Slot::new(conditions::Conditions,         O2, &[Gc, Exceptions]),
        Slot::new(tail_duplicate::TailDuplicate,  O2, HIGH_LEVEL).needs(Need::Objects),
        Slot::new(escape::Escape,                 O2, HIGH_LEVEL).needs(Need::Objects),
        Slot::new(simplify_cfg::SimplifyCfg,      O2, &[Source, Gc, Exceptions]),
    ];
    // A round inlines the calls that the last one revealed, and takes apart what no longer escapes.
    let round = || [
        Slot::new(types::Types,                   O2, &[Gc]),
        Slot::new(devirtualize::Devirtualize,     O2, &[Gc]),
        Slot::new(inline::Inline::AGAIN,          O2, &[Gc]),
        Slot::new(types::Types,                   O2, &[Gc]),
        Slot::new(simplify_cfg::SimplifyCfg,      O2, &[Gc]),
        Slot::new(escape::Escape,                 O2, &[Gc]),
    ].map(|slot| slot.needs(Need::Inliner).follow_up());
    let end = [
        Slot::new(gvn::Gvn,                       O1, ALL),
        Slot::new(load_elim::LoadElim,            O2, OPTIMIZING),
        Slot::new(devirtualize::Devirtualize,     O2, &[Source]).needs(Need::Methods),
        Slot::new(canonicalize::Canonicalize,     O2, HIGH_LEVEL),
        Slot::new(gvn::Gvn,                       O2, HIGH_LEVEL),
        Slot::new(sccp::Sccp,                     O2, ON_REQUEST),
        Slot::new(conditions::Conditions,         O2, OPTIMIZING),
        Slot::new(range_checks::RangeChecks,      O2, HIGH_LEVEL).needs(Need::Objects),
        Slot::new(unroll::Unroll,                 O2, ON_REQUEST),
        Slot::new(licm::Licm,                     O2, HIGH_LEVEL),
        Slot::new(simplify_cfg::SimplifyCfg,      O2, HIGH_LEVEL),
        Slot::new(canonicalize::Canonicalize,     O2, HIGH_LEVEL),
        Slot::new(gvn::Gvn,                       O2, HIGH_LEVEL),
        Slot::new(version_loops::VersionLoops,    O2, ON_REQUEST),
        // This pays without versioned loops too, since rotating a loop repeats the checks of its test.
        Slot::new(range_checks::RangeChecks,      O2, HIGH_LEVEL).needs(Need::Objects),
        Slot::new(promote::Promote,               O2, OPTIMIZING),
        Slot::new(dead_store::DeadStore,          O2, ON_REQUEST),
        Slot::new(dce::Dce,                       O1, ALL),
        Slot::new(layout::Layout,                 O2, OPTIMIZING),
        Slot::new(schedule::Schedule,             O0, ALL),
        Slot::unused(noop::Noop),
    ];
    start.into_iter().chain(round()).chain(round()).chain(end).collect()
}

impl Default for Registry {
    fn default() -> Registry {
        Registry { slots: table(), has_own_passes: false, misplaced: None }
    }
}

impl DefaultPipeline {
    pub fn of(module: &Module, options: &Options) -> DefaultPipeline {
        let inlines = || {
            options.inline == InlinePolicy::Always
                || has_inlined(module, options.limits.inlined).is_none()
        };
        match module.kind {
            InputKind::Tare | InputKind::Plain => Source,
            InputKind::Gc => Gc,
            InputKind::Linear if inlines() && module.has_exceptions => Exceptions,
            InputKind::Linear if inlines() => Inlining,
            InputKind::Linear if Need::Profile.is_met(module, options) => Guided,
            InputKind::Linear => Minimal,
        }
    }
}

/// Something without which a pass has nothing to do.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    Objects,
    /// Objects or exceptions.
    References,
    Switches,
    Methods,
    IndirectCalls,
    TreeRecursion,
    Profile,
    Inliner,
}

impl Need {
    pub fn is_met(self, module: &Module, options: &Options) -> bool {
        match self {
            Need::Objects => module.has_objects(),
            Need::References => module.has_objects() || module.has_exceptions,
            Need::Switches => module.has_switches,
            Need::Methods => !module.methods.is_empty(),
            Need::IndirectCalls => {
                module.kind == InputKind::Gc
                    || !module.methods.is_empty()
                    || !module.tables.is_empty()
            }
            Need::TreeRecursion => module.functions.keys().any(|id| inline::may_unroll(module, id)),
            Need::Profile => options.profile.is_some() || options.has_feedback,
            Need::Inliner => options.disabled.iter().all(|pass| pass != "inline"),
        }
    }
}
