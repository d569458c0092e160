//! `--directives FILE`: a JSON5 list of entries, as in JEP 165.

use super::Control;
use crate::OptionsError;
use serde::Deserialize;
use tare_ir::module::{Function, NamePattern};

#[derive(Clone, Debug)]
pub(super) struct Directive {
    pub patterns: Vec<NamePattern>,
    pub inline: Vec<InlineRule>,
    pub exclude: Option<bool>,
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

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an entry such as {match: \"main\", inline: [\"+small*\"]}"
)]
struct Entry {
    #[serde(rename = "match")]
    patterns: Strings,
    inline: Option<Strings>,
    #[serde(alias = "Exclude")]
    exclude: Option<bool>,
    disable_pass: Option<Strings>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

fn list(strings: Option<Strings>) -> Vec<String> {
    match strings {
        Some(Strings::One(one)) => vec![one],
        Some(Strings::Many(many)) => many,
        None => Vec::new(),
    }
}

impl Control {
    /// Adds the directives in `text`, the content of `file`: a list of entries, or just one.
    pub fn add_directives(&mut self, file: &str, text: &str) -> Result<(), OptionsError> {
        let file = file.escape_debug();
        let is_single =
            json5::from_str::<std::collections::BTreeMap<String, serde::de::IgnoredAny>>(text)
                .is_ok();
        let entries = if is_single {
            json5::from_str(text).map(|entry| vec![entry])
        } else {
            json5::from_str::<Vec<Entry>>(text)
        };
        let entries = entries.map_err(|error| {
            OptionsError(format!("{file}: {}", error.to_string().replace(char::is_control, " ")))
        })?;
        for (entry, number) in entries.into_iter().zip(1..) {
            let patterns = list(Some(entry.patterns));
            let quoted = format!(
                "directive {number} of {file} (match `{}`)",
                patterns.join("`, `").escape_debug()
            );
            let rule = |text: String| {
                let quoted = format!("`{}` in {quoted}", text.escape_debug());
                match text.split_at_checked(1) {
                    Some((sign @ ("+" | "-"), pattern)) => Ok(InlineRule {
                        inline: sign == "+",
                        pattern: NamePattern::new(pattern),
                        quoted,
                    }),
                    _ => Err(OptionsError(format!(
                        "{quoted} must start with `+` (inline) or `-` (do not)"
                    ))),
                }
            };
            let inline = list(entry.inline).into_iter().map(rule).collect::<Result<_, _>>()?;
            let patterns = patterns.iter().map(|pattern| NamePattern::new(pattern)).collect();
            self.directives.push(Directive {
                patterns,
                inline,
                exclude: entry.exclude,
                disabled: list(entry.disable_pass),
                quoted,
            });
        }
        Ok(())
    }
}
