//! Compiler control, after HotSpot's: compile commands and directives.

mod commands;
mod directives;
mod entries;
mod warnings;

use commands::{Action, Command};
use directives::Directive;
use tare_ir::module::Function;

/// The compile commands and directives, which control how particular functions are compiled.
#[derive(Clone, Debug, Default)]
pub struct Control {
    commands: Vec<Command>,
    /// How many of the commands, at the end of the list, came from files.
    from_files: usize,
    directives: Vec<Directive>,
    /// HotSpot's commands and options that have no counterpart, quoted.
    ignored: Vec<String>,
    /// Each command and each file of directives as it was given, with its option's name.
    sources: Vec<(&'static str, String)>,
}

/// What a compile command or a directives file says about inlining one callee.
#[derive(Clone, Copy)]
pub(crate) struct InlineDirective<'a> {
    pub inline: bool,
    /// The rule, quoted.
    pub rule: &'a str,
}

impl Control {
    /// Whether there is no command and no directive.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.directives.is_empty() && self.ignored.is_empty()
    }

    pub(crate) fn sources(&self) -> &[(&'static str, String)] {
        &self.sources
    }

    /// Whether a command or a directive asks for the function's assembly.
    pub fn prints(&self, function: &Function) -> bool {
        let directed = self.directive_for(function).and_then(|directive| directive.print);
        directed.unwrap_or_else(|| self.in_force(Action::Print, function).is_some())
    }

    /// Whether a directive disables, for this function, a pass or optimization whose name
    /// `is_named` accepts.
    pub(crate) fn disables(&self, is_named: impl Fn(&str) -> bool, function: &Function) -> bool {
        self.directive_for(function)
            .is_some_and(|directive| directive.disabled.iter().any(|name| is_named(name)))
    }

    /// Whether the function is compiled without optimization. It may still be inlined into others.
    pub(crate) fn excludes(&self, function: &Function) -> bool {
        let directed = self.directive_for(function).and_then(|directive| directive.exclude);
        directed.unwrap_or_else(|| {
            self.in_force(Action::Exclude, function).is_some()
                || self.commands.iter().any(|command| command.action == Action::CompileOnly)
                    && self.in_force(Action::CompileOnly, function).is_none()
        })
    }

    /// Takes these passes out of what the directives disable.
    pub(crate) fn forget_passes(&mut self, names: &[&str]) {
        for directive in &mut self.directives {
            directive.disabled.retain(|name| !names.contains(&name.as_str()));
        }
    }

    /// Every pass that some directive disables.
    pub(crate) fn disabled_passes(&self) -> impl Iterator<Item = &String> {
        self.directives.iter().flat_map(|directive| &directive.disabled)
    }

    /// The rule that decides whether `callee` is inlined while compiling `root`. As in HotSpot, a
    /// directive's `inline` list replaces the commands, even for a callee that it does not match.
    pub(crate) fn inline_directive<'a>(
        &'a self,
        root: &Function,
        callee: &'a Function,
    ) -> Option<InlineDirective<'a>> {
        let Some(directive) = self.directive_for(root).filter(|found| !found.inline.is_empty())
        else {
            return self.commanded(callee).next();
        };
        let rule = directive.inline.iter().find(|rule| rule.pattern.matches(callee))?;
        Some(InlineDirective { inline: rule.inline, rule: &rule.quoted })
    }

    /// The commands that affect inlining `callee`, in order of precedence: `inline` and
    /// `dontinline` from last to first, and then `exclude`.
    fn commanded<'a>(&'a self, callee: &'a Function) -> impl Iterator<Item = InlineDirective<'a>> {
        let direct = self.commands.iter().rev().filter(move |command| {
            command.is_about_inlining()
                && command.pattern.matches(callee)
                && self.in_force(command.action, callee).is_some()
        });
        direct.chain(self.in_force(Action::Exclude, callee)).map(|command| InlineDirective {
            inline: command.action == Action::Inline,
            rule: &command.quoted,
        })
    }

    /// The last command of this action that matches, unless it says `false`.
    fn in_force(&self, action: Action, function: &Function) -> Option<&Command> {
        let applies =
            |command: &&Command| command.action == action && command.pattern.matches(function);
        self.commands.iter().rfind(applies).filter(|command| command.value)
    }

    fn directive_for(&self, function: &Function) -> Option<&Directive> {
        self.directives.iter().find(|directive| directive.matches(function))
    }
}
