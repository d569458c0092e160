//! `bench passes` measures each pass in isolation, by record and replay.
//!
//! One unmeasured compile records the graphs that reach each pass (`recorder`). Each iteration then
//! runs the pass on fresh copies of those graphs (`case`), and the copying is not measured. The
//! compiles are those of the whole module, or those that a run made (`lane`). `by_pass` sums a result up.

mod by_pass;
mod case;
mod growth;
mod lane;
mod phases;
mod recorder;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use tare_corpus::shapes::{SHAPES, Shape};
use tare_front::Loaded;
use tare_jit::{Backend, Phase};
use tare_passes::{MachinePass, OptionsError, Step};
use tare_report::{Kind, Params};

pub use by_pass::by_pass;
pub use case::{Batch, PassCase};
pub(crate) use growth::conclude;

use crate::{Error, RunBench, Selection, Subject, Suite, Variant};
use case::Item;
use lane::Lane;
use recorder::{Recorder, Wanted};

/// The rows that are not steps of the pipeline.
const NOOP: &str = "noop";
const CLONE: &str = "clone";
const VALIDATE: &str = "validate";
const BASELINE: &str = "baseline";
const FRONTEND: &str = "frontend";
const PREPARE: &str = "prepare";
const LOWER: &str = "lower";
const CRANELIFT: &str = "cranelift";

/// Whether the row counts towards a compile's total. The controls do not, and Cranelift's phases
/// are already in the row `cranelift`.
pub(crate) fn is_part_of_compile(row: &str) -> bool {
    ![NOOP, CLONE].contains(&row) && !is_phase(row)
}

fn is_back_end(row: &str) -> bool {
    [LOWER, CRANELIFT].contains(&row) || is_phase(row) || MachinePass::find(row).is_some()
}

/// A stored result can have phases that Cranelift's back end has no longer.
fn is_phase(row: &str) -> bool {
    row.strip_prefix(CRANELIFT).is_some_and(|phase| phase.starts_with('.'))
}

/// The sizes of the generated graphs, in nodes. They span a factor of ten, evenly on a logarithmic
/// scale.
const SIZES: [usize; 3] = [10_000, 31_600, 100_000];

/// The nodes of one part, before inlining. Inputs of up to `UNDIVIDED` times as many stay whole, since rows
/// in one part get more iterations.
const PART_NODES: usize = 100_000;
const UNDIVIDED: usize = 3;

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
#[derive(Clone, Default)]
pub struct PassBench {
    /// The rows to keep, as `gvn` or `gvn#2`; all if empty.
    pub passes: Vec<String>,
    /// Patterns for the functions to weigh them on; all if empty.
    pub functions: Vec<String>,
    /// Whether each function gets rows of its own.
    pub by_function: bool,
    /// The run that the variants' recordings come from, if they have any.
    pub run: Option<RunBench>,
}

impl PassBench {
    /// The cost of each pass on each input, under each variant.
    pub fn suite(&self, inputs: &[Input], variants: &[Variant]) -> Result<Suite, Error> {
        self.suite_in_parts(inputs, variants, PART_NODES)
    }

    fn suite_in_parts(
        &self,
        inputs: &[Input],
        variants: &[Variant],
        part_nodes: usize,
    ) -> Result<Suite, Error> {
        let variants = &self.adapted(variants);
        let mut suite = self.empty_suite(variants)?;
        let (bench, mut lanes) = (self.clone(), self.lanes(&mut suite, inputs, variants)?);
        let nodes: usize = lanes.iter().map(|(lane, _)| lane.nodes()).sum();
        let parts = Some(nodes.div_ceil(part_nodes)).filter(|&parts| parts > UNDIVIDED);
        let (mut left, mut has_cases) = (parts.unwrap_or(1), false);
        let is_chosen = |pass: &MachinePass| self.passes.iter().any(|name| name == pass.name());
        let why = (variants.iter().find_map(|variant| variant.config.against_direct()))
            .filter(|_| MachinePass::ALL.iter().any(is_chosen))
            .map_or(String::new(), |cause| format!("; Cranelift takes them all, since {cause}"));
        suite.add_parts(left, move |suite| {
            bench.record(&mut lanes, left)?.into_iter().for_each(|case| bench.add(suite, case));
            (left, has_cases) = (left - 1, has_cases || !suite.cases.is_empty());
            match (left, has_cases, &bench.run) {
                (0, false, None) => Err(Error::refused(format!(
                    "nothing to weigh: no function reaches a chosen pass{why}"
                ))),
                (0, false, Some(_)) => Err(Error::refused(format!(
                    "nothing to weigh: the run took no chosen function through a chosen pass{why}"
                ))),
                _ => Ok(()),
            }
        })?;
        Ok(suite)
    }

    /// The same cases all at once, for another harness to run.
    pub fn cases(&self, inputs: &[Input], variants: &[Variant]) -> Result<Vec<PassCase>, Error> {
        let variants = &self.adapted(variants);
        self.record(&mut self.lanes(&mut self.empty_suite(variants)?, inputs, variants)?, 1)
    }

    /// How the cost of each pass grows on each generated shape.
    pub fn scaling_suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        let variants = &self.adapted(variants);
        let mut suite = self.empty_suite(variants)?;
        suite.set("sizes", json!(SIZES));
        let bench = self.clone();
        let named = move |row: &str| !bench.passes.is_empty() && bench.wants(row);

