//! `bench payoff` is an ablation study: it compiles and runs a program with and without each pass,
//! and sets the compile time that the pass costs against the run time that it saves.
//!
//! `sides` decides which pipelines to compare, and `case` times whole runs under them in pairs. In the
//! eager tier, each fork first compiles them all together (`builds`), and times fresh instances of that
//! code. `verdict` draws the conclusions from times, and `counts` from instructions.

mod builds;
mod case;
mod counts;
mod sides;
mod verdict;

use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use tare_ir::FuncId;
use tare_jit::Mode;
use tare_report::Kind;

use crate::program::{Extent, OutputChecker};
use crate::{Error, Input, PassBench, PassCase, RunBench, Suite, Variant};
use case::{PayoffCase, Side};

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
        let program = self.program.measuring(Extent::of(variants));
        let mut suite = program.empty_suite(Kind::Payoff, variants)?;
        if self.functions.is_empty() {
            self.add_rows(&mut suite, &program, variants)?;
        }
        for &function in &self.functions {
            let mut program = program.clone();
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
            let builds =
                (program.extent == Extent::Calls).then(|| builds::compile(program, &sides));
            let mut builds = builds.transpose()?.into_iter().flatten();
            let base = Side::new(variant, builds.next());

            let kept = changes.iter().filter(|change| !change.is_added);
            let kept = weights(program, kept, variant)?;
            let mut params = variant.params.clone();
            params.insert("input".into(), self.program.subject.short_name().into());
            for change in &changes {
                let other = Side::new(&change.variant, builds.next());

                let (weights, with, without) = if change.is_added {
                    (weights(program, [change].into_iter(), &change.variant)?, other, base.clone())
                } else {
                    (change.own(&kept), base.clone(), other)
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
        if variant.config.mode != Mode::Jit {
            return Err(Error::refused(
                "`bench payoff` compares machine code; leave out `--engine interp`",
            ));
        }
        sides::changes(variant, &self.program.subject, &self.passes)
    }
}

/// The cases of `bench passes` that give these passes' own time. If whole runs are measured, the cases
/// have only the graphs that such a run compiles.
fn weights<'a>(
    program: &RunBench,
    changes: impl Iterator<Item = &'a Change>,
    variant: &Variant,
) -> Result<Vec<Rc<PassCase>>, Error> {
    let mut variant = variant.clone();
    if program.extent != Extent::Calls {
        variant.recording = Some(Arc::new(program.rehearse(&variant)?.0.recording()));
    }
    let passes = changes.flat_map(Change::exact_places).collect();
    let inputs = Input::each(std::slice::from_ref(&program.subject));
    let cases = PassBench { passes, ..PassBench::default() }.cases(&inputs, &[variant])?;
    Ok(cases.into_iter().map(Rc::new).collect())
}
