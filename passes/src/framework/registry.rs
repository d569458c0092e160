//! The registry of passes: the built-in table, with the passes that users add to it.

use crate::table::{ALL, DefaultPipeline, Need};
use crate::{CodegenOpt, Level, OptionsError, Pass, Place, Settings};
use std::sync::Arc;

/// One place of a pass in the default pipelines.
#[derive(Clone)]
pub(crate) struct Slot {
    pub pass: Arc<dyn Pass>,
    /// `None` for a pass that runs only when `--passes` names it.
    pub level: Option<Level>,
    /// The pipelines in which the pass is worth its compile time. In others it runs only on request.
    pub pipelines: &'static [DefaultPipeline],
    pub need: Option<Need>,
    /// Whether it runs only if the last inliner changed the graph.
    pub is_follow_up: bool,
    pub settings: Settings,
}

impl Slot {
    pub fn new(
        pass: impl Pass + 'static,
        level: Level,
        pipelines: &'static [DefaultPipeline],
    ) -> Slot {
        Slot { pipelines, ..Slot::shared(Arc::new(pass), Some(level)) }
    }

    /// A place in which the pass runs on every kind of input.
    pub fn shared(pass: Arc<dyn Pass>, level: Option<Level>) -> Slot {
        Slot {
            pass,
            level,
            pipelines: ALL,
            need: None,
            is_follow_up: false,
            settings: Settings::default(),
        }
    }

    pub fn needs(self, need: Need) -> Slot {
        Slot { need: Some(need), ..self }
    }

    pub fn follow_up(self) -> Slot {
        Slot { is_follow_up: true, ..self }
    }

    pub fn unused(pass: impl Pass + 'static) -> Slot {
        Slot::shared(Arc::new(pass), None)
    }
}

/// Each slot's label: its pass's name, with `#2` for the second place in pipeline order, and so on.
pub(crate) fn labels(slots: &[Slot]) -> Vec<String> {
    let label = |(index, slot): (usize, &Slot)| {
        let name = slot.pass.name();
        let earlier = slots[..index].iter().filter(|other| other.pass.name() == name).count();
        if earlier == 0 { name.to_string() } else { format!("{name}#{}", earlier + 1) }
    };
    slots.iter().enumerate().map(label).collect()
}

/// The passes that can be named, and their places in the default pipelines.
#[derive(Clone)]
pub struct Registry {
    pub(crate) slots: Vec<Slot>,
    pub(crate) has_own_passes: bool,
    /// Why an added pass could not be placed. Creating a pipeline then fails with this error.
    pub(crate) misplaced: Option<OptionsError>,
}

impl Registry {
    /// Adds a pass to the `-O2` pipeline, in its [`Place`].
    #[must_use]
    pub fn with_pass(mut self, pass: impl Pass + 'static) -> Registry {
        self.has_own_passes = true;
        let name = pass.name();
        if let Err(error) = self.insert(Slot::new(pass, Level::O2, ALL)) {
            self.misplaced
                .get_or_insert(OptionsError(format!("the pass `{name}` has no place: {error}")));
        }
        self
    }

    fn insert(&mut self, slot: Slot) -> Result<(), OptionsError> {
        let (name, labels) = (slot.pass.name(), labels(&self.slots));
        let find = |step: &str| {
            let placed =
                || labels.iter().enumerate().filter(|&(at, _)| self.slots[at].level.is_some());
            let found =
                placed().find(|(_, label)| *label == step.strip_suffix("#1").unwrap_or(step));
            let known = || placed().map(|(_, label)| &**label).collect::<Vec<_>>();
            found.map(|(at, _)| at).ok_or_else(|| OptionsError::unknown("step", step, &known()))
        };
        match (slot.pass.place(), self.find(name).is_some()) {
            (Place::After("schedule"), _) | (Place::InsteadOf("schedule"), false) => {
                return Err(OptionsError("`schedule` must stay the last step".into()));
            }
            (Place::Late, true) => self.replace(|old, _| old.pass.name() == name, &slot),
            (Place::InsteadOf(step), true) if step == name => {
                self.replace(|old, _| old.pass.name() == name, &slot)
            }
            (_, true) => return Err(OptionsError("another pass has its name".into())),
            (Place::Late, false) => self.slots.insert(self.last_dce(), slot),
            (Place::Before(step), false) => self.slots.insert(find(step)?, slot),
            (Place::After(step), false) => self.slots.insert(find(step)? + 1, slot),
            (Place::InsteadOf(step), false) => {
                let found = find(step)?;
                let old = self.slots[found].pass.clone();
                self.replace(|other, at| at == found || other.pass.name() == step, &slot);
                if self.find(old.name()).is_none() {
                    self.slots.push(Slot::shared(old, None));
                }
            }
        }
        Ok(())
    }

    fn replace(&mut self, is_old: impl Fn(&Slot, usize) -> bool, new: &Slot) {
        for (_, old) in self.slots.iter_mut().enumerate().filter(|(at, old)| is_old(old, *at)) {
            old.pass = new.pass.clone();
            old.pipelines = if old.pipelines.is_empty() { ALL } else { old.pipelines };
        }
    }

    /// Makes the pass `name` run at `level`, on every kind of input. If it is in no default
    /// pipeline, it is inserted before the last `dce`.
    #[must_use]
    pub fn enabling(mut self, name: &str, level: Level) -> Registry {
        let mut places: Vec<_> =
            self.slots.iter_mut().filter(|slot| slot.pass.name() == name).collect();
        places.iter_mut().for_each(|slot| (slot.pipelines, slot.need) = (ALL, None));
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

    /// The names of all passes and codegen optimizations, without labels such as `gvn#2`.
    pub fn names(&self) -> Vec<&'static str> {
        let passes = self.passes().into_iter().map(|pass| pass.name());
        passes.chain(CodegenOpt::ALL.iter().map(|opt| opt.name())).collect()
    }

    fn last_dce(&self) -> usize {
        let last = |name| {
            self.slots.iter().rposition(|slot| slot.level.is_some() && slot.pass.name() == name)
        };
        last("dce").or(last("schedule")).expect("`schedule` stays")
    }

    /// Each pass once, in the order of the table.
    pub fn passes(&self) -> Vec<Arc<dyn Pass>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let first_places = self.slots.iter().filter(|slot| seen.insert(slot.pass.name()));
        first_places.map(|slot| slot.pass.clone()).collect()
    }

    /// The pass with this name, or an error that lists the known names.
    pub fn get(&self, name: &str) -> Result<Arc<dyn Pass>, OptionsError> {
        let known = || self.passes().iter().map(|pass| pass.name()).collect::<Vec<_>>();
        self.find(name).ok_or_else(|| OptionsError::unknown("pass", name, &known()))
    }

    /// The pass with this name.
    pub fn find(&self, name: &str) -> Option<Arc<dyn Pass>> {
        self.slots.iter().find(|slot| slot.pass.name() == name).map(|slot| slot.pass.clone())
    }
}
