//! `--directives FILE`: a JSON5 list of entries, as in JEP 165.

use super::{Control, entries};
use crate::OptionsError;
use tare_ir::module::{Function, NamePattern};

#[derive(Clone, Debug)]
pub(super) struct Directive {
    pub patterns: Vec<NamePattern>,
    pub inline: Vec<InlineRule>,
    pub exclude: Option<bool>,
    pub print: Option<bool>,
    pub disabled: Vec<String>,
    pub quoted: String,
}

#[derive(Clone, Debug)]
pub(super) struct InlineRule {
    pub inline: bool,
    pub pattern: NamePattern,
    pub quoted: String,
}

impl Directive {
    pub fn matches(&self, function: &Function) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(function))
    }
}

impl Control {
    /// Adds the directives in `text`, the content of `file`: a list of entries, or just one.
    pub fn add_directives(&mut self, file: &str, text: &str) -> Result<(), OptionsError> {
        self.sources.push(("directives", text.into()));
        let file = file.escape_debug();
        let entries = entries::parse(text).map_err(|error| {
            OptionsError(format!("{file}: {}", error.to_string().replace(char::is_control, " ")))
        })?;
        for (entry, number) in entries.into_iter().zip(1..) {
            let is_enabled = entry.is_enabled();
            let patterns = entry.patterns.unwrap_or_default();
            let listed = patterns.join("`, `");
            let quoted =
                format!("directive {number} of {file} (match `{}`)", listed.escape_debug());
            let rule = |text: &str| {
                let quoted = format!("`{}` in {quoted}", text.escape_debug());
                let Some((sign @ ("+" | "-"), pattern)) = text.split_at_checked(1) else {
                    let problem = "must start with `+` (inline) or `-` (do not)";
                    return Err(OptionsError(format!("{quoted} {problem}")));
                };
                Ok(InlineRule { inline: sign == "+", pattern: NamePattern::new(pattern), quoted })
            };
            // One string may hold several, as in `+a,-b`; a comma elsewhere belongs to a name.
            let apart = |list: &String| list.replace(",+", "\0+").replace(",-", "\0-");
            let lists: Vec<_> = entry.inline.iter().map(apart).collect();
            let inline = lists.iter().flat_map(|list| list.split('\0')).map(rule);
            let inline = inline.collect::<Result<_, _>>()?;
            self.ignored.extend(entry.ignored.iter().map(|key| format!("`{key}` in {quoted}")));
            if !is_enabled {
                continue;
            }
            let patterns = patterns.iter().map(|pattern| NamePattern::new(pattern)).collect();
            let entries::Entry { exclude, print, disabled, .. } = entry;
            self.directives.push(Directive { patterns, inline, exclude, print, disabled, quoted });
        }
        Ok(())
    }
}
