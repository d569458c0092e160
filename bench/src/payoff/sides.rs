//! Builds, for each row of `bench payoff`, a pipeline that differs from the given one only in that
//! row's pass.

use std::rc::Rc;

use tare_jit::Backend;
use tare_passes::{CodegenOpt, MachinePass, OptionsError, Pipeline, Step};

use super::CONTROL;
use crate::{Error, PassCase, Subject, Variant};

const SCHEDULE: &str = "schedule";

/// The pipeline that one row compares with the given one.
pub(super) struct Change {
    pub name: String,
    pub variant: Variant,
    /// Whether this side is the one with the pass.
    pub is_added: bool,
    /// The labels of the steps that only one side has.
    places: Vec<String>,
}

/// The control, then `names`, or without any, each pass and codegen optimization that runs on `subject`.
pub(super) fn changes(
    base: &Variant,
    subject: &Subject,
    names: &[String],
) -> Result<Vec<Change>, Error> {
    let pipeline = base.pipeline(Some(subject))?;
    let all =
        pipeline.steps().iter().map(|step| step.pass().name()).filter(|&name| name != SCHEDULE);
    let names: Vec<&str> = match names {
        [] if base.config.options.passes.is_some() => all.collect(),
        [] => {
            let is_direct = base.config.usual_backend() == Backend::Direct;
            let opts =
                pipeline.codegen_opts().iter().filter(|opt| is_direct || !opt.is_direct_only());
            all.chain(opts.map(|opt| opt.name())).collect()
        }
        _ => names.iter().map(String::as_str).collect(),
    };
    if names.contains(&CONTROL) && base.config.registry.find(CONTROL).is_some() {
        return Err(Error::refused("a pass cannot be called `control`: a row has that name"));
    }
    let mut changes = vec![Change::new(CONTROL, base.clone(), false, vec!["noop".into()])];
    for name in names {
        if changes.iter().all(|change| change.name != name) {
            changes.push(match places(&pipeline, name) {
                _ if CodegenOpt::find(name).is_some() => without_codegen_opt(base, name),
                _ if MachinePass::find(name).is_some() => {
                    return Err(Error::refused(format!(
                        "there is no code without `{name}`; `bench passes` gives its cost"
                    )));
                }
                places if places.is_empty() => adding(base, subject, name)?,
                places => leaving_out(base, subject, name, places)?,
            });
        }
    }
    Ok(changes)
}

fn leaving_out(
    base: &Variant,
    subject: &Subject,
    name: &str,
    places: Vec<String>,
) -> Result<Change, Error> {
    let mut variant = base.clone();
    variant.config.options.disabled.push(name.into());
    variant.params.insert("disable-pass".into(), name.into());
    variant.pipeline(Some(subject))?;
    Ok(Change::new(name, variant, false, places))
}

/// A codegen optimization that is no pass has no time of its own, so the pass that makes it stands for it.
fn without_codegen_opt(base: &Variant, name: &str) -> Change {
    let mut variant = base.clone();
    let disabled = &mut variant.config.options.disabled;
    let is_added = disabled.iter().any(|off| off == name);
    disabled.retain(|off| off != name);
    disabled.extend((!is_added).then(|| name.into()));
    variant.params.insert(if is_added { "pass" } else { "disable-pass" }.into(), name.into());
    let place = match CodegenOpt::find(name) {
        _ if MachinePass::find(name).is_some() => name,
        Some(CodegenOpt::WideAddresses) => MachinePass::Select.name(),
        Some(CodegenOpt::Reallocate) => MachinePass::Regalloc.name(),
        _ => "lower",
    };
    Change::new(name, variant, is_added, vec![place.into()])
}

fn adding(base: &Variant, subject: &Subject, name: &str) -> Result<Change, Error> {
    let pass = name.split('#').next().unwrap_or(name);
    if base.config.registry.find(pass).is_none() {
        let known = base.config.registry.names();
        return Err(Error::refused(OptionsError::unknown("pass", name, &known)));
    }
    let mut variant = base.clone();
    variant.params.insert("pass".into(), name.into());
    variant.config.registry = variant.config.registry.enabling(pass, variant.config.options.level);
    variant.config.options.disabled.retain(|disabled| disabled.split('#').next() != Some(pass));
    if let Some(list) = &mut variant.config.options.passes
        && list.iter().all(|listed| listed.split(['#', '(']).next() != Some(pass))
    {
        let before = |name| list.iter().rposition(|listed| listed == name);
        list.insert(before("dce").or(before(SCHEDULE)).unwrap_or(list.len()), pass.into());
    }

    // Of the pass's places, those that were not asked for stay as they were.
    let (had, all) =
        (places(&base.pipeline(Some(subject))?, pass), variant.pipeline(Some(subject))?);
    let added = places(&all, name);
    let others = places(&all, pass).into_iter();
    let unwanted = others.filter(|place| !had.contains(place) && !added.contains(place));
    variant.config.options.disabled.extend(unwanted.map(|place| exact(&place)));
    if added.is_empty() {
        let labels: Vec<_> = all.steps().iter().map(Step::label).collect();
        return Err(Error::refused(OptionsError::unknown("place", name, &labels)));
    }
    Ok(Change::new(name, variant, true, added))
}

impl Change {
    fn new(name: &str, variant: Variant, is_added: bool, places: Vec<String>) -> Self {
        Self { name: name.into(), variant, is_added, places }
    }

    /// A name for each of its places, which selects that place alone.
    pub fn exact_places(&self) -> impl Iterator<Item = String> {
        self.places.iter().map(|place| exact(place))
    }

    /// The members of `cases` that measure this pass's places.
    pub fn own(&self, cases: &[Rc<PassCase>]) -> Vec<Rc<PassCase>> {
        let is_own = |case: &&Rc<PassCase>| self.places.iter().any(|place| place == case.name());
        cases.iter().filter(is_own).cloned().collect()
    }
}

/// The name that selects only this place. A label without `#` would select every place of its pass.
fn exact(label: &str) -> String {
    if label.contains('#') { label.into() } else { format!("{label}#1") }
}

fn places(pipeline: &Pipeline, name: &str) -> Vec<String> {
    let named = pipeline.steps().iter().filter(|step| step.is_named(name));
    named.map(|step| step.label().into()).collect()
}
