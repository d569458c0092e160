//! One row of `bench payoff`: the pass by itself, then the program with it and without it.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::CONTROL;
use super::builds::Build;
use crate::harness::{Case, Meter};
use crate::program::Referee;
use crate::statistics::median;
use crate::{Error, PassCase, Reading};

pub(super) const RUN_WITH: &str = "run.with";
pub(super) const RUN_WITHOUT: &str = "run.without";
pub(super) const COMPILE_WITH: &str = "compile.with";
pub(super) const DELTA: &str = "compile.delta";

/// A small pass is repeated for this long, so that its time is not that of cold caches.
const WEIGHING: Duration = Duration::from_millis(3);

pub(super) struct PayoffCase {
    /// The pass in each of its places.
    weights: Vec<Rc<PassCase>>,
    /// With the pass, and without it.
    builds: [Rc<Build>; 2],
    referee: Rc<Referee>,
    is_timed: bool,
    first_side: usize,
    /// Each run has its code at other addresses, so that no build keeps a lucky place.
    places: fastrand::Rng,
}

impl PayoffCase {
    pub fn new(
        name: &str,
        weights: Vec<Rc<PassCase>>,
        builds: [Rc<Build>; 2],
        referee: Rc<Referee>,
        mut places: fastrand::Rng,
    ) -> Self {
        let is_timed = name == CONTROL || !builds[0].code.has_same_code_as(&builds[1].code);
        let first_side = places.usize(..2);
        Self { weights, builds, referee, is_timed, first_side, places }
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
                let mut run = Meter::default();
                self.referee.run(&self.builds[side].variant, self.places.u32(..), &mut run)?;
                meter.warnings.append(&mut run.warnings);
                meter.witness = meter.witness.take().or(run.witness);
                let time = run.elapsed.as_nanos().max(1) as f64;
                meter.record(Reading::estimate([RUN_WITH, RUN_WITHOUT][side], "ns", time));
            }
        }
        self.record_compiles(meter);
        Ok(ops)
    }
}
