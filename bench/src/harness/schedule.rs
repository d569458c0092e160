//! Schedules the iterations within one fork of each build.
//!
//! The order is round-robin: each round runs one iteration of each row on each build. A drift in
//! the machine's speed therefore affects all rows and builds equally.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tare_report::{Kind, Report};

use super::suite::parts;
use super::worker::Request;
use super::{Plan, Tally, Worker};
use crate::Error;
use crate::program::WHOLE;

/// How far a benchmark has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The fork that is running, from 1; 0 is the one that counts instructions.
    pub fork: u32,
    /// How many there will be.
    pub forks: u32,
    /// The share of all the timing, or of the counting after it, that is done, from 0 to 1.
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
    /// Whether it gets a warm-up however slow it is.
    is_cold: bool,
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
    let mut outlines = workers.iter_mut().map(Worker::outline).collect::<Result<Vec<_>, _>>()?;
    // Cores differ in speed from moment to moment, so two builds are pinned to the same one. That
    // is not done for whole programs, which are compiled on all cores.
    if workers.len() > 1 && matches!(outlines[0].kind, Kind::Passes | Kind::Calls) {
        let core = rustix::thread::sched_getcpu();
        workers.iter_mut().for_each(|worker| worker.pin(core));
    }
    let most = outlines.iter().map(parts).max().unwrap_or(1);
    let plan = &plan.for_parts(most);
    tallies.iter_mut().for_each(|tally| tally.begin_fork(plan));
    for part in 0..most {
        let mut report =
            |share, row: Option<&str>| report((part as f64 + share) / most as f64, row);
        for (worker, outline) in workers.iter_mut().zip(&mut outlines).filter(|_| part > 0) {
            report(0.0, None);
            match part < parts(outline) {
                true => *outline = worker.next_part()?,
                false => outline.results.clear(),
            }
        }
        tallies.iter_mut().zip(&outlines).try_for_each(|(tally, it)| tally.begin_part(it))?;
        let turns = turns(&outlines, plan);
        run_rounds(turns, plan, fork, disturbing_profilers, workers, tallies, &mut report)?;
        tallies.iter_mut().for_each(Tally::end_part);
    }
    Ok(())
}

fn run_rounds(
    mut turns: Vec<Turn>,
    plan: &Plan,
    fork: u32,
    disturbing_profilers: &[&str],
    workers: &mut [impl Worker],
    tallies: &mut [Tally],
    report: &mut dyn FnMut(f64, Option<&str>),
) -> Result<(), Error> {
    let mut builds: Vec<_> = (0..workers.len()).collect();
    builds.rotate_left(fork as usize % workers.len());
    let (all, mut done) = (turns.len() as f64, 0.0);
    while !turns.is_empty() {
        for turn in &mut turns {
            report(done / all, Some(&turn.name));
            done -= turn.share_done(plan);
            turn.take(plan, disturbing_profilers, &builds, workers, tallies)?;
            done += turn.share_done(plan);
        }
        turns.retain(|turn| !plan.is_enough(turn.measured, turn.spent));
        // The builds alternate in going first, which cancels any effect of the order.
        builds.reverse();
    }
    Ok(())
}

impl Turn {
    fn share_done(&self, plan: &Plan) -> f64 {
        let planned = f64::from(plan.warmups()) + f64::from(plan.most_iterations());
        let taken = f64::from(self.warmed) + f64::from(self.measured);
        if plan.is_enough(self.measured, self.spent) { 1.0 } else { taken / planned }
    }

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
        if self.warmed < plan.warmups() && (self.is_cold || !plan.warms_itself(longest)) {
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
/// of one name share a turn, because a pause before each would leave the caches cold. Counts do not
/// depend on the caches, but each on the heap that it starts with.
fn turns(outlines: &[Report], plan: &Plan) -> Vec<Turn> {
    let mut turns: Vec<Turn> = vec![];
    let mut places = HashMap::new();
    for (build, outline) in outlines.iter().enumerate() {
        for (case, row) in outline.results.iter().enumerate() {
            let key =
                (&row.name, (!plan.time.is_zero() || plan.is_counting).then_some(&row.params));
            let place = *places.entry(key).or_insert_with(|| {
                let (name, cases) = (row.name.clone(), vec![vec![]; outlines.len()]);
                // A process's first whole run also pays for growing the heap, which no later one does.
                let is_cold = turns.is_empty() && outline.judged_metric() == WHOLE[0];
                turns.push(Turn {
                    name,
                    cases,
                    is_cold,
                    warmed: 0,
                    measured: 0,
                    spent: Duration::ZERO,
                });
                turns.len() - 1
            });
            turns[place].cases[build].push(case);
        }
    }
    turns
}
