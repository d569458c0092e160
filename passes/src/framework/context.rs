//! A pass's read-only view of the compilation.

use super::callees::Prepared;
use crate::instrument::branches::Feedback;
use crate::{Driver, InlineLimits, InlinePolicy, Options, PassOption, Remarks, Settings};
use std::sync::Arc;
use tare_ir::module::InlineHint;
use tare_ir::{ClassId, FuncId, Module};

/// What a pass may read besides its graph: the module, the options and the profile.
pub struct Context {
    pub(super) driver: Driver,
    /// The option values of the step that is running.
    pub(super) settings: Settings,
}

impl Context {
    /// The program that the graph belongs to.
    #[inline]
    pub fn module(&self) -> &Arc<Module> {
        self.driver.module()
    }

    /// The options of the whole compilation.
    #[inline]
    pub fn options(&self) -> &Options {
        self.driver.options()
    }

    /// The value of one of the running pass's [options](crate::Pass::options).
    #[inline]
    pub fn option(&self, option: PassOption) -> usize {
        self.settings.get(option.name()).unwrap_or(option.default()) as usize
    }

    /// The execution counts from a profile, or from the adaptive tier's baseline code.
    pub fn feedback(&self) -> Option<&Feedback> {
        self.driver.feedback.as_deref()
    }

    /// The function that a profile names as a call's target.
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.driver.names().functions.get(name).copied()
    }

    /// The class that a profile names as a call's receiver.
    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.driver.names().classes.get(name).copied()
    }

    /// Whether the user has asked that calls to `callee` remain calls while `root` is compiled.
    pub fn forbids_inlining(&self, root: FuncId, callee: FuncId) -> bool {
        self.options().inline == InlinePolicy::Never
            || self.module().functions[callee].hint == Some(InlineHint::Never)
            || self.inlining_rule(root, callee).is_some_and(|(inline, _)| !inline)
    }

    /// If a compile command or a directive decides the calls to `callee` while `root` is compiled:
    /// whether it has them inlined, and its text.
    pub(crate) fn inlining_rule(&self, root: FuncId, callee: FuncId) -> Option<(bool, &str)> {
        let functions = &self.module().functions;
        let found = self.options().control.inline_directive(&functions[root], &functions[callee]);
        found.map(|directive| (directive.inline, directive.rule))
    }

    /// The inliner's limits, with the running step's own options applied.
    pub(crate) fn inline_limits(&self) -> InlineLimits {
        let mut limits = self.options().limits.clone();
        self.settings.all().iter().for_each(|&setting| limits.assign(setting));
        limits
    }

    /// If the compiler that produced the module has already inlined, the percentage of calls that
    /// still go to small functions.
    pub(crate) fn already_inlined(&self) -> Option<u32> {
        self.driver.shared.already_inlined
    }

    /// A callee's graph, ready to be inlined; see [`Driver::prepared`].
    pub(crate) fn prepared(&self, callee: FuncId, remarks: &mut Remarks) -> Option<&Prepared> {
        self.driver.prepared(callee, remarks)
    }
}
