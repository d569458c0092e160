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
    /// If this is greater, a benchmark of whole runs gets as many processes as its time allows, up to this.
    pub most_forks: u32,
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
    /// Whether this is the plan of the fork that counts instructions.
    pub is_counting: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            forks: 5,
            most_forks: 0,

            warmup: None,
            iterations: None,
            usual_iterations: 5,
            time: Duration::from_millis(20),
            seed: fastrand::u32(..),
            patience: Duration::from_millis(300),
            is_counting: false,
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

    /// The plan for a suite of so many parts. Each of several parts is large, so one op of a row is a
    /// long enough iteration, and setting the part up has warmed the code.
    pub(super) fn for_parts(&self, parts: u64) -> Plan {
        match parts {
            1 => self.clone(),
            _ => Plan {
                warmup: self.warmup.or(Some(0)),
                iterations: self.iterations.or(Some(1)),
                time: Duration::ZERO,
                ..self.clone()
            },
        }
    }

    /// The number of forks for whole runs, given the time that each row took in the first. A whole run is
    /// one noisy sample, so forks are what narrows its interval. The choice does not depend on the results,
    /// and so cannot bias a verdict.
    pub(super) fn forks_for(&self, time_per_row: Duration) -> u32 {
        const BUDGET_PER_ROW: Duration = Duration::from_secs(15);
        (BUDGET_PER_ROW.div_duration_f64(time_per_row) as u32).min(self.most_forks).max(self.forks)
    }

    /// The plan of the fork that counts instructions, which repeat.
    pub(super) fn once() -> Plan {
        let (warmup, iterations) = (Some(0), Some(1));
        Plan {
            forks: 1,
            warmup,
            iterations,
            time: Duration::ZERO,
            is_counting: true,
            ..Plan::default()
        }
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
