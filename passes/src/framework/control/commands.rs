//! `--compile-command COMMAND,PATTERN`, and files of such commands.

use super::Control;
use crate::OptionsError;
use tare_ir::module::NamePattern;

#[derive(Clone, Debug)]
pub(super) struct Command {
    pub action: Action,
    pub pattern: NamePattern,
    /// `false` takes back earlier commands of the same action.
    pub value: bool,
    pub quoted: String,
}

impl Command {
    /// Whether it asks that calls be inlined, or that they not be.
    pub fn is_about_inlining(&self) -> bool {
        self.value && matches!(self.action, Action::Inline | Action::DontInline)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Inline,
    DontInline,
    Exclude,
    CompileOnly,
    Print,
}

const ACTIONS: [(&str, Action); 6] = [
    ("inline", Action::Inline),
    ("dontinline", Action::DontInline),
    ("exclude", Action::Exclude),
    ("compileonly", Action::CompileOnly),
    ("print", Action::Print),
    ("PrintAssembly", Action::Print),
];

/// HotSpot's commands that have no counterpart.
const IGNORED: [&str; 3] = ["break", "log", "option"];

impl Control {
    /// Adds a command, or one for each line. As on the JVM, its case does not matter and a space
    /// may stand for a comma.
    pub fn add_command(&mut self, text: &str) -> Result<(), OptionsError> {
        text.trim().split('\n').try_for_each(|line| match line.trim() {
            "" if text.contains('\n') => Ok(()),
            line => self.add_line(line, ""),
        })
    }

    /// Adds the commands in `text`, the content of `file`: one to a line, with `#` for a comment.
    pub fn add_command_file(&mut self, file: &str, text: &str) -> Result<(), OptionsError> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            let place = format!("{}:{number}", file.escape_debug());
            self.add_line(line, &format!(" at {place}"))
                .map_err(|error| OptionsError(format!("{place}: {error}")))?;
        }
        Ok(())
    }

    fn add_line(&mut self, line: &str, place: &str) -> Result<(), OptionsError> {
        self.sources.push(("compile-command", line.into()));
        let is_separator = |character: char| character == ',' || character.is_whitespace();
        let (name, rest) = line.split_once(is_separator).unwrap_or((line, ""));
        let rest = rest.trim_start_matches(is_separator);
        let command = format!("compile command `{}`", line.escape_debug());
        let quoted = format!("{command}{place}");
        // It stops HotSpot from echoing commands, which we never do.
        if name.eq_ignore_ascii_case("quiet") {
            return Ok(());
        }
        if IGNORED.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            self.ignored.push(quoted);
            return Ok(());
        }
        let found = ACTIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, action) = found.ok_or_else(|| {
            let known: Vec<_> = ACTIONS.iter().map(|&(name, _)| name).chain(["quiet"]).collect();
            OptionsError::unknown("compile command", name, &known)
        })?;
        let valued = rest.rsplit_once(is_separator).and_then(|(pattern, value)| {
            Some((pattern.trim_end_matches(is_separator), value.to_lowercase().parse().ok()?))
        });
        let (pattern, value) = valued.unwrap_or((rest, true));
        if pattern.is_empty() {
            return Err(OptionsError(format!(
                "{command} needs a pattern, as in `{name},Point::*`"
            )));
        }
        // Those from files come after the others, whenever either is added.
        self.from_files += usize::from(!place.is_empty());
        let at = self.commands.len() - if place.is_empty() { self.from_files } else { 0 };
        self.commands
            .insert(at, Command { action, pattern: NamePattern::new(pattern), value, quoted });
        Ok(())
    }
}
