//! `bench payoff` is an ablation study: it compiles and runs a program with and without each pass,
//! and sets the compile time that the pass costs against the run time that it saves.
//!
//! `sides` decides which pipelines to compare. Each fork compiles them all together (`builds`), and
//! then times fresh instances of that code in pairs (`case`). `verdict` draws the conclusions
//! from times, and `counts` from instructions.

mod builds;
mod case;
mod counts;
mod sides;
mod verdict;

use std::rc::Rc;

use serde_json::json;
use tare_ir::FuncId;
use tare_jit::{Mode, Tier};
use tare_report::Kind;

use crate::program::OutputChecker;
use crate::{Error, Input, PassBench, PassCase, RunBench, Suite, Variant};
use case::PayoffCase;

use sides::Change;
pub(crate) use verdict::conclude;

/// The row that compares the pipeline with itself.
const CONTROL: &str = "control";

/// A program, and the passes whose worth to it is wanted.
pub struct PayoffBench {
    program: RunBench,
    passes: Vec<String>,
    /// Functions that take the entry's arguments, and each get rows of their own in its place.
    pub functions: Vec<FuncId>,
    /// Whether counts say which functions each pass helped and hurt.
    pub by_function: bool,
}

impl PayoffBench {
    /// Without `passes`, there is a row for each pass that runs on the program.
    pub fn new(program: RunBench, passes: &[String]) -> Self {
        Self { program, passes: passes.into(), functions: vec![], by_function: false }
    }

    /// Refuses what cannot be measured, without the cost of setting up.
    pub fn check(&self, variants: &[Variant]) -> Result<(), Error> {
        variants.iter().try_for_each(|variant| self.changes(variant).map(drop))
    }

    /// For each variant, a row for the control and one for each pass.
    pub fn suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        let mut suite = self.program.empty_suite(Kind::Payoff, variants)?;
        if self.functions.is_empty() {
            self.add_rows(&mut suite, &self.program, variants)?;
        }
        for &function in &self.functions {
            let mut program = self.program.clone();
            program.entry.iter_mut().for_each(|entry| entry.0 = function);
            let first = suite.outline.results.len();
            self.add_rows(&mut suite, &program, variants)?;
            for row in &mut suite.outline.results[first..] {
                row.params.insert(
                    "function".into(),
                    program.subject.module.functions[function].name.clone(),
                );
            }
        }
        Ok(suite)
    }

    fn add_rows(
        &self,
        suite: &mut Suite,
        program: &RunBench,
        variants: &[Variant],
    ) -> Result<(), Error> {
        let checker = Rc::new(OutputChecker::new(program));
        let mut places = fastrand::Rng::with_seed(program.launch.seed.into());
        for variant in variants {
            let changes = self.changes(variant)?;
            let sides = changes.iter().map(|change| &change.variant);
            let sides: Vec<_> = [variant].into_iter().chain(sides).collect();
            let mut builds = builds::compile(program, &sides)?.into_iter().map(Rc::new);
            let base = builds.next().expect("there is a build for each side");

            let kept = changes.iter().filter(|change| !change.is_added);
            let kept = self.weights(kept, variant)?;
            let mut params = variant.params.clone();
            params.insert("input".into(), self.program.subject.short_name().into());
            for (change, build) in changes.iter().zip(builds) {
                let (weights, with, without) = if change.is_added {
                    (self.weights([change].into_iter(), &change.variant)?, build, base.clone())
                } else {
                    (change.own(&kept), base.clone(), build)
                };
                let mut case = PayoffCase::new(
                    &change.name,
                    weights,
                    [with, without],
                    checker.clone(),
                    places.fork(),
                );
                case.by_function = self.by_function;
                suite.add(&change.name, params.clone(), case);
                let row = suite.outline.results.last_mut().expect("it was just added");
                row.details.extend(change.is_added.then(|| ("added".into(), json!(true))));
            }
        }
        Ok(())
    }

    fn changes(&self, variant: &Variant) -> Result<Vec<Change>, Error> {
        if (variant.config.mode, variant.config.tier) != (Mode::Jit, Tier::Eager) {
            return Err(Error::refused(
                "`bench payoff` compares whole compiles to machine code; \
                 leave out `--engine interp`, `--tier lazy` and `--tier adaptive`",
            ));
        }
        sides::changes(variant, &self.program.subject, &self.passes)
    }

    /// The cases of `bench passes` that give these passes' own time.
    fn weights<'a>(
        &self,
        changes: impl Iterator<Item = &'a Change>,
        variant: &Variant,
    ) -> Result<Vec<Rc<PassCase>>, Error> {
        let passes = changes.flat_map(Change::exact_places).collect();
        let inputs = Input::each(std::slice::from_ref(&self.program.subject));
        let bench = PassBench { passes, ..PassBench::default() };
        let cases = bench.cases(&inputs, std::slice::from_ref(variant))?;
        Ok(cases.into_iter().map(Rc::new).collect())
    }
}
