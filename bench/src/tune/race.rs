//! Decides by the clock whether one setting beats another. The two take turns, so that both meet the same
//! drift in the machine's speed, and a clear loser is dropped after a run or two.

use super::{Costs, Group, Lab, Meter, Setting};
use crate::Error;
use crate::statistics::Estimate;

/// The least gain that is worth a line in a file.
pub(super) fn least_gain(meter: Meter) -> f64 {
    if meter == Meter::Exact { 1.005 } else { 1.01 }
}

/// The most pairs of runs in a race.
pub(super) const PAIRS: usize = 8;
/// A winner needs this many pairs, and at most this chance that it only seems faster. That is lax, because
/// each line is raced again when it is taken back, and the winner is confirmed.
const LEAST_PAIRS: usize = 3;
const DOUBT: f64 = 0.05;

/// What a race found.
pub(super) struct Outcome {
    /// The challenger's costs, unless it misbehaved.
    pub costs: Option<Costs>,
    /// If it won, the holder's cost divided by its own.
    pub gain: Option<f64>,
}

pub(super) fn race(
    lab: &mut dyn Lab,
    holder: &Setting,
    challenger: &Setting,
) -> Result<Outcome, Error> {
    let (mut gains, mut all) = (Vec::new(), Vec::new());
    let mut gain = None;
    while gains.len() < PAIRS {
        let Some([old, new]) = pair(lab, [holder, challenger], Group::Tuned, gains.len())? else {
            return Ok(Outcome { costs: None, gain: None });
        };
        gains.push((old.aim / new.aim).ln());
        all.push(new);
        let estimate = Estimate::of_mean(&gains);
        let is_ahead = estimate.value.exp() >= least_gain(Meter::Clock);
        if is_ahead
            && gains.len() >= LEAST_PAIRS
            && estimate.p_above(0.0).is_some_and(|p| p < DOUBT)
        {
            gain = Some(estimate.value.exp());
            break;
        }
        // One pair is enough only against a setting that looks much slower.
        if estimate.value < -0.05 || !is_ahead && gains.len() > 1 {
            break;
        }
    }
    Ok(Outcome { costs: Some(Costs::mean(&all)), gain })
}

/// The pairs of timed runs that judge a setting which has been chosen. Their number is fixed, since going on
/// until a difference shows would find one in any noise.
pub const JUDGING_PAIRS: usize = 12;

/// The logarithm of the second setting's time divided by the first's, unless a program misbehaves.
pub(super) fn judge(
    lab: &mut dyn Lab,
    settings: [&Setting; 2],
    group: Group,
) -> Result<Option<Estimate>, Error> {
    let mut ratios = Vec::new();
    for round in 0..JUDGING_PAIRS {
        let Some([old, new]) = pair(lab, settings, group, round)? else { return Ok(None) };
        ratios.push((new.aim / old.aim).ln());
    }
    Ok(Some(Estimate::of_mean(&ratios)))
}

/// Whether the clock finds `new` slower than `old`, unless a program misbehaves. It needs less proof than the
/// winner's confirmation does, so what it lets through is seldom refused there.
pub(super) fn is_slower(
    lab: &mut dyn Lab,
    old: &Setting,
    new: &Setting,
) -> Result<Option<bool>, Error> {
    let ratio = judge(lab, [old, new], Group::Tuned)?;
    Ok(ratio.map(|ratio| ratio.p_above(0.0).is_some_and(|p| p < DOUBT)))
}

/// Times both settings once. Which goes first alternates with `round`.
fn pair(
    lab: &mut dyn Lab,
    mut settings: [&Setting; 2],
    group: Group,
    round: usize,
) -> Result<Option<[Costs; 2]>, Error> {
    settings.rotate_left(round % 2);
    let mut costs = lab.run(&settings, group, Meter::Clock)?;
    costs.rotate_left(round % 2);
    Ok(costs[0].zip(costs[1]).map(Into::into))
}
