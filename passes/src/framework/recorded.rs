//! What a dump records of the options, so that a pass decides on it as it did in the whole program.

use crate::analysis::producer::{SMALL_CALLS, small_calls};
use crate::branches::BranchProfile;
use crate::{Context, InlineLimits, InlinePolicy, Options, OptionsError, Registry};
use std::borrow::Cow;
use std::sync::Arc;
use tare_ir::Module;
use tare_ir::text::{self, Dumped};

impl Context {
    /// The graphs as a module in text, with the options that are not at their defaults.
    #[doc(hidden)]
    pub fn dump(&self, graphs: &[Dumped]) -> String {
        let (options, mut recorded) = (self.options(), Vec::new());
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
        small_calls(self.module()).inspect(|percent| record(SMALL_CALLS, percent.to_string()));
        if let Some(profile) = &options.profile {
            record("profile", serde_json::json!(**profile).to_string());
        }
        text::print_dump(self.module(), graphs, &recorded)
    }
}

impl Options {
    /// These, and what the module recorded wherever the user has not chosen otherwise.
    pub(crate) fn with_recorded(
        &self,
        module: Option<&Module>,
        registry: &Registry,
    ) -> Result<Cow<'_, Options>, OptionsError> {
        let (mut options, Some(module)) = (Cow::Borrowed(self), module) else {
            return Ok(Cow::Borrowed(self));
        };
        let mut pass_options = 0;
        for (name, value) in &module.recorded {
            let options = options.to_mut();
            let is_chosen =
                |name: Option<&str>| self.chosen.iter().any(|chosen| Some(&**chosen) == name);
            let followed = match &**name {
                "inline" if !is_chosen(Some("inline")) => {
                    value.parse().map(|policy| options.inline = policy)
                }
                "inline-limit" if !is_chosen(value.split('=').next()) => options.limits.set(value),
                "compile-command" if self.control.is_empty() => options.control.add_command(value),
                "directives" if self.control.is_empty() => {
                    options.control.add_directives(&module.name, value)
                }
                // The dump may come from a binary with other passes.
                "pass-option"
                    if value
                        .split(['#', '.'])
                        .next()
                        .and_then(|pass| registry.find(pass))
                        .is_some() =>
                {
                    options.pass_options.insert(pass_options, value.clone());
                    pass_options += 1;
                    Ok(())
                }
                "profile" if self.profile.is_none() => {
                    read_profile(module, value).map(|profile| options.profile = Some(profile))
                }
                SMALL_CALLS => {
                    value.parse::<u32>().map(drop).map_err(|error| OptionsError(error.to_string()))
                }
                known if NAMES.contains(&known) => Ok(()),
                unknown => Err(OptionsError::unknown("option", unknown, &NAMES)),
            };
            followed.map_err(|error| {
                OptionsError(format!("{}: `option {name:?}`: {error}", module.name.escape_debug()))
            })?;
        }
        Ok(options)
    }
}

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
