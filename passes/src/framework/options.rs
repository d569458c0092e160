//! The options that select and tune the passes.

use crate::{CodegenOpt, Control, InlineLimits, InlinePolicy};
use serde_json::{Value, json};
use tare_ir::Probes;

/// Which rows of the pipeline table run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Only `schedule`.
    O0,
    /// The cheap passes.
    O1,
    /// All.
    #[default]
    O2,
}

/// How a module is optimized. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The default pipeline to use.
    pub level: Level,
    /// A pipeline of these passes instead. `schedule` is added if it does not come last.
    pub passes: Option<Vec<String>>,
    /// Passes to leave out: `NAME` everywhere, `NAME#2` in its second place.
    pub disabled: Vec<String>,
    /// Passes of the default pipeline to run even on a kind of input where they do not pay.
    pub enabled: Vec<String>,
    /// Values of passes' options, each as `PASS.NAME=N`, or `PASS#2.NAME=N` for one place.
    pub pass_options: Vec<String>,
    /// The inlining options that the user set explicitly: `inline`, or the name of a limit. These
    /// take precedence over the options that a dump recorded.
    #[doc(hidden)]
    pub chosen: Vec<String>,
    /// Which calls to inline, where nothing stronger decides.
    pub inline: InlinePolicy,
    /// The inliner's sizes, depth and budget.
    pub limits: InlineLimits,
    /// Compile commands and directives.
    pub control: Control,
    /// The probes to insert, with which the compiled code profiles itself.
    pub probes: Probes,
    /// A profile of this program to optimize by.
    pub profile: Option<std::sync::Arc<crate::instrument::branches::BranchProfile>>,
    /// Whether the counts of baseline code will guide the passes. The adaptive tier sets it.
    #[doc(hidden)]
    pub has_feedback: bool,
    /// Whether to verify each graph when it is built and after every pass.
    pub verify: bool,
    /// The number of pass applications to run, counting all functions for the first step, then all
    /// for the second, and so on. The last `schedule` always runs. `tare bisect` searches over this
    /// number.
    pub pass_limit: Option<usize>,
}

impl Options {
    /// The options as a benchmark's result records them. Long values are replaced by their
    /// `digest`. Most options are null at their default, so that a result which predates one
    /// compares as equal.
    #[doc(hidden)]
    pub fn describe(&self, digest: impl Fn(&str) -> String) -> Value {
        // This pattern has no `..`, so a new field fails to compile until it is handled here. The
        // fields that are ignored show in the pipeline, which the result records too.
        let Options {
            level,
            passes: _,
            disabled,
            enabled: _,
            pass_options: _,
            chosen: _,
            inline,
            limits,
            control,
            probes,
            profile,
            has_feedback: _,
            verify,
            pass_limit,
        } = self;
        let limits = limits.describe().into_iter().map(|(name, value, _)| (name, value));
        let Probes { executed, calls, objects, trace, branches, lines, .. } = probes;
        let probed = json!({"executed": executed, "calls": calls, "objects": objects, "trace": trace, "branches": branches, "lines": lines.then_some(true)});
        let off: Vec<_> = disabled.iter().filter(|name| CodegenOpt::find(name).is_some()).collect();
        json!({
            "level": format!("{level:?}"),
            "inline": inline.name(),
            "inline_limits": Value::from_iter(limits),
            "control": (!control.is_empty()).then(|| digest(&json!(control.sources()).to_string())),
            "verify": verify,
            "probes": (*probes != Probes::default()).then_some(probed),
            "profile": profile.as_ref().map(|profile| digest(&json!(**profile).to_string())),
            "switched_off": (!off.is_empty()).then_some(off),
            "pass_limit": pass_limit,
        })
    }
}
