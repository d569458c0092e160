//! Choosing functions by the patterns of `--function`.

use tare_ir::module::{Function, NamePattern};
use tare_ir::{FuncId, Module};

/// The functions whose names match any of some patterns. Without patterns, it is all functions.
pub struct Selection(Vec<NamePattern>);

impl Selection {
    /// In each pattern, `*` is a wildcard.
    pub fn new(patterns: &[String]) -> Self {
        Self(patterns.iter().map(|text| NamePattern::new(text)).collect())
    }

    /// The selected functions that `module` defines.
    pub fn of(&self, module: &Module) -> Vec<FuncId> {
        let matches = |id: FuncId| self.0.iter().any(|it| it.matches(&module.functions[id]));
        module.defined_functions().filter(|&id| self.0.is_empty() || matches(id)).collect()
    }

    /// Refuses a pattern that matches none of `functions`. The message calls them `noun`.
    pub fn check(&self, noun: &str, functions: &[&Function]) -> Result<(), String> {
        let is_unmatched = |pattern: &&NamePattern| !functions.iter().any(|it| pattern.matches(it));
        let Some(pattern) = self.0.iter().find(is_unmatched) else { return Ok(()) };
        let (pattern, names) = (pattern.to_string(), functions.iter().map(|it| &it.name));
        let nearest = names.min_by_key(|name| strsim::levenshtein(name, &pattern));
        let hint = nearest.map(|name| format!("; the nearest is `{name}`")).unwrap_or_default();
        Err(format!("no {noun} matches `{pattern}`{hint}; `*` is a wildcard"))
    }
}
