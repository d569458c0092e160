//! One row of `bench payoff`: the pass by itself, then the program with it and without it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::CONTROL;
use super::builds::Build;
use crate::harness::{Case, Meter};
use crate::run::Behaviour;
use crate::statistics::median;
use crate::{Error, PassCase, Reading, RunBench};

pub(super) const RUN_WITH: &str = "run.with";
pub(super) const RUN_WITHOUT: &str = "run.without";
pub(super) const COMPILE_WITH: &str = "compile.with";
pub(super) const DELTA: &str = "compile.delta";
/// These two become warnings.
pub(super) const STATUS: &str = "exit.status";
pub(super) const UNSTEADY: &str = "output.unsteady";

/// A small pass is repeated for this long, so that its time is not that of cold caches.
const WEIGHING: Duration = Duration::from_millis(3);
/// How often a program must agree with itself before a pass is blamed for another output.
const SECOND_OPINIONS: usize = 3;

pub(super) struct PayoffCase {
    /// The pass in each of its places.
    weights: Vec<Rc<PassCase>>,
    /// With the pass, and without it.
    builds: [Rc<Build>; 2],
    referee: Rc<Referee>,
    is_timed: bool,
    first_side: usize,
}

impl PayoffCase {
    pub fn new(
        name: &str,
        weights: Vec<Rc<PassCase>>,
        builds: [Rc<Build>; 2],
        referee: Rc<Referee>,
    ) -> Self {
        let is_timed = name == CONTROL || !builds[0].code.has_same_code_as(&builds[1].code);
        let first_side = referee.rng.borrow_mut().usize(..2);
        Self { weights, builds, referee, is_timed, first_side }
    }

    fn record_compiles(&self, meter: &mut Meter<'_>) {
        let [with, without] = &self.builds;
        let deltas: Vec<_> = with.times.iter().zip(&without.times).map(|(a, b)| a - b).collect();
        meter.record(Reading::estimate(DELTA, "ns", median(&deltas)));
        meter.record(Reading::estimate(COMPILE_WITH, "ns", median(&with.times)));
        let [with, without] = [with, without].map(|build| build.code.code_bytes().max(1) as f64);
        meter.record(Reading::count("code.ratio", "ratio", without / with));
    }
}

impl Case for PayoffCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        let (start, mut ops) = (Instant::now(), 0);
        while ops == 0 || start.elapsed() < WEIGHING {
            self.weights.iter().try_for_each(|place| place.weigh(meter))?;
            ops += 1;
        }
        if self.is_timed {
            self.first_side ^= 1;
            for side in [self.first_side, self.first_side ^ 1] {
                let time = self.referee.time(&self.builds[side])?;
                meter.record(Reading::estimate([RUN_WITH, RUN_WITHOUT][side], "ns", time));
            }
            self.referee.record_findings(meter);
        }
        self.record_compiles(meter);
        Ok(ops)
    }
}

/// Runs builds, and holds them all to one behaviour.
pub(super) struct Referee {
    program: RunBench,
    base: Rc<Build>,
    /// The first run's behaviour, with the build that showed it.
    first: OnceCell<(Behaviour, Rc<Build>)>,
    is_unsteady: Cell<bool>,
    rng: RefCell<fastrand::Rng>,
}

impl Referee {
    pub fn new(program: &RunBench, base: Rc<Build>) -> Self {
        let rng = RefCell::new(fastrand::Rng::with_seed(program.launch.seed.into()));
        let (first, is_unsteady) = Default::default();
        Self { program: program.clone(), base, first, is_unsteady, rng }
    }

    /// The nanoseconds of one run.
    fn time(&self, build: &Rc<Build>) -> Result<f64, Error> {
        let (seen, time) = self.run(build)?;
        match self.first.get() {
            None => drop(self.first.set((seen, build.clone()))),
            Some(_) if self.is_unsteady.get() => {}
            Some((expected, first)) => {
                if let Some(difference) = expected.difference(&seen) {
                    self.blame(expected, [first, build], &difference)?;
                }
            }
        }
        Ok(time.as_nanos().max(1) as f64)
    }

    /// Each run has its code at other addresses, so that no build keeps a lucky place.
    fn run(&self, build: &Build) -> Result<(Behaviour, Duration), Error> {
        let (mut program, mut meter) = (self.program.clone(), Meter::default());
        program.launch.seed = self.rng.borrow_mut().u32(..);
        Ok((program.run(&build.variant, &mut meter)?, meter.elapsed))
    }

    /// Fails, unless the program does not even agree with itself.
    fn blame(
        &self,
        expected: &Behaviour,
        [first, other]: [&Rc<Build>; 2],
        difference: &str,
    ) -> Result<(), Error> {
        let mut is_unsteady = first.code.has_same_code_as(&other.code);
        for _ in 0..SECOND_OPINIONS {
            is_unsteady = is_unsteady || self.run(first)?.0 != *expected;
        }
        self.is_unsteady.set(is_unsteady);
        if is_unsteady {
            return Ok(());
        }
        let culprit = if Rc::ptr_eq(other, &self.base) { first } else { other };
        Err(Error::Program(format!(
            "{} behaves differently with {}: {difference}; `tare bisect` finds the function",
            self.program.source.module.name,
            culprit.variant.label()
        )))
    }

    fn record_findings(&self, meter: &mut Meter<'_>) {
        let status = self.first.get().map_or(0, |(behaviour, _)| behaviour.status);
        meter.record(Reading::count(STATUS, "", status.into()));
        meter.record(Reading::count(UNSTEADY, "", self.is_unsteady.get().into()));
    }
}
