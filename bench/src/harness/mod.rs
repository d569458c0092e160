//! The harness: runs the cases of a [`Suite`] in forks, and sums them up as a report.
//!
//! A fork is a child process that only runs the iterations which it is asked for (`worker`, reached
//! through `fork`). The parent process decides the order of the iterations (`schedule`), so it can
//! interleave those of two builds. It also collects the readings into a report (`tally`).

pub(crate) mod clock;
mod counting;
mod fork;
mod machine;
mod plan;
mod schedule;
mod settings;
mod suite;
mod tally;
#[cfg(test)]
mod tests;
mod witness;
mod worker;

use std::time::Instant;

use tare_report::Report;
use tare_runtime::sys::{Callgrind, Postponement};

pub use clock::INSTRUCTIONS;
pub(crate) use counting::{HEAP_NOISE, REPEATS_WITHIN, RUN_COUNT, SAME_CODE};
pub use fork::{FORK_FLAG, ForkCommand};
pub use plan::Plan;
pub use schedule::Progress;
pub(crate) use settings::sha256;
pub use suite::Suite;
pub(crate) use suite::{Case, Meter, PARTS};
pub(crate) use tally::INTERRUPTED;
pub(crate) use witness::Witness;

use crate::{Error, Profiler};
use fork::Fork;
use tally::Tally;
use worker::{Local, Worker};

/// Measures suites by one plan, under one set of profilers.
pub struct Harness {
    /// How much to measure.
    pub plan: Plan,
    /// The first profiler sits closest to the work.
    pub profilers: Vec<Box<dyn Profiler>>,
}

impl Harness {
    /// Measures in this process, which counts as one fork and so gives no intervals.
    pub fn measure_here(&mut self, suite: Suite) -> Result<Report, Error> {
        let plan = Plan { forks: 1, ..self.plan.clone() };
        let mut tallies = [Tally::default()];
        let profilers = self.disturbing_profilers();
        let mut workers = [Local::new(suite, &mut self.profilers)];
        schedule::run_fork(&plan, 0, &profilers, &mut workers, &mut tallies, &mut |_| ())?;
        let [tally] = tallies;
        Ok(tally.into_report(&self.profilers))
    }

    /// Acts as a fork until the parent has no more requests. Any error, from `suite` or from a
    /// later iteration, is sent to the parent to report.
    pub fn serve(&mut self, suite: impl FnOnce() -> Result<Suite, Error>) -> Result<(), Error> {
        fork::serve(suite, if clock::is_counting() { &mut [] } else { &mut self.profilers })
    }

    /// Measures in forks, each of which must call [`serve`](Self::serve). Several builds take turns
    /// at every iteration. `progress` is called between iterations.
    ///
    /// If `counts` is set, one more fork counts instructions. Every variant must then be
    /// [countable](tare_jit::Config::is_countable).
    ///
    /// If a signal arrives while the caller holds a [`Postponement`], the reports have what was measured
    /// until then, with a warning.
    pub fn measure<const N: usize>(
        &mut self,
        commands: [&ForkCommand; N],
        counts: bool,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<[Report; N], Error> {
        let valgrind = counts.then(Callgrind::version).transpose().map_err(Error::Refused)?;
        let mut tallies = commands.map(|_| Tally::default());
        if let Err(error) = self.time(commands, &mut tallies, progress) {
            return match Postponement::is_signalled() && tallies.iter_mut().all(Tally::interrupt) {
                true => Ok(tallies.map(|tally| tally.into_report(&self.profilers))),
                false => Err(error),
            };
        }
        let counting = tallies.each_ref().map(Tally::with_same_witnesses);
        let mut reports = tallies.map(|tally| tally.into_report(&self.profilers));
        let Some(valgrind) = valgrind else { return Ok(reports) };
        for ((command, mut tally), report) in commands.into_iter().zip(counting).zip(&mut reports) {
            match counting::count(command, &mut tally, progress) {
                Err(_) if Postponement::is_signalled() => {
                    report.settings.insert(INTERRUPTED.into(), true.into());
                    report
                        .warnings
                        .push("the benchmark was interrupted, so it has no counts".into());
                }
                Err(error) => return Err(error),
                Ok(()) => counting::add_counts(report, tally.into_report(&[]), &valgrind)?,
            }
        }
        Ok(reports)
    }

    fn time<const N: usize>(
        &self,
        commands: [&ForkCommand; N],
        tallies: &mut [Tally],
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        let profilers = self.disturbing_profilers();
        let mut seeds = fastrand::Rng::with_seed(self.plan.seed.into());
        let (mut plan, start) = (self.plan.clone(), Instant::now());
        for fork in 0.. {
            if let Some(rows) = tallies[0].rows_of_whole_runs().filter(|_| fork == 1) {
                plan.forks = plan.forks_for(start.elapsed() / rows as u32);
            }
            if fork == plan.forks {
                break;
            }
            let seed = seeds.u32(..);
            let workers = commands.iter().map(|command| Fork::start(command, seed));
            let mut workers = workers.collect::<Result<Vec<_>, _>>()?;
            schedule::run_fork(&plan, fork, &profilers, &mut workers, tallies, progress)?;
        }
        Ok(())
    }

    fn disturbing_profilers(&self) -> Vec<&'static str> {
        let disturbing = self.profilers.iter().filter(|profiler| profiler.disturbs_timing());
        disturbing.map(|profiler| profiler.name()).collect()
    }
}
