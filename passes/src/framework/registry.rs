//! The passes that can be named, with those that users add.

use crate::{Level, Options, Pass, Switch};
use std::sync::Arc;
use tare_ir::Module;

/// One place of a pass in the default pipelines.
#[derive(Clone)]
pub(crate) struct Slot {
    pub pass: Arc<dyn Pass>,
    /// `None` for a pass that runs only when `--passes` names it.
    pub level: Option<Level>,
    /// The kind of input on which the pass is worth its cost; `None` if it has paid on none.
    pub pays_on: Option<fn(&Module, &Options) -> bool>,
    /// Whether it is numbered after the pass's released places, which so keep their labels.
    pub is_added: bool,
    /// Whether it runs only if the last inliner changed the graph.
    pub is_follow_up: bool,
}

impl Slot {
    pub fn new(pass: impl Pass + 'static, level: Level) -> Slot {
        Slot::shared(Arc::new(pass), Some(level))
    }

    /// A place in which the pass runs on every kind of input.
    pub fn shared(pass: Arc<dyn Pass>, level: Option<Level>) -> Slot {
        Slot { pass, level, pays_on: Some(|_, _| true), is_added: false, is_follow_up: false }
    }

    pub fn only_on(self, pays_on: fn(&Module, &Options) -> bool) -> Slot {
        Slot { pays_on: Some(pays_on), ..self }
    }

    pub fn added(self) -> Slot {
        Slot { is_added: true, ..self }
    }

    pub fn follow_up(self) -> Slot {
        Slot { is_follow_up: true, ..self }
    }

    /// Keeps its place for `--enable-pass`.
    pub fn on_request(self) -> Slot {
        Slot { pays_on: None, ..self }
    }

    pub fn unused(pass: impl Pass + 'static) -> Slot {
        Slot::shared(Arc::new(pass), None)
    }
}

/// The passes that can be named, and their places in the default pipelines.
#[derive(Clone)]
pub struct Registry {
    pub(crate) slots: Vec<Slot>,
    pub(crate) has_own_passes: bool,
}

impl Registry {
    /// Adds a pass to the `-O2` pipeline, just before the last `dce`. A pass with a known name
    /// takes that pass's places instead.
    #[must_use]
    pub fn with_pass(mut self, pass: impl Pass + 'static) -> Registry {
        let slot = Slot::new(pass, Level::O2);
        self.has_own_passes = true;
        if self.find(slot.pass.name()).is_some() {
            let twins = self.slots.iter_mut().filter(|old| old.pass.name() == slot.pass.name());
            twins.for_each(|old| {
                (old.pass, old.pays_on) = (slot.pass.clone(), old.pays_on.or(slot.pays_on))
            });
        } else {
            self.slots.insert(self.last_dce(), slot);
        }
        self
    }

    /// Makes the pass `name` run at `level`, on every kind of input. One that has no place in any
    /// default pipeline gets that of a user's pass.
    #[must_use]
    pub fn enabling(mut self, name: &str, level: Level) -> Registry {
        let mut places: Vec<_> =
            self.slots.iter_mut().filter(|slot| slot.pass.name() == name).collect();
        places.iter_mut().for_each(|slot| slot.pays_on = Some(|_, _| true));
        if let Some(lowest) = places.iter_mut().filter_map(|slot| slot.level.as_mut()).min() {
            *lowest = level.min(*lowest);
        } else if let Some(pass) = self.find(name) {
            self.slots.insert(self.last_dce(), Slot::shared(pass, Some(level)));
        }
        self
    }

    /// Whether any pass was added or replaced.
    pub fn has_own_passes(&self) -> bool {
        self.has_own_passes
    }

    /// Every name that `--disable-pass` takes, but for later places.
    pub fn names(&self) -> Vec<&'static str> {
        let passes = self.passes().into_iter().map(|pass| pass.name());
        passes.chain(Switch::ALL.iter().map(|switch| switch.name())).collect()
    }

    fn last_dce(&self) -> usize {
        self.slots.iter().rposition(|slot| slot.pass.name() == "dce").expect("the table has a dce")
    }

    /// Each pass once, in the order of the table.
    pub fn passes(&self) -> Vec<Arc<dyn Pass>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let first_places = self.slots.iter().filter(|slot| seen.insert(slot.pass.name()));
        first_places.map(|slot| slot.pass.clone()).collect()
    }

    /// The pass with this name.
    pub fn find(&self, name: &str) -> Option<Arc<dyn Pass>> {
        self.slots.iter().find(|slot| slot.pass.name() == name).map(|slot| slot.pass.clone())
    }
}
