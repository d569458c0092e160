//! `bench passes` measures each pass in isolation, by record and replay.
//!
//! One unmeasured compile records the graphs that reach each pass (`recorder`). Each iteration then
//! runs the pass on fresh copies of those graphs (`case`), and the copying is not measured.

mod case;
mod growth;
mod phases;
mod recorder;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use tare_corpus::shapes::{SHAPES, Shape};
use tare_front::Loaded;
use tare_jit::Phase;
use tare_passes::{OptionsError, Step};
use tare_report::{Kind, Params};

pub use case::{Batch, PassCase};
pub(crate) use growth::conclude;

use crate::{Error, Selection, Subject, Suite, Variant};
use case::Item;
use recorder::Recorder;

/// The rows that are not steps of the pipeline.
const NOOP: &str = "noop";
const CLONE: &str = "clone";
const FRONTEND: &str = "frontend";
const PREPARE: &str = "prepare";
const LOWER: &str = "lower";
const CRANELIFT: &str = "cranelift";

/// Whether the row counts towards a compile's total. The controls do not, and Cranelift's phases
/// are already in the row `cranelift`.
pub(crate) fn is_part_of_compile(row: &str) -> bool {
    ![NOOP, CLONE].contains(&row) && !is_phase(row)
}

fn is_phase(row: &str) -> bool {
    Phase::ALL.iter().any(|phase| phase.name() == row)
}

/// The sizes of the generated graphs, in nodes. They span a factor of ten, evenly on a logarithmic
/// scale.
const SIZES: [usize; 3] = [10_000, 31_600, 100_000];

/// Programs whose functions are weighed together, as one op.
pub struct Input {
    name: String,
    subjects: Vec<Subject>,
}

impl Input {
    /// All the samples that come with tare.
    pub fn samples() -> Result<Self, Error> {
        let subjects = tare_corpus::samples().iter().map(Subject::sample);
        Ok(Self { name: "samples".into(), subjects: subjects.collect::<Result<_, _>>()? })
    }

    /// One input for each program, named without its folder unless two would then be alike.
    pub fn each(subjects: &[Subject]) -> Vec<Self> {
        let input = |subject: &Subject| {
            let alike = subjects.iter().filter(|other| other.short_name() == subject.short_name());
            let name = if alike.count() > 1 { &subject.module.name } else { subject.short_name() };
            Self { name: name.into(), subjects: vec![subject.clone()] }
        };
        subjects.iter().map(input).collect()
    }

    /// Its programs.
    pub fn subjects(&self) -> &[Subject] {
        &self.subjects
    }
}

/// Which passes to weigh, on which functions.
#[derive(Clone, Debug, Default)]
pub struct PassBench {
    /// The rows to keep, as `gvn` or `gvn#2`; all if empty.
    pub passes: Vec<String>,
    /// Patterns for the functions to weigh them on; all if empty.
    pub functions: Vec<String>,
    /// Whether each function gets rows of its own.
    pub by_function: bool,
}

impl PassBench {
    /// The cost of each pass on each input, under each variant.
    pub fn suite(&self, inputs: &[Input], variants: &[Variant]) -> Result<Suite, Error> {
        let mut suite = self.empty_suite(variants)?;
        for case in self.cases_noted_in(&mut suite, inputs, variants)? {
            self.add(&mut suite, case);
        }
        Ok(suite)
    }

    /// The same cases, for another harness to run.
    pub fn cases(&self, inputs: &[Input], variants: &[Variant]) -> Result<Vec<PassCase>, Error> {
        self.cases_noted_in(&mut self.empty_suite(variants)?, inputs, variants)
    }

