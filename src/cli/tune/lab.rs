//! Runs the trials as processes, and checks that each does what the start does.

use super::saved::{Fault, Saved};
use super::workload::{Input, Workload};
use crate::cli::config_file::Flag;
use crate::cli::progress::Progress;
use crate::cli::relaunch::quote;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use tare_bench::Error;
use tare_bench::tune::{Costs, Group, Lab, Measurement, Meter, Replay, Setting, State};
use tare_ir::TrapKind;
use tare_jit::Tier;
use tare_runtime::sys::{Callgrind, Child, Postponement, Scratch};

/// About how many times as long a run takes when its instructions are counted.
pub const COUNTING_SLOWDOWN: u32 = 40;
/// A run is given up after this many times as long as the start's took, and a little more.
const PATIENCE: u32 = 20;
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

pub struct Processes<'a> {
    workload: &'a Workload<'a>,
    saved: &'a Saved,
    scratch: Scratch,
    began: Instant,
    progress: Progress,
    /// What each input does under the start, and how long that takes, by its index and whether it is counted.
    /// A counted run has a virtual clock, so it may do something else.
    expected: HashMap<(usize, bool), (Measurement, Duration)>,
    /// The tuned inputs' compiles under one setting.
    replays: Option<(Setting, Vec<Replay>)>,
    faults: Vec<Fault>,
}

/// How a process ended: with its measurement and its time, or else why not. It has none if its time ran out.
type Ending = Option<Result<(Measurement, Duration), String>>;

impl<'a> Processes<'a> {
    pub fn new(
        workload: &'a Workload,
        saved: &'a Saved,
        faults: Vec<Fault>,
    ) -> io::Result<Processes<'a>> {
        Ok(Processes {
            workload,
            saved,
            scratch: Scratch::new(|| Ok(tempfile::tempdir()?.keep()))?,
            began: Instant::now(),
            progress: Progress::new("setting up"),
            expected: HashMap::new(),
            replays: None,
            faults,
        })
    }

    /// Gives the miscompiles, and the time that all this took.
    pub fn finish(self) -> (Vec<Fault>, Duration) {
        (self.faults, self.began.elapsed())
    }

    /// Runs each input, given by its index, under its setting.
    fn endings(&self, runs: &[(usize, &Setting)], meter: Meter) -> io::Result<Vec<Ending>> {
        let (command, mut jobs) = (self.workload.command, Vec::new());
        let is_counted = meter == Meter::Exact && command.prof.is_some();
        for (number, &(index, setting)) in runs.iter().enumerate() {
            let path = self.scratch.path().join(number.to_string());
            let own = [Flag::new("trial", &path), Flag::new("for", command.aim_name())];
            let this = std::env::current_exe()?;
            let mut process = if is_counted {
                Callgrind::command(this)?
            } else {
                tare_runtime::sys::command_for(this)
            };
            process.arg("tune").args(self.workload.words(
                &self.workload.inputs[index],
                setting,
                &own,
            ));
            let usual = self.expected.get(&(index, is_counted));
            jobs.push((
                number,
                process,
                path,
                usual.map_or(Duration::MAX, |(_, time)| *time * PATIENCE + LEAST_PATIENCE),
            ));
        }
        let (jobs, endings) = (Mutex::new(jobs.into_iter()), Mutex::new(Vec::new()));
        let next = || jobs.lock().expect("nothing panics with the lock").next();
        std::thread::scope(|scope| {
            for _ in 0..if meter == Meter::Exact { self.width() } else { 1 } {
                scope.spawn(|| {
                    while let Some((number, process, path, patience)) = next() {
                        let ending = finish(process, &path, patience);
                        endings
                            .lock()
                            .expect("nothing panics with the lock")
                            .push((number, ending));
                    }
                });
            }
        });
        let mut endings = endings.into_inner().expect("nothing panics with the lock");
        endings.sort_by_key(|&(number, _)| number);
        if Postponement::is_signalled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        endings.into_iter().map(|(_, ending)| ending).collect()
    }

    /// A run's costs, if it did what the start does. The start itself must always do that.
    fn judge(
        &mut self,
        (index, setting): (usize, &Setting),
        is_counted: bool,
        ending: Ending,
    ) -> Result<Option<Costs>, Error> {
        let (input, is_start) = (&self.workload.inputs[index], *setting == self.workload.start);
        let fault = match ending {
            None if !is_start => return Ok(None),
            None => "it does not end".into(),
            Some(Err(cause)) if !is_start && is_exhaustion(&cause) => return Ok(None),
            Some(Err(cause)) => cause,
            Some(Ok((seen, time))) => {
                let (expected, _) =
                    self.expected.entry((index, is_counted)).or_insert((seen.clone(), time));
                match (seen.ending == expected.ending, seen.output == expected.output) {
                    (true, true) => return Ok(Some(seen.costs)),
                    (true, false) => "its output differs".into(),
                    _ => format!("it {}, where the start {}", seen.ending, expected.ending),
                }
            }
        };
        if is_start && self.expected.contains_key(&(index, is_counted)) {
            return Err(Error::Program(format!(
                "{input} does not do the same each time, so a miscompile would go unseen: {fault}\n\
                 If a run leaves something behind, --prepare COMMAND can undo that."
            )));
        } else if is_start {
            return Err(Error::Program(fault));
        }
        if self.faults.iter().all(|(known, _)| known != setting) {
            self.faults.push((
                setting.clone(),
                format!(
                    "Miscompile: {input} with {setting}: {fault}\n  {}",
                    self.bisection(input, setting)
                ),
            ));
        }
        Ok(None)
    }

    /// The command that finds the pass and the function at fault.
    fn bisection(&self, input: &Input, setting: &Setting) -> String {
        let is_adaptive =
            self.workload.variant(input, setting).is_ok_and(|it| it.config.tier == Tier::Adaptive);
        let tier = Vec::from_iter(is_adaptive.then(|| Flag::new("tier", "adaptive")));
        let words = std::env::args_os()
            .take(1)
            .chain(["bisect".into()])
            .chain(self.workload.words(input, setting, &tier));
        Vec::from_iter(words.map(quote)).join(" ")
    }
}

