//! Judges the winner against the start. The search chose it for its good runs, so those flatter it, and
//! only new ones count here.

use super::race::{judge, least_gain};
use super::{Costs, Group, Lab, Meter, Setting, State};
use crate::Error;
use tare_report::Metric;

/// What the new runs of one group of inputs say. Each ratio is the winner's cost divided by the start's.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The inputs.
    pub group: Group,
    /// The ratio by the clock, with its interval.
    pub clock: Option<Metric>,
    /// The ratio by an exact measure.
    pub exact: Option<f64>,
}

/// The findings, and what follows from them.
#[derive(Clone, Debug, Default)]
pub struct Confirmation {
    /// One for each group of inputs.
    pub findings: Vec<Finding>,
    /// Why the winner is not surely better, if it is not.
    pub doubt: Option<String>,
}

/// `meters` are those to measure by. An exact ratio would only repeat, so that of the tuned inputs is taken
/// from the search's `state`.
pub fn confirm(
    lab: &mut dyn Lab,
    start: &Setting,
    state: &State,
    groups: &[Group],
    meters: &[Meter],
) -> Result<Confirmation, Error> {
    let (mut confirmation, settings) = (Confirmation::default(), [start, &state.best]);
    let known = settings.map(|setting| state.costs(setting).flatten());
    for &group in groups {
        let inputs =
            if group == Group::Tuned { "the tuned inputs" } else { "the inputs of --check" };
        let Some(finding) = measure(lab, settings, group, meters, known)? else {
            return Ok(Confirmation {
                doubt: Some(format!("a program misbehaves on {inputs}")),
                ..confirmation
            });
        };
        let doubt = doubt(&finding).map(|doubt| format!("{doubt} on {inputs}"));
        confirmation.doubt = confirmation.doubt.or(doubt);
        confirmation.findings.push(finding);
    }
    Ok(confirmation)
}

fn measure(
    lab: &mut dyn Lab,
    settings: [&Setting; 2],
    group: Group,
    meters: &[Meter],
    known: [Option<Costs>; 2],
) -> Result<Option<Finding>, Error> {
    let mut finding = Finding { group, clock: None, exact: None };
    if meters.contains(&Meter::Exact) {
        let is_known = group == Group::Tuned && !known.contains(&None);
        let costs = if is_known { known.into() } else { lab.run(&settings, group, Meter::Exact)? };
        let [Some(start), Some(winner)] = costs[..] else {
            return Ok(None);
        };
        finding.exact = Some(winner.aim / start.aim);
    }
    if meters.contains(&Meter::Clock) {
        let Some(ratio) = judge(lab, settings, group)? else { return Ok(None) };
        finding.clock = Some(ratio.to_ratio());
    }
    Ok(Some(finding))
}

/// An exact gain stands unless the clock contradicts it. Without one, the clock must show the gain.
fn doubt(finding: &Finding) -> Option<&'static str> {
    let clock = finding
        .clock
        .as_ref()
        .map(|it| (it.score, it.low.unwrap_or(0.0), it.high.unwrap_or(f64::INFINITY)));
    match (finding.exact, clock) {
        (Some(ratio), _) if ratio * least_gain(Meter::Exact) > 1.0 => Some("it gains nothing"),
        (_, Some((_, low, _))) if low > 1.0 => Some("it is slower by the clock"),
        (None, Some((ratio, _, high))) if high >= 1.0 || ratio * least_gain(Meter::Clock) > 1.0 => {
            Some("the clock cannot tell it from the start")
        }
        _ => None,
    }
}
