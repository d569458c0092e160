//! Selects the steps to run from a registry, according to the options and the kind of module.

use super::pass_option::read_list;
use super::registry::labels;
use crate::table::DefaultPipeline;
use crate::{
    CodegenOpt, Context, MachinePass, Options, OptionsError, Pass, Registry, Remarks, Settings,
    Slot,
};
use std::sync::Arc;
use tare_ir::{Graph, Module};

/// Passes in order. The last is always `schedule`.
#[derive(Clone)]
pub struct Pipeline {
    steps: Vec<Step>,
    /// The labels of all places, including those that were left out, so that a dump can resume
    /// after a step that this pipeline does not run.
    places: Vec<String>,
    opts: Vec<CodegenOpt>,
}

/// One occurrence, or *place*, of a pass in a pipeline.
#[derive(Clone)]
pub struct Step {
    label: String,
    pass: Arc<dyn Pass>,
    is_follow_up: bool,
    pub(super) settings: Settings,
}

impl Pipeline {
    /// The pipeline that `options` select. Given a module, it leaves out the steps that are not
    /// worth their compile time on that kind of input.
    pub fn new(
        registry: &Registry,
        options: &Options,
        module: Option<&Module>,
    ) -> Result<Pipeline, OptionsError> {
        registry.misplaced.clone().map_or(Ok(()), Err)?;

        let mut slots = select(registry, options)?;
        let places = labels(&slots);
        for assignment in &options.pass_options {
            set_option(registry, &mut slots, &places, assignment)?;
        }
        let step = |(label, slot): (_, &Slot)| Step {
            label,
            pass: slot.pass.clone(),
            is_follow_up: slot.is_follow_up,
            settings: slot.settings.clone(),
        };
        let all: Vec<Step> = places.iter().cloned().zip(&slots).map(step).collect();

        for name in options.disabled.iter().chain(options.control.disabled_passes()) {
            if MachinePass::find(name).is_some() && CodegenOpt::find(name).is_none() {
                return Err(OptionsError(format!(
                    "`{name}` cannot be disabled: there is no code without it"
                )));
            } else if !registry.names().contains(&name.as_str())
                && !all.iter().any(|step| step.is_named(name))
            {
                let later_places =
                    places.iter().map(String::as_str).filter(|place| place.contains('#'));
                let known: Vec<_> = registry.names().into_iter().chain(later_places).collect();
                return Err(OptionsError::unknown("pass", name, &known));
            }
            if all.last().is_some_and(|last| last.is_named(name)) {
                return Err(OptionsError(
                    "the last `schedule` cannot be disabled: code needs an order to run in".into(),
                ));
            }
        }
        let chosen = module.map(|module| (module, DefaultPipeline::of(module, options)));
        let pays = |slot: &Slot| match chosen {
            None => !slot.pipelines.is_empty(),
            Some((module, pipeline)) => {
                slot.pipelines.contains(&pipeline)
                    && slot.need.is_none_or(|need| need.is_met(module, options))
            }
        };
        // Enabling a pass that already runs does not add its other places. A place in a later
        // inlining round is enabled only by its exact label.
        let is_missing = |name: &&String| {
            !all.iter().zip(&slots).any(|(step, slot)| step.is_named(name) && pays(slot))
        };
        let enabled: Vec<_> = options.enabled.iter().filter(is_missing).collect();
        let runs = |(step, slot): &(Step, &Slot)| {
            !options.disabled.iter().any(|name| step.is_named(name))
                && (pays(slot)
                    || enabled.iter().any(|name| {
                        step.is_named(name) && (!slot.is_follow_up || step.label == **name)
                    }))
        };
        let is_on = |opt: &CodegenOpt| {
            options.disabled.iter().all(|name| name != opt.name())
                && module.is_none_or(|module| opt.applies_to(module))
        };
        Ok(Pipeline {
            opts: CodegenOpt::ALL.iter().copied().filter(is_on).collect(),
            steps: all.into_iter().zip(&slots).filter(runs).map(|(step, _)| step).collect(),
            places,
        })
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The optimizations of the back end that are on.
    pub fn codegen_opts(&self) -> &[CodegenOpt] {
        &self.opts
    }

    /// The index of the step with this label. A bare name finds the first place in which the pass
    /// runs.
    pub fn position(&self, label: &str) -> Result<usize, OptionsError> {
        self.steps.iter().position(|step| step.is_named(label)).ok_or_else(|| {
            if MachinePass::find(label).is_some() {
                return OptionsError(format!("`{label}` is a pass of the back end, which always has the same place and makes no remarks"));
            } else if CodegenOpt::find(label).is_some() {
                return OptionsError(format!("`{label}` is a part of the back end, not a step; it can only be disabled, or weighed by `bench payoff`"));
            } else if self.leaves_out(label) {
                return OptionsError(format!("`{label}` is disabled, or does not pay on this kind of input; `--enable-pass {label}` runs it there"));
            }
            let labels: Vec<_> = self.steps.iter().map(Step::label).collect();
            OptionsError::unknown("pass in this pipeline", label, &labels)
        })
    }

    /// Whether `label` has a place at this level, and yet does not run.
    pub fn leaves_out(&self, label: &str) -> bool {
        self.places.iter().any(|place| place == label)
            && !self.steps.iter().any(|step| step.is_named(label))
    }

    /// The index of the first step after the place `label`; 0 if this pipeline has no such place.
    pub(crate) fn resume_after(&self, label: &str) -> usize {
        let Some(last) = self.places.iter().position(|place| place == label) else { return 0 };
        self.steps.iter().take_while(|step| self.places[..=last].contains(&step.label)).count()
    }
}

fn select(registry: &Registry, options: &Options) -> Result<Vec<Slot>, OptionsError> {
    let Some(names) = &options.passes else {
        let at_level = |slot: &&Slot| slot.level.is_some_and(|level| level <= options.level);
        return Ok(registry.slots.iter().filter(at_level).cloned().collect());
    };
    let mut listed = read_list(names)?;
    if listed.last().is_none_or(|(name, _)| name != "schedule") {
        listed.push(("schedule".into(), Vec::new()));
    }
    let slot = |(name, assignments): (String, Vec<String>)| {
        if MachinePass::find(&name).is_some() && registry.find(&name).is_none() {
            return Err(OptionsError(format!(
                "`{name}` is a pass of the back end, which always has the same place"
            )));
        }
        let mut slot = Slot::shared(registry.get(&name)?, None);
        assignments.iter().try_for_each(|assignment| slot.settings.set(&*slot.pass, assignment))?;
        Ok(slot)
    };
    listed.into_iter().map(slot).collect()
}

/// Applies `PASS.NAME=N` to every place of the pass, or `PASS#2.NAME=N` to one place.
fn set_option(
    registry: &Registry,
    slots: &mut [Slot],
    places: &[String],
    text: &str,
) -> Result<(), OptionsError> {
    let (step, assignment) = text.split_once('.').ok_or_else(|| {
        OptionsError(format!(
            "`{}` must be PASS.NAME=N, as in `unroll.limit=8`",
            text.escape_debug()
        ))
    })?;
    let pass = registry.get(step.split('#').next().unwrap_or(step))?;
    // A wrong option is refused even where its pass does not run.
    Settings::default().set(&*pass, assignment)?;
    let is_named = |(_, place): &(_, &String)| *place == step.strip_suffix("#1").unwrap_or(step);
    let mut named =
        slots.iter_mut().zip(places).filter(|it| it.0.pass.name() == step || is_named(it));
    named.try_for_each(|(slot, _)| slot.settings.set(&*pass, assignment))
}

impl Step {
    /// The pass's name, with `#2` for its second place.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The pass.
    pub fn pass(&self) -> &Arc<dyn Pass> {
        &self.pass
    }

    /// Whether `name` is the pass's name, or this place of it; `NAME#1` is the first.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.pass.name() || name.strip_suffix("#1").unwrap_or(name) == self.label
    }

    /// Runs the pass, and then the sweep that resolves its replacements. This is the work that the
    /// benchmarks charge to the pass. `context` comes from [`Driver::context`](crate::Driver::context).
    pub fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        if self.is_follow_up && graph.is_settled() {
            return;
        }
        graph.unschedule();
        self.pass.run(graph, context, remarks);
        graph.sweep();
    }
}

/// Formats the step in the syntax of `--passes`.
impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.label, self.settings)
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.steps.iter().map(Step::to_string).collect::<Vec<_>>().join(","))
    }
}
