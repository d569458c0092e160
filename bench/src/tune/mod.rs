//! `tare tune` searches for options under which programs run faster.
//!
//! A [`Setting`] is a set of flags, and `knobs` says which flags are worth changing. `search` changes one at
//! a time and keeps what wins a `race`, which is coordinate descent. It then takes back each line that buys
//! nothing. `confirm` judges the winner on runs that the search did not choose it by. All the runs are made
//! by a [`Lab`], which starts a process for each, in which `trial` measures the program.

mod confirm;
mod knobs;
mod race;
mod replay;
mod search;
#[cfg(test)]
mod tests;
mod trial;

pub use confirm::{Confirmation, Finding, confirm};
pub use knobs::{Knob, Setting, TUNED_OPTIONS, knobs};
pub use race::JUDGING_PAIRS;
pub use replay::Replay;
pub use search::{Search, State};
pub use trial::{Aim, Measurement};

use crate::Error;
use std::time::Duration;

/// What runs the programs for a search.
pub trait Lab {
    /// Runs the inputs of `group` once under each setting, each in a new process. Gives their mean costs, or
    /// `None` for a setting under which a program misbehaved or took far too long.
    fn run(
        &mut self,
        settings: &[&Setting],
        group: Group,
        meter: Meter,
    ) -> Result<Vec<Option<Costs>>, Error>;

    /// How many settings [`run`](Lab::run) can measure exactly at once, without their disturbing each other.
    fn width(&self) -> usize;

    /// Whether the compiles of the runs under `setting` give other code under `other`.
    fn changes_code(&mut self, setting: &Setting, other: &Setting) -> Result<bool, Error>;

    /// The time since the work began.
    fn elapsed(&self) -> Duration;

    /// Hears of each step, so that it can show progress and save the state.
    fn observe(&mut self, state: &State, doing: &str) -> Result<(), Error>;
}

/// Some of the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Those that the search steers by.
    Tuned,
    /// Those that it never sees.
    Checked,
}

/// How a run is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meter {
    /// By the clock, one run at a time.
    Clock,
    /// By a count that repeats, of instructions or of bytes.
    Exact,
}

/// The costs of one run, or their geometric means over several inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Costs {
    /// What is to be made small.
    pub aim: f64,
    /// Loading and compiling, on all threads.
    pub compile: f64,
    /// The whole run, without the time that it waited for those.
    pub run: f64,
}

impl Costs {
    /// The geometric means, by which each input counts alike however long it runs.
    pub fn mean(all: &[Costs]) -> Costs {
        let mean = |part: fn(&Costs) -> f64| {
            (all.iter().map(|it| part(it).max(1.0).ln()).sum::<f64>() / all.len() as f64).exp()
        };
        Costs { aim: mean(|it| it.aim), compile: mean(|it| it.compile), run: mean(|it| it.run) }
    }
}
