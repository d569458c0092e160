//! The pipeline table, and the passes that users add to it.

use crate::{Level, Pass};
use std::sync::Arc;
use tare_ir::Module;

/// The default pipelines. A row runs at its level and above. The first `inline` also decides how
/// callees are prepared: they get the rows before it.
fn table() -> Vec<Row> {
    use crate::*;
    vec![
        Row::new(simplify_cfg::SimplifyCfg, Level::O1),
        Row::new(canonicalize::Canonicalize, Level::O1),
        Row::new(inline::Inline, Level::O2),
        Row::new(simplify_cfg::SimplifyCfg, Level::O2),
        Row::new(canonicalize::Canonicalize, Level::O2),
        Row::new(gvn::Gvn, Level::O1),
        Row::new(dce::Dce, Level::O1),
        Row::new(schedule::Schedule, Level::O0),
        Row::unused(devirtualize::Devirtualize),
        Row::unused(escape::Escape),
        Row::unused(load_elim::LoadElim),
        Row::unused(dead_store::DeadStore),
        Row::unused(sccp::Sccp),
        Row::unused(conditions::Conditions),
        Row::unused(range_checks::RangeChecks),
        Row::unused(unroll::Unroll),
        Row::unused(licm::Licm),
        Row::unused(layout::Layout),
        Row::unused(noop::Noop),
    ]
}

/// One place of a pass in the default pipelines.
#[derive(Clone)]
pub(crate) struct Row {
    pub pass: Arc<dyn Pass>,
    /// `None` for a pass that runs only when `--passes` names it.
    pub level: Option<Level>,
    /// The kind of input on which the pass is worth its cost.
    pub pays_on: fn(&Module) -> bool,
}

impl Row {
    fn new(pass: impl Pass + 'static, level: Level) -> Row {
        Row { level: Some(level), ..Row::unused(pass) }
    }

    fn unused(pass: impl Pass + 'static) -> Row {
        Row { pass: Arc::new(pass), level: None, pays_on: |_| true }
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
            twins.for_each(|old| old.pass = row.pass.clone());
        } else {
            let last_dce = self.rows.iter().rposition(|row| row.pass.name() == "dce");
            self.rows.insert(last_dce.expect("the table has a dce"), row);
        }
        self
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
