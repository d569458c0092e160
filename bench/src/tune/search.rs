//! Coordinate descent over the knobs, and the taking back of what buys nothing.

use super::knobs::differ_in_tiering;
use super::race::{is_slower, least_gain, race};
use super::{Costs, Group, Knob, Lab, Meter, Setting};
use crate::Error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

/// The factors by which numbers are scaled, one for each round. The last is used for as long as it gains.
const FACTORS: [f64; 2] = [4.0, 2.0];

/// How closely an exact measure of a whole run repeats.
const REPEATS_WITHIN: f64 = 0.001;

/// All that a later search needs in order to go on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// The best setting so far.
    pub best: Setting,
    /// Each setting that has run, in order. One that misbehaved has no costs.
    pub trials: Vec<(Setting, Option<Costs>)>,
    /// The changes that were not run, because they left the code as it was.
    pub skipped: usize,
    /// The settings that their count spoke for, but that were slower by the clock.
    pub refused: BTreeSet<Setting>,
    /// Whether a whole round has found nothing more.
    pub is_finished: bool,
    round: usize,
    /// The moves of this round that have been made.
    made: BTreeSet<String>,
    has_gained: bool,
}

impl State {
    /// The state before any trial.
    pub fn starting_from(best: Setting) -> State {
        State { best, ..State::default() }
    }

    /// What a setting cost when it last ran, if it has run.
    pub fn costs(&self, setting: &Setting) -> Option<Option<Costs>> {
        self.trials.iter().find(|(tried, _)| tried == setting).map(|&(_, costs)| costs)
    }

    fn record(&mut self, setting: &Setting, costs: Option<Costs>) {
        match self.trials.iter_mut().find(|(tried, _)| tried == setting) {
            Some((_, known)) => *known = known.and(costs),
            None => self.trials.push((setting.clone(), costs)),
        }
    }
}

/// A search in progress.
pub struct Search<'a> {
    /// What runs the programs.
    pub lab: &'a mut dyn Lab,
    /// What steers the search.
    pub meter: Meter,
    /// Where the search began, if its counts stand in for time. Fewer instructions can take longer, as when
    /// they spare a compile that another core would have made. So each gain is then timed, against the best
    /// setting and against the start.
    pub timed_against: Option<&'a Setting>,
    /// What it has found.
    pub state: &'a mut State,
}

