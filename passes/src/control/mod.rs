//! Compiler control, after HotSpot's: compile commands and directives.

mod commands;
mod directives;
mod warnings;

use crate::Step;
use commands::{Action, Command};
use directives::Directive;
use tare_ir::module::Function;

/// What the user said about particular functions.
#[derive(Clone, Debug, Default)]
pub struct Control {
    commands: Vec<Command>,
    directives: Vec<Directive>,
}

/// One rule's word on a call.
#[derive(Clone, Copy)]
pub(crate) struct Wish<'a> {
    pub inline: bool,
    /// The rule, quoted.
    pub rule: &'a str,
}

impl Control {
    /// Whether there is no command and no directive.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.directives.is_empty()
    }

    /// Whether a `print` command asks for the function's assembly.
    pub fn prints(&self, function: &Function) -> bool {
        self.matching(Action::Print, function).next().is_some()
    }

    /// Whether the function gets this step.
    pub(crate) fn allows(&self, step: &Step, function: &Function) -> bool {
        let disabled =
            self.directive_for(function).map_or(&[][..], |directive| &directive.disabled);
        self.exclusion(function).is_none() && !disabled.iter().any(|name| step.is_named(name))
    }

    /// Every pass that some directive disables.
    pub(crate) fn disabled_passes(&self) -> impl Iterator<Item = &String> {
        self.directives.iter().flat_map(|directive| &directive.disabled)
    }

    /// The rules that speak of inlining `callee` while compiling `root`, strongest first.
    pub(crate) fn wishes<'a>(
        &'a self,
        root: &Function,
        callee: &'a Function,
    ) -> impl Iterator<Item = Wish<'a>> {
        let refusal = |rule| Wish { inline: false, rule };
        let patterns = self.directive_for(root).into_iter().flat_map(|directive| &directive.inline);
        let directed = patterns
            .filter(|rule| rule.pattern.matches(callee))
            .map(|rule| Wish { inline: rule.inline, rule: &rule.quoted });
        let excluded =
            self.directive_for(callee).filter(|directive| directive.exclude == Some(true));
        let commanded =
            self.commands.iter().rev().filter(|command| command.pattern.matches(callee));
        let commanded = commanded.filter(|command| {
            matches!(command.action, Action::Inline | Action::DontInline | Action::Exclude)
        });
        directed
            .take(1)
            .chain(excluded.map(|directive| refusal(&directive.quoted)))
            .chain(commanded.map(|command| Wish {
                inline: command.action == Action::Inline,
                rule: &command.quoted,
            }))
            .chain(self.left_out_by(callee).map(refusal))
    }

    /// The rule that keeps all passes from the function.
    fn exclusion(&self, function: &Function) -> Option<&str> {
        match self.directive_for(function) {
            Some(Directive { exclude: Some(exclude), quoted, .. }) => exclude.then_some(quoted),
            _ => self
                .matching(Action::Exclude, function)
                .next()
                .map(|command| &*command.quoted)
                .or_else(|| self.left_out_by(function)),
        }
    }

    /// A `compileonly` command, if there are some and none matches.
    fn left_out_by(&self, function: &Function) -> Option<&str> {
        let first = self.commands.iter().find(|command| command.action == Action::CompileOnly)?;
        self.matching(Action::CompileOnly, function).next().is_none().then_some(&first.quoted)
    }

    fn matching<'a>(
        &'a self,
        action: Action,
        function: &Function,
    ) -> impl Iterator<Item = &'a Command> {
        self.commands
            .iter()
            .filter(move |command| command.action == action && command.pattern.matches(function))
    }

    fn directive_for(&self, function: &Function) -> Option<&Directive> {
        self.directives.iter().find(|directive| directive.matches(function))
    }
}
