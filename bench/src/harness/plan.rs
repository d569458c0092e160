//! The numbers of forks and iterations that a benchmark runs.

use std::time::Duration;

use serde_json::{Map, Value};

/// How many forks and iterations to run, and for how long.
///
/// Unless a number of iterations is given, a slow row runs fewer, so that one costly row cannot
/// hold up the answer.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The number of processes; at least one.
    pub forks: u32,
    /// The iterations of each row that run first and are discarded. Without a number there is one,
    /// unless the row is slow.
    pub warmup: Option<u32>,
    /// The iterations of each row that are measured in each fork; at least one.
    pub iterations: Option<u32>,
    /// The iterations that a row gets if no number is given and the row is not slow.
    pub usual_iterations: u32,
    /// An iteration repeats its op until this much time has passed, set-up included.
    pub time: Duration,
    /// Decides where each fork places generated code.
    pub seed: u32,
    /// The least time that a row gets in each fork before it counts as slow.
    pub patience: Duration,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            forks: 5,
            warmup: None,
            iterations: None,
            usual_iterations: 5,
            time: Duration::from_millis(20),
            seed: fastrand::u32(..),
            patience: Duration::from_millis(300),
        }
    }
}

impl Plan {
    /// One fork and a few short iterations: exact counts, and rough times.
    pub fn quick() -> Self {
        let (time, patience) = (Duration::from_millis(5), Duration::from_millis(100));
        Self { forks: 1, usual_iterations: 3, time, patience, ..Self::default() }
    }

    /// Enough to tell two builds apart, with a verdict for each of many rows.
    pub fn thorough() -> Self {
        Self { forks: 10, usual_iterations: 15, time: Duration::from_millis(5), ..Self::default() }
    }

    pub(super) fn warmups(&self) -> u32 {
        self.warmup.unwrap_or(1)
    }

    pub(super) fn most_iterations(&self) -> u32 {
        self.iterations.unwrap_or(self.usual_iterations)
    }

    /// Whether an iteration that took `wall` was long enough to be its own warm-up.
    pub(super) fn warms_itself(&self, wall: Duration) -> bool {
        self.warmup.is_none() && wall >= self.allowance()
    }

    /// Whether a row is finished in this fork, after `measured` iterations that took `spent` in
    /// all.
    pub(super) fn is_enough(&self, measured: u32, spent: Duration) -> bool {
        let out_of_time = self.iterations.is_none() && spent >= self.allowance();
        measured >= self.most_iterations() || (measured > 0 && out_of_time)
    }

    fn allowance(&self) -> Duration {
        let planned =
            self.time.saturating_mul(self.most_iterations().saturating_add(self.warmups()));
        self.patience.max(planned.saturating_mul(2))
    }

    pub(super) fn record(&self, settings: &mut Map<String, Value>) {
        settings.insert("forks".into(), self.forks.into());
        settings.insert("warmup".into(), self.warmups().into());
        settings.insert("iterations".into(), self.most_iterations().into());
        settings.insert("time_ms".into(), (self.time.as_millis() as u64).into());
        settings.insert("seed".into(), self.seed.into());
    }
}
