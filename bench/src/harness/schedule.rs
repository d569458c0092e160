//! Schedules the iterations within one fork of each build.
//!
//! The order is round-robin: each round runs one iteration of each row on each build. A drift in
//! the machine's speed therefore affects all rows and builds equally.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tare_report::{Kind, Report};

use super::worker::Request;
use super::{Plan, Tally, Worker};
use crate::Error;

/// How far a benchmark has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The fork that is running, from 1; 0 is the one that counts instructions.
    pub fork: u32,
    /// How many there will be.
    pub forks: u32,
    /// The share of the counting, or of all the timing, that is done, from 0 to 1.
    pub done: f64,
    /// The row that is next, or nothing while the fork sets up.
    pub row: Option<&'a str>,
}

/// A group of cases that are sent to a fork in one request, and so run back to back.
struct Turn {
    name: String,
    /// For each build, the indices of these cases in its suite. A build may lack some or all of
    /// them.
    cases: Vec<Vec<usize>>,
    warmed: u32,
    measured: u32,
    spent: Duration,
}

pub(super) fn run_fork(
    plan: &Plan,
    fork: u32,
    disturbing_profilers: &[&str],
    workers: &mut [impl Worker],
    tallies: &mut [Tally],
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let mut report = |share: f64, row: Option<&str>| {
        let done = (f64::from(fork) + share) / f64::from(plan.forks);
        progress(Progress { fork: fork + 1, forks: plan.forks, done, row });
    };
    report(0.0, None);
    let outlines = workers.iter_mut().map(Worker::outline).collect::<Result<Vec<_>, _>>()?;
    // Cores differ in speed from moment to moment, so two builds are pinned to the same one. That
    // is not done for whole programs, which are compiled on all cores.
    if workers.len() > 1 && !matches!(outlines[0].kind, Kind::Run | Kind::Payoff) {
        let core = rustix::thread::sched_getcpu();
        workers.iter_mut().for_each(|worker| worker.pin(core));
    }
    let mut turns = turns(&outlines, plan);
    for (tally, outline) in tallies.iter_mut().zip(outlines) {
        tally.begin_fork(outline)?;
    }

    let rounds = f64::from(plan.warmups()) + f64::from(plan.most_iterations());
    let mut builds: Vec<_> = (0..workers.len()).collect();
    builds.rotate_left(fork as usize % workers.len());
    let mut round = 0.0;
    while !turns.is_empty() {
        let count = turns.len() as f64;
        for (place, turn) in turns.iter_mut().enumerate() {
            report((round + place as f64 / count) / rounds, Some(&turn.name));
            turn.take(plan, disturbing_profilers, &builds, workers, tallies)?;
        }
        turns.retain(|turn| !plan.is_enough(turn.measured, turn.spent));
        // The builds alternate in going first, which cancels any effect of the order.
        builds.reverse();
        round += 1.0;
    }
    Ok(())
}

impl Turn {
    fn take(
        &mut self,
        plan: &Plan,
        disturbing_profilers: &[&str],
        builds: &[usize],
        workers: &mut [impl Worker],
        tallies: &mut [Tally],
    ) -> Result<(), Error> {
        let mut run = |build: usize, profiler: Option<&str>| {
            let (cases, profiler) = (self.cases[build].clone(), profiler.map(String::from));
            let mut iterations =
                workers[build].run(&Request { cases, time: plan.time, profiler })?;
            iterations.iter_mut().try_for_each(|iteration| tallies[build].hear(iteration))?;
            Ok::<_, Error>(iterations)
        };
        let (mut answers, mut longest) = (vec![], Duration::ZERO);
        for &build in builds {
            let start = Instant::now();
            answers.push((build, run(build, None)?));
            longest = longest.max(start.elapsed());
        }
        self.spent += longest;
        if self.warmed < plan.warmups() && !plan.warms_itself(longest) {
            self.warmed += 1;
            return Ok(());
        }
        (self.warmed, self.measured) = (plan.warmups(), self.measured + 1);
        for &profiler in disturbing_profilers {
            for &build in builds {
                answers.push((build, run(build, Some(profiler))?));
            }
        }
        for (build, iterations) in answers {
            for (&case, iteration) in self.cases[build].iter().zip(iterations) {
                tallies[build].add(case, iteration);
            }
        }
        Ok(())
    }
}

/// Makes one turn for each row. If an iteration is a single op, as with `--by function`, all rows
/// of one name share a turn, because a pause before each would leave the caches cold.
fn turns(outlines: &[Report], plan: &Plan) -> Vec<Turn> {
    let mut turns: Vec<Turn> = vec![];
    let mut places = HashMap::new();
    for (build, outline) in outlines.iter().enumerate() {
        for (case, row) in outline.results.iter().enumerate() {
            let key = (&row.name, (!plan.time.is_zero()).then_some(&row.params));
            let place = *places.entry(key).or_insert_with(|| {
                let (name, cases) = (row.name.clone(), vec![vec![]; outlines.len()]);
                turns.push(Turn { name, cases, warmed: 0, measured: 0, spent: Duration::ZERO });
                turns.len() - 1
            });
            turns[place].cases[build].push(case);
        }
    }
    turns
}
