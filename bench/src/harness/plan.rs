//! How much to measure.

use std::time::Duration;

use serde_json::{Map, Value};

/// How many forks and iterations to run, and for how long.
///
/// Unless a number of iterations is given, a slow row runs fewer, so that one costly row cannot
/// hold up the answer.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) forks: u32,
    pub(super) warmup: u32,
    pub(super) iterations: u32,
    pub(super) time: Duration,
    pub(super) seed: u32,
    /// The least time that a row gets in each fork before its iterations are cut short.
    patience: Duration,
    warmup_is_given: bool,
    iterations_are_given: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            forks: 5,
            warmup: 1,
            iterations: 5,
            time: Duration::from_millis(20),
            seed: fastrand::u32(..),
            patience: Duration::from_millis(300),
            warmup_is_given: false,
            iterations_are_given: false,
        }
    }
}

impl Plan {
    /// One fork and a few short iterations: exact counts, and rough times.
    pub fn quick() -> Self {
        let (time, patience) = (Duration::from_millis(5), Duration::from_millis(100));
        Self { forks: 1, iterations: 3, time, patience, ..Self::default() }
    }

    /// Enough to tell two builds apart, with a verdict for each of many rows.
    pub fn thorough() -> Self {
        Self { forks: 10, iterations: 15, time: Duration::from_millis(5), ..Self::default() }
    }

    /// The number of processes; at least one.
    pub fn forks(self, forks: u32) -> Self {
        Self { forks: forks.max(1), ..self }
    }

    /// Exactly this many iterations of each row are run first, and thrown away.
    pub fn warmup(self, warmup: u32) -> Self {
        Self { warmup, warmup_is_given: true, ..self }
    }

    /// Exactly this many iterations of each row are measured in each fork; at least one.
    pub fn iterations(self, iterations: u32) -> Self {
        Self { iterations: iterations.max(1), iterations_are_given: true, ..self }
    }

    /// An iteration repeats its op until this much time has passed, set-up included.
    pub fn time(self, time: Duration) -> Self {
        Self { time, ..self }
    }

    /// Decides where each fork places generated code.
    pub fn seed(self, seed: u32) -> Self {
        Self { seed, ..self }
    }

    /// Whether an iteration that took `wall` was long enough to be its own warm-up.
    pub(super) fn warms_itself(&self, wall: Duration) -> bool {
        !self.warmup_is_given && wall >= self.allowance()
    }

    /// Whether a row has had its share of a fork.
    pub(super) fn is_enough(&self, measured: u32, spent: Duration) -> bool {
        let out_of_time = !self.iterations_are_given && spent >= self.allowance();
        measured >= self.iterations || (measured > 0 && out_of_time)
    }

    fn allowance(&self) -> Duration {
        let planned = self.time.saturating_mul(self.iterations.saturating_add(self.warmup));
        self.patience.max(planned.saturating_mul(2))
    }

    pub(super) fn record(&self, settings: &mut Map<String, Value>) {
        settings.insert("forks".into(), self.forks.into());
        settings.insert("warmup".into(), self.warmup.into());
        settings.insert("iterations".into(), self.iterations.into());
        settings.insert("time_ms".into(), (self.time.as_millis() as u64).into());
        settings.insert("seed".into(), self.seed.into());
    }
}
