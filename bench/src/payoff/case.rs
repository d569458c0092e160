//! One row of `bench payoff`: the pass by itself, then the program with it and without it.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::builds::Build;
use super::{CONTROL, counts};
use crate::harness::{Case, Meter, clock};
use crate::program::OutputChecker;
use crate::statistics::median;
use crate::{Error, PassCase, Reading};

pub(super) const RUN_WITH: &str = "run.with";
pub(super) const RUN_WITHOUT: &str = "run.without";
pub(super) const COMPILE_WITH: &str = "compile.with";
pub(super) const DELTA: &str = "compile.delta";

/// A small pass is repeated for this long, so that its time is not that of cold caches.
const WEIGHING: Duration = Duration::from_millis(3);

pub(super) struct PayoffCase {
    /// The cases that measure the pass itself, one for each of its places in the pipeline.
    weights: Vec<Rc<PassCase>>,
    /// With the pass, and without it.
    builds: [Rc<Build>; 2],
    checker: Rc<OutputChecker>,
    is_timed: bool,
    /// Whether instructions are also counted by function.
    pub by_function: bool,
    first_side: usize,
    /// Randomizes the code's addresses in each run, so that a lucky alignment cannot favour one
    /// build.
    places: fastrand::Rng,
}

impl PayoffCase {
    pub fn new(
        name: &str,
        weights: Vec<Rc<PassCase>>,
        builds: [Rc<Build>; 2],
        checker: Rc<OutputChecker>,
        mut places: fastrand::Rng,
    ) -> Self {
        let is_timed = name == CONTROL || !builds[0].code.has_same_code_as(&builds[1].code);
        let first_side = places.usize(..2);
        Self { weights, builds, checker, is_timed, by_function: false, first_side, places }
    }

    fn run_side(&mut self, side: usize, meter: &mut Meter<'_>) -> Result<Duration, Error> {
        let (build, mut run) = (&self.builds[side], Meter::default());
        if let Some((cost, _)) = build.counted.get() {
            return Ok(*cost);
        }
        run.by_function = self.by_function.then(Default::default);
        self.checker.run(&build.variant, self.places.u32(..), &mut run)?;
        meter.warnings.append(&mut run.warnings);
        meter.witness = meter.witness.take().or(run.witness);
        if clock::is_counting() {
            build.counted.get_or_init(|| (run.elapsed, run.by_function));
        }
        Ok(run.elapsed)
    }

    fn record_compiles(&self, meter: &mut Meter<'_>) {
        let [with, without] = &self.builds;
        let deltas: Vec<_> = with.times.iter().zip(&without.times).map(|(a, b)| a - b).collect();
        meter.record(clock::reading([DELTA, counts::DELTA], false, median(&deltas)));
        meter.record(clock::reading(
            [COMPILE_WITH, counts::COMPILE_WITH],
            false,
            median(&with.times),
        ));
        let [with, without] = [with, without].map(|build| build.code.code_bytes().max(1) as f64);
        meter.record(Reading::count("code.ratio", "ratio", without / with));
    }
}

impl Case for PayoffCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        let (start, mut ops) = (Instant::now(), 0);
        while ops == 0 || start.elapsed() < WEIGHING && !clock::is_counting() {
            self.weights.iter().try_for_each(|place| place.weigh(meter))?;
            ops += 1;
        }
        if self.is_timed {
            self.first_side ^= 1;
            for side in [self.first_side, self.first_side ^ 1] {
                let cost = self.run_side(side, meter)?.as_nanos().max(1) as f64;
                let names = [[RUN_WITH, counts::WITH], [RUN_WITHOUT, counts::WITHOUT]];
                meter.record(clock::reading(names[side], false, cost));
            }
            if let [Some((_, Some(with))), Some((_, Some(without)))] =
                self.builds.each_ref().map(|build| build.counted.get())
            {
                meter.details.push((counts::FUNCTIONS.into(), counts::changes(with, without)));
            }
        }
        self.record_compiles(meter);
        Ok(ops)
    }
}
