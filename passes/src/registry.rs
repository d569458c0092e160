//! The pipeline table, and the passes that users add to it.

use crate::inline::{Policy, has_inlined};
use crate::{Level, Options, Pass};
use std::sync::Arc;
use tare_ir::Module;

/// The default pipelines. A row runs at its level and above. The first `inline` also decides how
/// callees are prepared: they get the rows before it.
fn table() -> Vec<Row> {
    use crate::*;
    vec![
        Row::new(simplify_cfg::SimplifyCfg, Level::O1),
        Row::new(canonicalize::Canonicalize, Level::O1),
        Row::new(speculate::Speculate, Level::O2).only_on(has_profile),
        Row::new(devirtualize::Devirtualize, Level::O2).only_on(has_indirect_calls),
        Row::new(inline::UnrollRecursion, Level::O2).only_on(has_tree_recursion),
        Row::new(inline::Inline, Level::O2),
        Row::new(simplify_cfg::SimplifyCfg, Level::O2),
        Row::new(canonicalize::Canonicalize, Level::O2).only_on(needs_optimizing),
        Row::new(escape::Escape, Level::O2).only_on(has_objects),
        Row::new(simplify_cfg::SimplifyCfg, Level::O2).only_on(has_objects),
        Row::new(gvn::Gvn, Level::O1),
        Row::new(load_elim::LoadElim, Level::O2).only_on(needs_optimizing),
        Row::new(devirtualize::Devirtualize, Level::O2).only_on(has_methods),
        Row::new(canonicalize::Canonicalize, Level::O2).only_on(has_objects),
        Row::new(gvn::Gvn, Level::O2).only_on(has_objects),
        Row::new(sccp::Sccp, Level::O2).on_request(),
        Row::new(conditions::Conditions, Level::O2).only_on(needs_optimizing),
        Row::new(range_checks::RangeChecks, Level::O2).only_on(has_objects),
        Row::new(unroll::Unroll, Level::O2).on_request(),
        Row::new(licm::Licm, Level::O2).only_on(has_objects),
        Row::new(simplify_cfg::SimplifyCfg, Level::O2).only_on(has_objects),
        Row::new(canonicalize::Canonicalize, Level::O2).only_on(has_objects),
        Row::new(gvn::Gvn, Level::O2).only_on(has_objects),
        Row::new(dead_store::DeadStore, Level::O2).on_request(),
        Row::new(dce::Dce, Level::O1),
        Row::new(layout::Layout, Level::O2).only_on(needs_optimizing),
        Row::new(schedule::Schedule, Level::O0),
        Row::unused(noop::Noop),
    ]
}

/// A compiler that has inlined has optimized too. Only a profile or more inlining then leaves
/// something to find.
fn needs_optimizing(module: &Module, options: &Options) -> bool {
    has_profile(module, options)
        || options.inline == Policy::Always
        || has_inlined(module, &options.limits).is_none()
}

fn has_tree_recursion(module: &Module, options: &Options) -> bool {
    needs_optimizing(module, options)
        && module.functions.keys().any(|id| crate::inline::may_unroll(module, id))
}

fn has_profile(_: &Module, options: &Options) -> bool {
    options.profile.is_some()
}

/// Arrays are not declared, so any program that does without linear memory may have some.
fn has_objects(module: &Module, _: &Options) -> bool {
    !module.classes.is_empty() || module.memory.is_none()
}

fn has_methods(module: &Module, _: &Options) -> bool {
    !module.methods.is_empty()
}

fn has_indirect_calls(module: &Module, options: &Options) -> bool {
    has_methods(module, options) || !module.tables.is_empty() && needs_optimizing(module, options)
}

/// One place of a pass in the default pipelines.
#[derive(Clone)]
pub(crate) struct Row {
    pub pass: Arc<dyn Pass>,
    /// `None` for a pass that runs only when `--passes` names it.
    pub level: Option<Level>,
    /// The kind of input on which the pass is worth its cost; `None` if it has paid on none.
    pub pays_on: Option<fn(&Module, &Options) -> bool>,
}

impl Row {
    fn new(pass: impl Pass + 'static, level: Level) -> Row {
        Row { level: Some(level), ..Row::unused(pass) }
    }

    fn only_on(self, pays_on: fn(&Module, &Options) -> bool) -> Row {
        Row { pays_on: Some(pays_on), ..self }
    }

    /// Keeps its place for `--enable-pass`.
    fn on_request(self) -> Row {
        Row { pays_on: None, ..self }
    }

    fn unused(pass: impl Pass + 'static) -> Row {
        Row { pass: Arc::new(pass), level: None, pays_on: Some(|_, _| true) }
    }
}

/// The passes that can be named, and their places in the default pipelines.
#[derive(Clone)]
pub struct Registry {
    pub(crate) rows: Vec<Row>,
}

impl Default for Registry {
    fn default() -> Registry {
        Registry { rows: table() }
    }
}

impl Registry {
    /// Adds a pass to the `-O2` pipeline, just before the last `dce`. A pass with a known name
    /// takes that pass's places instead.
    #[must_use]
    pub fn with_pass(mut self, pass: impl Pass + 'static) -> Registry {
        let row = Row::new(pass, Level::O2);
        if self.find(row.pass.name()).is_some() {
            let twins = self.rows.iter_mut().filter(|old| old.pass.name() == row.pass.name());
            twins.for_each(|old| {
                (old.pass, old.pays_on) = (row.pass.clone(), old.pays_on.or(row.pays_on))
            });
        } else {
            self.rows.insert(self.last_dce(), row);
        }
        self
    }

    /// Makes the pass `name` run at `level`, on every kind of input. One that has no place in any
    /// default pipeline gets that of a user's pass.
    #[must_use]
    pub fn enabling(mut self, name: &str, level: Level) -> Registry {
        let mut places: Vec<_> =
            self.rows.iter_mut().filter(|row| row.pass.name() == name).collect();
        places.iter_mut().for_each(|row| row.pays_on = Some(|_, _| true));
        if let Some(lowest) = places.iter_mut().filter_map(|row| row.level.as_mut()).min() {
            *lowest = level.min(*lowest);
        } else if let Some(pass) = self.find(name) {
            self.rows.insert(
                self.last_dce(),
                Row { pass, level: Some(level), pays_on: Some(|_, _| true) },
            );
        }
        self
    }

    fn last_dce(&self) -> usize {
        self.rows.iter().rposition(|row| row.pass.name() == "dce").expect("the table has a dce")
    }

    /// Each pass once, in the order of the table.
    pub fn passes(&self) -> Vec<Arc<dyn Pass>> {
        let is_first = |index: usize| {
            self.rows[..index].iter().all(|row| row.pass.name() != self.rows[index].pass.name())
        };
        (0..self.rows.len())
            .filter(|&index| is_first(index))
            .map(|index| self.rows[index].pass.clone())
            .collect()
    }

    /// The pass with this name.
    pub fn find(&self, name: &str) -> Option<Arc<dyn Pass>> {
        self.rows.iter().find(|row| row.pass.name() == name).map(|row| row.pass.clone())
    }
}