        if let Some(row) = [FRONTEND, PREPARE].into_iter().find(|row| named(row)) {
            return Err(Error::refused(format!("generated graphs have no `{row}` to weigh")));
        }
        let wants = self.wanted();
        let wanted: Wanted = Rc::new(move |row| match row {
            NOOP | CLONE | FRONTEND | PREPARE => named(row),
            _ if is_back_end(row) => named(row),
            _ => wants(row),
        });
        for (shape, size) in SHAPES.iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
            let module = Arc::new(shape.module(size));
            let subject = Subject::of(Loaded { module: module.clone(), options: Arc::default() });
            let function = module.find_function(Shape::FUNCTION).expect("a shape has its function");
            for variant in variants {
                let mut recorder = Recorder::new(variant, &subject, wanted.clone())?;
                recorder.add_task(&function.into())?;
                for (name, items) in in_order(variant, recorder.take_rows())? {
                    let mut params = with_input(variant, shape.name());
                    params.insert(growth::SIZE.into(), size.to_string());
                    self.add(&mut suite, PassCase::new(&name, params, items));
                }
            }
        }
        Ok(suite)
    }

    /// Asking for Cranelift's rows chooses that back end, unless the other is asked for too. It would
    /// otherwise have only the functions with vector operations to be weighed on.
    fn adapted(&self, variants: &[Variant]) -> Vec<Variant> {
        let mut variants = variants.to_vec();
        if self.passes.iter().any(|name| name == CRANELIFT || is_phase(name))
            && self.passes.iter().all(|name| MachinePass::find(name).is_none())
        {
            variants
                .iter_mut()
                .for_each(|it| _ = it.config.backend.get_or_insert(Backend::Cranelift));
        }
        variants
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
        if let Some(run) = &self.run {
            suite.set("run", true.into());
            run.note_in(&mut suite, variants)?;
        }
        self.check(variants)?;
        let asks_for_cranelift = self.passes.iter().any(|name| name == CRANELIFT || is_phase(name));
        if asks_for_cranelift
            && variants.iter().all(|it| it.config.usual_backend() == Backend::Direct)
        {
            suite.warn("Cranelift has only the functions with vector operations; `--vary backend=cranelift,direct` gives each back end all".into());
        }
        Ok(suite)
    }

    /// Refuses a pass that no variant has, without the cost of setting up.
    pub fn check(&self, variants: &[Variant]) -> Result<(), Error> {
        let of_runs = |name: &&String| [VALIDATE, BASELINE].contains(&name.as_str());
        if let Some(name) = self.passes.iter().find(of_runs).filter(|_| self.run.is_none()) {
            return Err(Error::refused(format!("only `--run` gives the row `{name}`")));
        }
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

    /// A lane for each input under each variant, with that variant as its rows are labelled.
    fn lanes(
        &self,
        suite: &mut Suite,
        inputs: &[Input],
        variants: &[Variant],
    ) -> Result<Vec<(Lane, Variant)>, Error> {
        let modules = inputs.iter().flat_map(Input::subjects).map(Subject::module);
        let functions = modules.flat_map(|it| it.defined_functions().map(|id| &it.functions[id]));
        Selection::new(&self.functions)
            .check("function", &Vec::from_iter(functions))
            .map_err(Error::Refused)?;
        if !self.functions.is_empty() && self.wants(FRONTEND) && self.run.is_none() {
            suite.warn("with --function, `frontend` leaves out loading the file".into());
        }
        let mut lanes = vec![];
        for (place, input) in inputs.iter().enumerate() {
            if inputs[..place].iter().any(|earlier| earlier.name == input.name) {
                return Err(Error::refused(format!("{} is given twice", input.name)));
            }
            suite.note_input(&input.name, &input.subjects);
            for variant in variants {
                let labelled =
                    Variant { params: with_input(variant, &input.name), ..variant.clone() };
                lanes.push((Lane::new(input, variant, &self.functions, &self.wanted())?, labelled));
            }
        }
        Ok(lanes)
    }

    /// The cases of the first of the `parts` that are left.
    fn record(&self, lanes: &mut [(Lane, Variant)], parts: usize) -> Result<Vec<PassCase>, Error> {
        let mut cases = vec![];
        for (lane, variant) in lanes {
            for (name, items) in in_order(variant, lane.record(parts)?)? {
                if !self.by_function {
                    let case = cases.push_mut(PassCase::new(&name, variant.params.clone(), items));
                    if self.run.is_some() && [BASELINE, FRONTEND].contains(&&*name) {
                        case.count_compiles();
                    }
                    continue;
                }
                cases.extend(items.into_iter().map(|item| {
                    let mut params = variant.params.clone();
                    params.insert("function".into(), item.name.clone());
                    PassCase::new(&name, params, vec![item])
                }));
            }
        }
        Ok(cases)
    }

    fn wanted(&self) -> Wanted {
        let bench = self.clone();
        Rc::new(move |row| bench.wants(row))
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
    let before = [CLONE, VALIDATE, BASELINE, FRONTEND, PREPARE];
    let after = [&[LOWER][..], &MachinePass::ALL.map(MachinePass::name), &[CRANELIFT]].concat();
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