/// Whether a run failed for want of time, stack or heap, of which right code may need more or less.
fn is_exhaustion(cause: &str) -> bool {
    let headline = cause.lines().next().unwrap_or_default();
    let limits = [TrapKind::StackOverflow, TrapKind::OutOfHeap].map(|trap| trap.to_string());
    headline.contains("timed out") || limits.iter().any(|limit| headline.contains(limit))
}

/// Runs a trial's process, which writes its measurement to `path`.
fn finish(mut process: Command, path: &Path, patience: Duration) -> io::Result<Ending> {
    let (log, began) = (path.with_extension("log"), Instant::now());
    process.stdin(Stdio::null()).stdout(Stdio::null()).stderr(std::fs::File::create(&log)?);
    let Some(status) = Child::spawn(&mut process)?.wait_for(patience)? else { return Ok(None) };
    if status.success() && path.exists() {
        let measurement = serde_json::from_slice(&std::fs::read(path)?)?;
        return std::fs::remove_file(path).map(|()| Some(Ok((measurement, began.elapsed()))));
    }
    let said = String::from_utf8_lossy(&std::fs::read(log)?)
        .trim()
        .trim_start_matches("error: ")
        .to_string();
    Ok(Some(Err(if said.is_empty() { format!("it crashed ({status})") } else { said })))
}

impl Lab for Processes<'_> {
    fn run(
        &mut self,
        settings: &[&Setting],
        group: Group,
        meter: Meter,
    ) -> Result<Vec<Option<Costs>>, Error> {
        let (workload, is_counted) =
            (self.workload, meter == Meter::Exact && self.workload.command.prof.is_some());
        let indices = Vec::from_iter(workload.of(group).map(|(index, _)| index));
        // The start runs first, unless it is known what it does.
        let is_unknown = |index: &usize| {
            !self.expected.contains_key(&(*index, is_counted))
                && settings.first().is_some_and(|first| **first != workload.start)
        };
        let mut runs = Vec::from_iter(
            indices.iter().copied().filter(is_unknown).map(|index| (index, &workload.start)),
        );
        let extra = runs.len();
        runs.extend(
            settings.iter().flat_map(|&setting| indices.iter().map(move |&index| (index, setting))),
        );
        let endings = self
            .endings(&runs, meter)
            .map_err(|error| Error::Refused(format!("cannot run a trial: {error}")))?;
        let costs =
            runs.into_iter().zip(endings).map(|(run, ending)| self.judge(run, is_counted, ending));
        let costs = costs.collect::<Result<Vec<_>, _>>()?;
        let mean = |each: &[Option<Costs>]| {
            Some(Costs::mean(&each.iter().copied().collect::<Option<Vec<_>>>()?))
        };
        Ok(costs[extra..].chunks(indices.len()).map(mean).collect())
    }

    /// Runs that share a folder could spoil each other's files.
    fn width(&self) -> usize {
        let command = self.workload.command;
        let is_isolated = command.options.run.dir.is_empty() && command.fixture.prepare.is_none();
        std::thread::available_parallelism().ok().filter(|_| is_isolated).map_or(1, usize::from)
    }

    fn changes_code(&mut self, setting: &Setting, other: &Setting) -> Result<bool, Error> {
        let workload = self.workload;
        let mut compare = || {
            if self.replays.as_ref().is_none_or(|(recorded, _)| recorded != setting) {
                let record = |(_, input)| {
                    Ok(Replay::record(
                        &workload.program(input)?,
                        workload.variant(input, setting)?,
                    )?)
                };
                self.replays = Some((
                    setting.clone(),
                    workload.of(Group::Tuned).map(record).collect::<anyhow::Result<_>>()?,
                ));
            }
            for ((_, input), replay) in
                workload.of(Group::Tuned).zip(self.replays.iter().flat_map(|(_, all)| all))
            {
                if replay.differs_under(&workload.variant(input, other)?)? {
                    return Ok(true);
                }
            }
            anyhow::Ok(false)
        };
        compare().map_err(|error| Error::Program(format!("{error:#}")))
    }

    fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    fn observe(&mut self, state: &State, doing: &str) -> Result<(), Error> {
        let cost = |setting| state.costs(setting).flatten().map(|costs| costs.aim);
        let gain = cost(&state.best)
            .zip(cost(&self.workload.start))
            .map(|(best, start)| format!(", best {:+.1}%", 100.0 * (best / start - 1.0)));
        self.progress
            .advance_to(self.elapsed().div_duration_f64(self.workload.command.budget()).min(1.0));
        self.progress.say(String::from(tare_report::printable(&format!(
            "{} trials{}: {doing}",
            state.trials.len(),
            gain.unwrap_or_default()
        ))));
        if Postponement::is_signalled() {
            return Err(Error::Refused("the search was interrupted".into()));
        }
        self.saved.write(state, &self.faults).map_err(|error| Error::Refused(format!("{error:#}")))
    }
}
