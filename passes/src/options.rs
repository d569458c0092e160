//! What users can ask of the passes.

use crate::control::Control;
use crate::inline::{Limits, Policy};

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
    /// Which calls to inline, where nothing stronger decides.
    pub inline: Policy,
    /// The inliner's sizes, depth and budget.
    pub limits: Limits,
    /// Compile commands and directives.
    pub control: Control,
    /// What the code records about its own run.
    pub probes: tare_ir::Probes,
    /// A profile of this program to optimize by.
    pub profile: Option<std::sync::Arc<crate::branches::BranchProfile>>,
    /// Whether to verify each graph when it is built and after every pass.
    pub verify: bool,
    /// The number of pass applications to run, counting all functions for the first step, then
    /// all for the second, and so on. The last `schedule` always runs. Bisecting moves this.
    pub pass_limit: Option<usize>,
}

/// An option that cannot be followed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct OptionsError(pub(crate) String);

impl OptionsError {
    /// Refuses `name` as not one of `known`, suggesting the nearest.
    pub fn unknown(what: &str, name: &str, known: &[&str]) -> OptionsError {
        let nearest = known.iter().min_by_key(|known| strsim::damerau_levenshtein(name, known));
        let hint = nearest
            .filter(|nearest| strsim::damerau_levenshtein(name, nearest) <= name.len().div_ceil(3));
        let hint = hint.map(|nearest| format!(" did you mean `{nearest}`?")).unwrap_or_default();
        let choices = if hint.is_empty() { " choose" } else { " Choose" };
        OptionsError(format!(
            "unknown {what} `{}`;{hint}{choices} from: {}",
            name.escape_debug(),
            known.join(", ")
        ))
    }
}
