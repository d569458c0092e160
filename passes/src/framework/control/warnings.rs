//! Warns about compile commands and directives that matched nothing, had no effect or were overruled.

use super::{Action, Control};
use crate::{CodegenOpt, Decision, Driver};
use tare_ir::Module;
use tare_ir::module::{Function, FunctionKind, NamePattern};

impl Driver {
    /// Whether the module is a dump whose functions all resume after the pipeline's inliner.
    pub fn is_past_inlining(&self) -> bool {
        let (module, pipeline) = (self.module(), self.pipeline());
        let last = pipeline.steps().iter().rposition(|step| step.is_named("inline"));
        let Some(last) = last.filter(|_| self.options().passes.is_none()) else { return false };
        let mut places =
            module.defined_functions().map(|id| &module.functions[id].resume_after).peekable();
        places.peek().is_some()
            && places
                .all(|done| done.as_ref().is_some_and(|done| pipeline.resume_after(done) > last))
    }

    /// Warnings about the commands and directives that had no effect or were overruled, given every
    /// decision that the inliner made. Each rule gets at most one warning.
    pub fn warnings<'a>(&self, decisions: impl IntoIterator<Item = &'a Decision>) -> Vec<String> {
        let (control, module) = (&self.options().control, &**self.module());
        let mut found = Warnings::default();
        found.unmatched(control, module);
        for rule in &control.ignored {
            found.add(rule, || "had no effect: only HotSpot has it".into());
        }
        let mut obeyed = Vec::new();
        for decision in decisions {
            let Some(callee) = decision.callee.map(|callee| &module.functions[callee]) else {
                continue;
            };
            let deciding = control.inline_directive(&module.functions[decision.root], callee);
            for directive in deciding.into_iter().chain(control.commanded(callee)) {
                if directive.inline != decision.inlined {
                    let at = module.describe(decision.site);
                    found.add(directive.rule, || {
                        let cause = match deciding {
                            Some(_) => decision.reason.to_string(),
                            None => "a directive's `inline` list replaces the commands".into(),
                        };
                        format!("was overruled for `{}` at {at}: {cause}", callee.name)
                    });
                } else if !obeyed.contains(&directive.rule) {
                    obeyed.push(directive.rule);
                }
            }
        }
        let has_inliner = self.pipeline().position("inline").is_ok();
        let commands = control.commands.iter().filter(|command| command.is_about_inlining());
        let directed = control.directives.iter().flat_map(|directive| &directive.inline);
        let rules = commands.map(|it| &it.quoted).chain(directed.map(|it| &it.quoted));
        for rule in rules.filter(|rule| !obeyed.contains(&rule.as_str())) {
            let cause = if self.is_past_inlining() {
                "this dump resumes after `inline`"
            } else if has_inliner {
                "it decided no direct call that the inliner saw"
            } else {
                "the pipeline has no inliner"
            };
            found.add(rule, || format!("had no effect: {cause}"));
        }
        for directive in &control.directives {
            let is_absent = |pass: &&String| {
                self.pipeline().position(pass).is_err() && CodegenOpt::find(pass).is_none()
            };
            if let Some(pass) = directive.disabled.iter().find(is_absent) {
                found.add(&directive.quoted, || {
                    format!("had no effect on `{pass}`: the pipeline lacks it")
                });
            }
        }
        let spell = |(rule, problem): (&str, String)| format!("{rule} {}", problem.escape_debug());
        found.0.into_iter().map(spell).collect()
    }
}

/// Rules, each with its first problem.
#[derive(Default)]
struct Warnings<'a>(Vec<(&'a str, String)>);

impl<'a> Warnings<'a> {
    fn add(&mut self, rule: &'a str, problem: impl FnOnce() -> String) {
        if self.0.iter().all(|&(known, _)| known != rule) {
            self.0.push((rule, problem()));
        }
    }

    fn unmatched(&mut self, control: &'a Control, module: &Module) {
        let matched = |pattern: &NamePattern| -> Vec<_> {
            module.functions.values().filter(|function| pattern.matches(function)).collect()
        };
        let is_defined = |function: &&Function| function.kind == FunctionKind::Defined;
        for command in &control.commands {
            let (functions, rule) = (matched(&command.pattern), &*command.quoted);
            let is_excluded = |function: &&Function| control.excludes(function);
            let overruled = match command.action {
                _ if !command.value => None,
                Action::Exclude => {
                    functions.iter().copied().find(|function| !is_excluded(function))
                }
                Action::CompileOnly => functions.iter().copied().find(is_excluded),
                _ => None,
            };
            if functions.is_empty() {
                self.add(rule, || "matched no function".into());
            } else if command.action != Action::Inline && !functions.iter().any(is_defined) {
                self.add(rule, || "matched only functions whose code is not in this module".into());
            } else if let Some(function) = overruled {
                self.add(rule, || {
                    format!("was overruled for `{}` by another rule on excluding it", function.name)
                });
            }
        }
        for directive in &control.directives {
            let applies = |function| {
                control.directive_for(function).is_some_and(|first| std::ptr::eq(first, directive))
            };
            if let Some(pattern) =
                directive.patterns.iter().find(|pattern| matched(pattern).is_empty())
            {
                self.add(&directive.quoted, || format!("matched no function with `{pattern}`"));
            } else if directive.patterns.is_empty() {
                self.add(&directive.quoted, || "matched no function: its `match` is empty".into());
            } else if !module.functions.values().any(applies) {
                self.add(&directive.quoted, || {
                    "was overruled: an earlier entry matches each of its functions".into()
                });
            }
            for rule in directive.inline.iter().filter(|rule| matched(&rule.pattern).is_empty()) {
                self.add(&rule.quoted, || "matched no function".into());
            }
        }
    }
}
