//! Writes the compiler's options into a dump, and applies them when the dump is read.
//!
//! A pass must decide the same on a dumped function as it did in the whole program. A dump therefore
//! has an `option` line for each option that passes read and that is not at its default.

use crate::analysis::producer::small_calls;
use crate::branches::BranchProfile;
use crate::{InlineLimits, InlinePolicy, Options, OptionsError, Registry};
use std::sync::Arc;
use tare_ir::Module;
use tare_ir::text::{self, DumpOption, Dumped, SMALL_CALLS};

/// Prints the graphs as a module in text form, with the options that they were compiled with.
pub fn dump(module: &Module, options: &Options, graphs: &[Dumped]) -> String {
    let mut recorded = Vec::new();
    let mut record = |name: &str, value: String| recorded.push((name.to_string(), value));
    if options.inline != InlinePolicy::default() {
        record("inline", options.inline.name().into());
    }
    let defaults = InlineLimits::default().describe();
    for (name, value, _) in
        options.limits.describe().into_iter().filter(|limit| !defaults.contains(limit))
    {
        record("inline-limit", format!("{name}={value}"));
    }
    options.pass_options.iter().for_each(|option| record("pass-option", option.clone()));
    options.control.sources().iter().for_each(|(name, text)| record(name, text.clone()));
    small_calls(module).inspect(|percent| record(SMALL_CALLS, percent.to_string()));
    if let Some(profile) = &options.profile {
        record("profile", serde_json::json!(**profile).to_string());
    }
    text::print_module(module, graphs, &recorded)
}

impl Options {
    /// Applies the options that the dump of `module` recorded. Those that the user has set take
    /// precedence. Call it once, since compile commands and pass options accumulate.
    #[doc(hidden)]
    pub fn apply_dump(
        &mut self,
        module: &Module,
        recorded: &[DumpOption],
        registry: &Registry,
    ) -> Result<(), OptionsError> {
        let (has_control, mut pass_options) = (!self.control.is_empty(), Vec::new());
        for (name, value) in recorded {
            let is_chosen = |name: &str| self.chosen.iter().any(|chosen| chosen == name);
            let subject = value.split(['=', '#', '.']).next().unwrap_or_default();
            let applied = match &**name {
                "inline" if !is_chosen("inline") => value.parse().map(|it| self.inline = it),
                "inline-limit" if !is_chosen(subject) => self.limits.set(value),
                "compile-command" if !has_control => self.control.add_command(value),
                "directives" if !has_control => (self.control.add_directives(&module.name, value))
                    .map(|()| self.control.forget_passes(&REMOVED_OPTIMIZATIONS)),
                // The dump may come from a binary with other passes.
                "pass-option" if registry.find(subject).is_some() => {
                    pass_options.push(value.clone());
                    Ok(())
                }
                "profile" if self.profile.is_none() => {
                    read_profile(module, value).map(|profile| self.profile = Some(profile))
                }
                known if NAMES.contains(&known) => Ok(()),
                unknown => Err(OptionsError::unknown("option", unknown, &NAMES)),
            };
            applied.map_err(|error| {
                OptionsError(format!("{}: `option {name:?}`: {error}", module.name.escape_debug()))
            })?;
        }
        // The last assignment wins, so the user's come last.
        self.pass_options.splice(0..0, pass_options);
        Ok(())
    }
}

/// A dump from 0.1.0 can have directives that disable these.
const REMOVED_OPTIMIZATIONS: [&str; 2] = ["edge-blocks", "loop-refs"];

const NAMES: [&str; 7] = [
    "inline",
    "inline-limit",
    "compile-command",
    "directives",
    "pass-option",
    "profile",
    SMALL_CALLS,
];

fn read_profile(module: &Module, json: &str) -> Result<Arc<BranchProfile>, OptionsError> {
    let profile: BranchProfile =
        serde_json::from_str(json).map_err(|error| OptionsError(error.to_string()))?;
    Ok(Arc::new(BranchProfile { program: BranchProfile::program_of(module), ..profile }))
}
