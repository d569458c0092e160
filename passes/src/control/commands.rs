//! `--compile-command COMMAND,PATTERN`.

use super::Control;
use crate::OptionsError;
use tare_ir::module::NamePattern;

#[derive(Clone, Debug)]
pub(super) struct Command {
    pub action: Action,
    pub pattern: NamePattern,
    pub quoted: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Inline,
    DontInline,
    Exclude,
    CompileOnly,
    Print,
}

const ACTIONS: [(&str, Action); 5] = [
    ("inline", Action::Inline),
    ("dontinline", Action::DontInline),
    ("exclude", Action::Exclude),
    ("compileonly", Action::CompileOnly),
    ("print", Action::Print),
];

impl Control {
    /// Adds a command. As on the JVM, its case does not matter and a space may stand for the comma.
    pub fn add_command(&mut self, text: &str) -> Result<(), OptionsError> {
        let is_separator = |character: char| character == ',' || character.is_whitespace();
        let (name, pattern) = text.trim().split_once(is_separator).unwrap_or((text.trim(), ""));
        let found = ACTIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, action) = found.ok_or_else(|| {
            OptionsError::unknown("compile command", name, &ACTIONS.map(|(name, _)| name))
        })?;
        let (pattern, quoted) = (
            pattern.trim_start_matches(is_separator),
            format!("compile command `{}`", text.escape_debug()),
        );
        if pattern.is_empty() {
            return Err(OptionsError(format!("{quoted} needs a pattern, as in `{name},Point::*`")));
        }
        self.commands.push(Command { action, pattern: NamePattern::new(pattern), quoted });
        Ok(())
    }
}