impl Search<'_> {
    /// Searches until no change gains, or until just enough of the budget is left to take back each line
    /// and to confirm the winner.
    pub fn improve(
        &mut self,
        knobs: &[Knob],
        budget: Duration,
        confirming: Duration,
    ) -> Result<(), Error> {
        let (start, best) = (self.lab.elapsed(), self.state.best.clone());
        let costs = self.lab.run(&[&best], Group::Tuned, self.meter)?[0];
        // An exact cost changes only if the programs' data have, and then the earlier trials say nothing.
        let earlier = self.state.costs(&best).flatten().zip(costs);
        let has_changed =
            |(old, new): (Costs, Costs)| (new.aim / old.aim - 1.0).abs() > REPEATS_WITHIN;
        if self.meter == Meter::Exact && earlier.is_some_and(has_changed) {
            *self.state = State::starting_from(best.clone());
        }
        self.state.record(&best, costs);
        let run = self.lab.elapsed() - start;
        while !self.state.is_finished {
            let lines = self.state.best.lines().len() as u32;
            let taking_back = match self.meter {
                Meter::Exact => run * lines.div_ceil(self.lab.width() as u32),
                Meter::Clock => run * lines * super::race::PAIRS as u32,
            };
            let deadline = budget.saturating_sub((taking_back + confirming).min(budget / 2));
            if self.lab.elapsed() >= deadline {
                break;
            }
            self.step(knobs, deadline)?;
        }
        Ok(())
    }

    /// The moves that this round has yet to make, each by its name. Going back to a default comes first.
    fn moves(&self, knobs: &[Knob]) -> Vec<(String, Setting)> {
        let State { best, round, made, .. } = &*self.state;
        let factor = FACTORS[(*round).min(FACTORS.len() - 1)];
        let back =
            best.lines().into_iter().map(|line| (format!("without {line}"), best.without(line)));
        let turns = knobs.iter().flat_map(|knob| {
            [factor, 1.0 / factor].into_iter().filter_map(move |factor| {
                Some((format!("{} × {factor}", knob.flag), knob.turned(best, factor)?))
            })
        });
        let all =
            [("the defaults".into(), Setting::default())].into_iter().chain(back).chain(turns);
        all.filter(|(name, setting)| !made.contains(name) && setting != best).collect()
    }

    /// Tries the next few moves, and takes the best of them that gains.
    fn step(&mut self, knobs: &[Knob], deadline: Duration) -> Result<(), Error> {
        let (moves, best) = (self.moves(knobs), self.state.best.clone());
        if moves.is_empty() {
            let State { round, has_gained, .. } = *self.state;
            self.state.is_finished = !has_gained && round + 1 >= FACTORS.len();
            (self.state.round, self.state.has_gained, self.state.made) =
                (round + 1, false, BTreeSet::new());
            return Ok(());
        }
        let (mut batch, width) = (
            Vec::<(String, Setting)>::new(),
            if self.meter == Meter::Exact { self.lab.width() } else { 1 },
        );
        for (name, setting) in moves {
            if batch.len() == width || self.lab.elapsed() >= deadline {
                break;
            }
            self.lab.observe(self.state, &format!("trying {name}"))?;
            // A setting that has run has lost, to this one or to one that this has beaten. An exact cost can
            // be looked at again for nothing.
            let has_lost = self.meter == Meter::Clock && self.state.costs(&setting).is_some();
            if has_lost || batch.iter().any(|(_, other)| *other == setting) {
                self.state.made.insert(name);
            } else if differ_in_tiering(&best, &setting)
                || self.lab.changes_code(&best, &setting)?
            {
                batch.push((name, setting));
            } else {
                self.state.skipped += 1;
                self.state.made.insert(name);
            }
        }
        let gains = self.gains(&best, &Vec::from_iter(batch.iter().map(|(_, setting)| setting)))?;
        let mut winners = Vec::new();
        for ((name, setting), gain) in batch.into_iter().zip(gains) {
            match gain {
                Some(gain) => winners.push((gain, name, setting)),
                None => _ = self.state.made.insert(name),
            }
        }
        winners.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (rank, (_, name, setting)) in winners.into_iter().enumerate() {
            if rank > 0 && self.lab.elapsed() >= deadline {
                break;
            } else if self.is_refused(&best, &setting, &name)? {
                self.state.made.insert(name);
                continue;
            }
            // This move and the runners-up stay open, so a number is turned further and they are tried again.
            (self.state.best, self.state.has_gained) = (setting, true);
            break;
        }
        self.lab.observe(self.state, "searching")
    }

    /// Whether timed runs speak against a change that the count speaks for.
    fn is_refused(&mut self, best: &Setting, new: &Setting, name: &str) -> Result<bool, Error> {
        let Some(start) = self.timed_against else { return Ok(false) };
        self.lab.observe(self.state, &format!("timing {name}"))?;
        if self.state.refused.contains(new) {
            return Ok(true);
        }
        for old in BTreeSet::from([best, start]).into_iter().filter(|&old| old != new) {
            match is_slower(self.lab, old, new)? {
                Some(false) => continue,
                Some(true) => _ = self.state.refused.insert(new.clone()),
                None => self.state.record(new, None),
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// For each challenger that beats the holder, the holder's cost divided by its own.
    fn gains(
        &mut self,
        holder: &Setting,
        challengers: &[&Setting],
    ) -> Result<Vec<Option<f64>>, Error> {
        if self.meter == Meter::Exact {
            self.count(&[challengers, &[holder]].concat())?;
            return Ok(challengers
                .iter()
                .map(|challenger| self.exact_gain(holder, challenger))
                .collect());
        }
        let each = |challenger: &&Setting| {
            let outcome = race(self.lab, holder, challenger)?;
            self.state.record(challenger, outcome.costs);
            Ok(outcome.gain)
        };
        challengers.iter().map(each).collect()
    }

    /// Measures those of the settings that have not run.
    fn count(&mut self, settings: &[&Setting]) -> Result<(), Error> {
        let new =
            Vec::from_iter(settings.iter().copied().filter(|it| self.state.costs(it).is_none()));
        let costs = self.lab.run(&new, Group::Tuned, Meter::Exact)?;
        new.into_iter().zip(costs).for_each(|(setting, costs)| self.state.record(setting, costs));
        Ok(())
    }

    fn exact_gain(&self, holder: &Setting, challenger: &Setting) -> Option<f64> {
        self.exact_ratio(holder, challenger).filter(|&gain| gain >= least_gain(Meter::Exact))
    }

    fn exact_ratio(&self, holder: &Setting, challenger: &Setting) -> Option<f64> {
        let [old, new] = [holder, challenger].map(|setting| self.state.costs(setting).flatten());
        Some(old.map_or(f64::INFINITY, |old| old.aim) / new?.aim)
    }

    /// Takes back each line of the best setting that buys nothing. Gives the others, each with the cost
    /// without it divided by the cost with it. That is infinite if a program misbehaves without it, and
    /// can be below 1 for a line that buys only time.
    pub fn take_back(&mut self) -> Result<Vec<(String, f64)>, Error> {
        'again: loop {
            let (best, mut kept) = (self.state.best.clone(), Vec::new());
            let shorter =
                Vec::from_iter(best.lines().into_iter().map(|line| (line, best.without(line))));
            if self.meter == Meter::Exact {
                self.lab.observe(self.state, "weighing each line")?;
                self.count(&Vec::from_iter(shorter.iter().map(|(_, setting)| setting)))?;
            }
            for (line, _) in shorter {
                self.lab.observe(self.state, &format!("weighing {line}"))?;
                let (with, without) = (self.state.best.clone(), self.state.best.without(line));
                let gain = match self.meter {
                    Meter::Exact => match self.exact_gain(&without, &with) {
                        None if self.is_refused(&with, &without, &format!("without {line}"))? => {
                            self.exact_ratio(&without, &with)
                        }
                        gain => gain,
                    },
                    Meter::Clock => race(self.lab, &without, &with)
                        .map(|it| it.costs.map_or(Some(f64::INFINITY), |_| it.gain))?,
                };
                match gain {
                    Some(gain) => kept.push((line.clone(), gain)),
                    None => self.state.best = without,
                }
                // The other lines' exact gains were those beside the one that is gone.
                if gain.is_none() && self.meter == Meter::Exact {
                    continue 'again;
                }
            }
            return Ok(kept);
        }
    }
}
