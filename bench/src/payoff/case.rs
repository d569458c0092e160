//! One row of `bench payoff`: the pass by itself, then the program with it and without it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::builds::Build;
use super::{CONTROL, counts};
use crate::harness::{Case, INSTRUCTIONS, Meter, SAME_CODE, clock};
use crate::program::{OutputChecker, Part, Whole};
use crate::statistics::median;
use crate::{Error, PassCase, Reading, Variant};

pub(super) const RUN_WITH: &str = "run.with";
pub(super) const RUN_WITHOUT: &str = "run.without";
pub(super) const WHOLE_WITHOUT: &str = "whole.without";
pub(super) const COMPILE_WITH: &str = "compile.with";
pub(super) const DELTA: &str = "compile.delta";

/// A small pass is repeated for this long, so that its time is not that of cold caches.
const WEIGHING: Duration = Duration::from_millis(3);

/// The program under one pipeline.
pub(super) struct Side {
    variant: Rc<Variant>,
    /// In the eager tier, the code that its instances install. Otherwise each run compiles for itself.
    build: Option<Build>,
    /// Its run in instructions, which is kept because several rows can share one side.
    counted: OnceCell<Rc<Run>>,
}

/// What one run cost.
struct Run {
    /// Without compiling.
    cost: f64,
    whole: Option<Whole>,
    by_function: Option<BTreeMap<String, u64>>,
}

impl Side {
    pub fn new(variant: &Variant, build: Option<Build>) -> Rc<Side> {
        let precompiled = build.as_ref().map(|build| build.code.clone());
        let variant = Rc::new(Variant { precompiled, ..variant.clone() });
        Rc::new(Side { variant, build, counted: OnceCell::new() })
    }
}

pub(super) struct PayoffCase {
    /// The cases that measure the pass itself, one for each of its places in the pipeline.
    weights: Vec<Rc<PassCase>>,
    /// With the pass, and without it.
    sides: [Rc<Side>; 2],
    checker: Rc<OutputChecker>,
    is_timed: bool,
    /// Whether instructions are also counted by function.
    pub by_function: bool,
    first_side: usize,
    /// Randomizes the code's addresses in each run, so that a lucky alignment cannot favour one
    /// side.
    places: fastrand::Rng,
}

impl PayoffCase {
    pub fn new(
        name: &str,
        weights: Vec<Rc<PassCase>>,
        sides: [Rc<Side>; 2],
        checker: Rc<OutputChecker>,
        mut places: fastrand::Rng,
    ) -> Self {
        let builds = sides[0].build.as_ref().zip(sides[1].build.as_ref());
        let is_timed =
            name == CONTROL || builds.is_none_or(|(a, b)| !a.code.has_same_code_as(&b.code));
        let first_side = places.usize(..2);
        Self { weights, sides, checker, is_timed, by_function: false, first_side, places }
    }

    fn run_side(&mut self, side: usize, meter: &mut Meter<'_>) -> Result<Rc<Run>, Error> {
        let (side, mut own) = (&self.sides[side], Meter::default());
        if let Some(run) = side.counted.get() {
            return Ok(run.clone());
        }
        own.by_function = self.by_function.then(Default::default);
        self.checker.run(&side.variant, self.places.u32(..), &mut own)?;
        meter.warnings.append(&mut own.warnings);
        meter.witness = meter.witness.take().or(own.witness);
        let cost =
            own.whole.as_ref().map_or(own.elapsed.as_nanos() as f64, |it| it.total - it.compiling);
        let run =
            Rc::new(Run { cost: cost.max(1.0), whole: own.whole, by_function: own.by_function });
        if clock::is_counting() {
            side.counted.get_or_init(|| run.clone());
        }
        Ok(run)
    }

    fn run_both(&mut self, meter: &mut Meter<'_>) -> Result<(), Error> {
        self.first_side ^= 1;
        let mut runs =
            [self.run_side(self.first_side, meter)?, self.run_side(self.first_side ^ 1, meter)?];
        runs.rotate_left(self.first_side);
        let [with, without] = &runs;
        meter.record(clock::reading([RUN_WITH, counts::WITH], false, with.cost));
        meter.record(clock::reading([RUN_WITHOUT, counts::WITHOUT], false, without.cost));
        if let Some((with, without)) = with.whole.as_ref().zip(without.whole.as_ref()) {
            record_wholes(with, without, meter);
        }
        let functions = with.by_function.as_ref().zip(without.by_function.as_ref());
        if let Some((with, without)) = functions.filter(|_| clock::is_counting()) {
            meter.details.push((counts::FUNCTIONS.into(), counts::changes(with, without)));
        }
        Ok(())
    }
}

fn record_wholes(with: &Whole, without: &Whole, meter: &mut Meter<'_>) {
    with.record(meter);
    meter.record(clock::reading([WHOLE_WITHOUT, counts::WHOLE_WITHOUT], true, without.total));
    let sizes = [with.code_bytes, without.code_bytes];
    record_compiles(with.compiling, with.compiling - without.compiling, sizes, meter);
    if let Some((with, without)) = with.parts.zip(without.parts) {
        for part in Part::ALL.into_iter().filter(|&part| part != Part::Compiling) {
            let (name, delta) =
                (format!("{}.delta", part.name()), with[part as usize] - without[part as usize]);
            meter.record(clock::reading([&name, &format!("{INSTRUCTIONS}.{name}")], false, delta));
        }
    }
    let is_same = with.code_hash.is_some() && with.code_hash == without.code_hash;
    meter.record(Reading::count(SAME_CODE, "", is_same.into()));
    if !with.has_optimized {
        let warning = "no function got hot enough to be optimized; give the program more work, or use `--tier eager`";
        meter.warnings.insert(warning.into());
    }
}

/// `sizes` are those of the optimized code, with the pass and without it.
fn record_compiles(with: f64, delta: f64, sizes: [usize; 2], meter: &mut Meter<'_>) {
    meter.record(clock::reading([DELTA, counts::DELTA], false, delta));
    meter.record(clock::reading([COMPILE_WITH, counts::COMPILE_WITH], false, with));
    meter.record(Reading::count(
        "code.ratio",
        "ratio",
        sizes[1].max(1) as f64 / sizes[0].max(1) as f64,
    ));
}

impl Case for PayoffCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        let (start, mut ops) = (Instant::now(), 0);
        while ops == 0 || start.elapsed() < WEIGHING && !clock::is_counting() {
            self.weights.iter().try_for_each(|place| place.weigh(meter))?;
            ops += 1;
        }
        // Only the pass is inside the measured region, so a profiler has nothing more to see.
        if self.is_timed && !meter.is_disturbed() {
            self.run_both(meter)?;
        }
        if let [Some(with), Some(without)] = self.sides.each_ref().map(|side| side.build.as_ref()) {
            let deltas: Vec<_> =
                with.times.iter().zip(&without.times).map(|(a, b)| a - b).collect();
            let sizes = [with, without].map(|build| build.code.code_bytes());
            record_compiles(median(&with.times), median(&deltas), sizes, meter);
        }
        Ok(ops)
    }
}
