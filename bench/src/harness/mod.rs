//! The harness: runs the cases of a [`Suite`] in forks, and sums them up as a report.
//!
//! A fork only answers requests for iterations (`worker`, reached through `fork`). The process
//! that started it decides what runs when (`schedule`), which lets two builds take turns, and
//! gathers the answers (`tally`).

mod fork;
mod machine;
mod plan;
mod schedule;
mod suite;
mod tally;
#[cfg(test)]
mod tests;
mod worker;

use std::path::Path;

use tare_report::{Report, write_whole};

pub use fork::{FORK_FLAG, ForkCommand};
pub use plan::Plan;
pub use schedule::Progress;
pub use suite::Suite;
pub(crate) use suite::{Case, Meter};

use crate::compare::{Pairing, compare_as};
use crate::{Error, Limit, Profiler};
use fork::Fork;
use tally::Tally;
use worker::{Local, Worker};

/// Measures suites by one plan, under one set of profilers.
pub struct Harness {
    plan: Plan,
    profilers: Vec<Box<dyn Profiler>>,
    progress: Box<dyn FnMut(Progress<'_>)>,
}

impl Harness {
    /// A harness that measures only time, and silently.
    pub fn new(plan: Plan) -> Self {
        Self { plan, profilers: vec![], progress: Box::new(|_| ()) }
    }

    /// Adds a profiler. The first one added sits closest to the work.
    pub fn profiler(mut self, profiler: Box<dyn Profiler>) -> Self {
        self.profilers.push(profiler);
        self
    }

    /// Calls `progress` between iterations.
    pub fn on_progress(mut self, progress: impl FnMut(Progress<'_>) + 'static) -> Self {
        self.progress = Box::new(progress);
        self
    }

    /// Measures in this process, which counts as one fork and so gives no intervals.
    pub fn measure_here(&mut self, suite: Suite) -> Result<Report, Error> {
        let plan = self.plan.clone().forks(1);
        let mut tallies = [Tally::default()];
        let profilers = self.disturbing_profilers();
        let mut workers = [Local::new(suite, &mut self.profilers)];
        schedule::run_fork(&plan, 0, &profilers, &mut workers, &mut tallies, &mut self.progress)?;
        let [tally] = tallies;
        Ok(tally.into_report(&plan, &self.profilers))
    }

    /// Measures in forks, each of which must call [`serve`](Self::serve).
    pub fn measure(&mut self, command: &ForkCommand) -> Result<Report, Error> {
        let [report] = self.take_turns([command])?;
        Ok(report)
    }

    /// Measures two builds, their iterations taking turns, and gives `new ÷ old`.
    pub fn measure_against(
        &mut self,
        old: &ForkCommand,
        new: &ForkCommand,
        limits: &[Limit],
    ) -> Result<Report, Error> {
        let [old, new] = self.take_turns([old, new])?;
        compare_as(&old, &new, limits, Pairing::Interleaved)
    }

    /// Acts as a fork until the process that started it has heard enough. That process also
    /// reports any error, whether it is `suite` or arises later.
    pub fn serve(&mut self, suite: impl FnOnce() -> Result<Suite, Error>) -> Result<(), Error> {
        fork::serve(suite, &mut self.profilers)
    }

    /// Writes what the profilers added to each row into `folder`, and counts the files.
    pub fn write_profiles(&self, report: &Report, folder: &Path) -> Result<usize, Error> {
        std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
        let mut written = 0;
        for (place, row) in report.results.iter().enumerate() {
            let words = [&row.name].into_iter().chain(row.params.values());
            let words = words.map(|word| word.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
            let mut stem = format!("{place:02}-{}", words.collect::<Vec<_>>().join("-"));
            stem.truncate(120);
            for profiler in &self.profilers {
                let Some(detail) = row.details.get(profiler.name()) else { continue };
                for (extension, bytes) in profiler.files(detail) {
                    let path = folder.join(format!("{stem}.{}.{extension}", profiler.name()));
                    write_whole(&path, bytes).map_err(|error| Error::file(&path, error))?;
                    written += 1;
                }
            }
        }
        Ok(written)
    }

    fn take_turns<const N: usize>(
        &mut self,
        commands: [&ForkCommand; N],
    ) -> Result<[Report; N], Error> {
        let mut tallies = commands.map(|_| Tally::default());
        let profilers = self.disturbing_profilers();
        let mut seeds = fastrand::Rng::with_seed(self.plan.seed.into());
        for fork in 0..self.plan.forks {
            let seed = seeds.u32(..);
            let workers = commands.iter().map(|command| Fork::start(command, seed));
            let mut workers = workers.collect::<Result<Vec<_>, _>>()?;
            let (plan, progress) = (&self.plan, &mut self.progress);
            schedule::run_fork(plan, fork, &profilers, &mut workers, &mut tallies, progress)?;
        }
        Ok(tallies.map(|tally| tally.into_report(&self.plan, &self.profilers)))
    }

    fn disturbing_profilers(&self) -> Vec<&'static str> {
        let disturbing = self.profilers.iter().filter(|profiler| profiler.disturbs_timing());
        disturbing.map(|profiler| profiler.name()).collect()
    }
}