    /// How the cost of each pass grows on each generated shape.
    pub fn scaling_suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        let mut suite = self.empty_suite(variants)?;
        suite.set("sizes", json!(SIZES));
        let named = |row: &str| !self.passes.is_empty() && self.wants(row);
        if let Some(row) = [FRONTEND, PREPARE].into_iter().find(|row| named(row)) {
            return Err(Error::refused(format!("generated graphs have no `{row}` to weigh")));
        }
        let wanted = |row: &str| match row {
            NOOP | CLONE | FRONTEND | PREPARE | LOWER | CRANELIFT => named(row),
            _ => self.wants(row),
        };
        for (shape, size) in SHAPES.iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
            let module = Arc::new(shape.module(size));
            let subject = Subject::of(Loaded { module: module.clone(), options: Arc::default() });
            let function = module.find_function(Shape::FUNCTION).expect("a shape has its function");
            for variant in variants {
                let mut recorder = Recorder::new(variant, &subject, &wanted)?;
                recorder.add_function(function)?;
                for (name, items) in in_order(variant, recorder.rows)? {
                    let mut params = with_input(variant, shape.name());
                    params.insert(growth::SIZE.into(), size.to_string());
                    self.add(&mut suite, PassCase::new(&name, params, items));
                }
            }
        }
        Ok(suite)
    }

    fn add(&self, suite: &mut Suite, case: PassCase) {
        let has_phases = case.name == CRANELIFT;
        suite.add(&case.name.clone(), case.params.clone(), case);
        let row = suite.outline.results.last_mut().expect("it was just added");
        row.details.extend(has_phases.then(|| (phases::CHOSEN.into(), json!(self.passes))));
    }

    fn empty_suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        let mut suite = Suite::new(Kind::Passes);
        suite.note_variants(variants)?;
        suite.set("functions", json!(self.functions));
        self.check(variants)?;
        Ok(suite)
    }

    /// Refuses a pass that no variant has, without the cost of setting up.
    pub fn check(&self, variants: &[Variant]) -> Result<(), Error> {
        let mut known = vec![];
        for variant in variants {
            let new: Vec<_> =
                row_names(variant)?.into_iter().filter(|row| !known.contains(row)).collect();
            known.extend(new);
        }
        match self.passes.iter().find(|name| !known.iter().any(|row| is_named(row, name))) {
            Some(name)
                if variants.iter().any(|variant| variant.config.registry.find(name).is_some()) =>
            {
                Err(Error::refused(format!("the pass `{name}` is not in this pipeline")))
            }
            Some(name) => {
                let known: Vec<_> = known.iter().map(String::as_str).collect();
                Err(Error::refused(OptionsError::unknown("pass", name, &known)))
            }
            None => Ok(()),
        }
    }

    fn cases_noted_in(
        &self,
        suite: &mut Suite,
        inputs: &[Input],
        variants: &[Variant],
    ) -> Result<Vec<PassCase>, Error> {
        let modules = inputs.iter().flat_map(Input::subjects).map(Subject::module);
        let functions = modules.flat_map(|it| it.defined_functions().map(|id| &it.functions[id]));
        Selection::new(&self.functions)
            .check("function", &Vec::from_iter(functions))
            .map_err(Error::Refused)?;
        if !self.functions.is_empty() && self.wants(FRONTEND) {
            suite.warn("with --function, `frontend` leaves out loading the file".into());
        }
        let mut cases = vec![];
        for (place, input) in inputs.iter().enumerate() {
            if inputs[..place].iter().any(|earlier| earlier.name == input.name) {
                return Err(Error::refused(format!("{} is given twice", input.name)));
            }
            suite.note_input(&input.name, &input.subjects);
            for variant in variants {
                let params = with_input(variant, &input.name);
                for (name, items) in in_order(variant, self.record(input, variant)?)? {
                    if !self.by_function {
                        cases.push(PassCase::new(&name, params.clone(), items));
                        continue;
                    }
                    cases.extend(items.into_iter().map(|item| {
                        let mut params = params.clone();
                        params.insert("function".into(), item.name.clone());
                        PassCase::new(&name, params, vec![item])
                    }));
                }
            }
        }
        if cases.is_empty() {
            return Err(Error::refused("nothing to weigh: no function reaches a chosen pass"));
        }
        Ok(cases)
    }

    fn record(&self, input: &Input, variant: &Variant) -> Result<Rows, Error> {
        let (mut rows, wanted) = (Rows::new(), |row: &str| self.wants(row));
        let several = input.subjects.len() > 1;
        for subject in &input.subjects {
            let mut recorder = Recorder::new(variant, subject, &wanted)?;
            if self.functions.is_empty() {
                recorder.add_loading(subject);
            }
            for function in Selection::new(&self.functions).of(&subject.module) {
                recorder.add_function(function)?;
            }
            recorder.add_prepared_callees();
            for (row, mut items) in recorder.rows {
                for item in items.iter_mut().filter(|_| several) {
                    item.name = format!("{}: {}", subject.short_name(), item.name);
                }
                rows.entry(row).or_default().extend(items);
            }
        }
        Ok(rows)
    }

    fn wants(&self, row: &str) -> bool {
        let is_wanted = |name: &String| is_named(row, name) || row == CRANELIFT && is_phase(name);
        self.passes.is_empty() || self.passes.iter().any(is_wanted)
    }
}

/// Each row's work, by its name.
type Rows = BTreeMap<String, Vec<Item>>;

/// The names of all rows: first the controls, and then the stages in the order that they run.
fn row_names(variant: &Variant) -> Result<Vec<String>, Error> {
    let pipeline = variant.pipeline(None)?;
    let steps: Vec<_> = pipeline.steps().iter().map(Step::label).collect();
    let (before, after) = ([CLONE, FRONTEND, PREPARE], [LOWER, CRANELIFT]);
    if let Some(taken) = before.iter().chain(&after).find(|name| steps.contains(name)) {
        return Err(Error::refused(format!(
            "a pass cannot be called `{taken}`: a row has that name"
        )));
    }
    let control = (!steps.contains(&NOOP)).then_some(NOOP);
    Ok(control
        .into_iter()
        .chain(before)
        .chain(steps)
        .chain(after)
        .chain(Phase::ALL.map(Phase::name))
        .map(String::from)
        .collect())
}

fn in_order(variant: &Variant, mut rows: Rows) -> Result<Vec<(String, Vec<Item>)>, Error> {
    Ok(row_names(variant)?.iter().filter_map(|name| rows.remove_entry(name)).collect())
}

/// Whether `name` selects this row. A pass's name selects all its places in the pipeline, and
/// `cranelift` selects all its phases.
fn is_named(row: &str, name: &str) -> bool {
    row == name.strip_suffix("#1").unwrap_or(name)
        || row.split('#').next() == Some(name)
        || name == CRANELIFT && is_phase(row)
}

fn with_input(variant: &Variant, input: &str) -> Params {
    let mut params = variant.params.clone();
    params.insert("input".into(), input.into());
    params
}
