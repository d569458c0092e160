//! Running a script with each of its modules optimized by a profile of its own.

use super::{Outcome, Runner};
use crate::profile::Fidelity;
use tare_jit::{Config, Mode};
use tare_passes::Level;

/// Runs the script once to take the profiles, and gives the outcome of a second run that uses them.
pub fn run_by_profile(
    name: &str,
    text: &str,
    config: &Config,
    fidelity: Fidelity,
) -> Result<Outcome, String> {
    let mut counting = config.clone();
    (counting.options.level, counting.options.probes.branches) = (Level::O0, true);
    counting.mode = Mode::Interp;
    let (mut counter, mut first_seen) = (Runner::new(&counting)?, Vec::new());
    counter.run(name, text, &mut |runner| {
        // A stale profile ends with the first command that ran any of the module.
        first_seen.resize(runner.loaded.len(), None);
        for (seen, &id) in first_seen.iter_mut().zip(&runner.loaded) {
            if fidelity == Fidelity::Stale && seen.is_none() {
                let profile = runner.engine.branch_profile(id);
                *seen = profile.filter(|profile| !profile.functions.is_empty());
            }
        }
    })?;
    let profiles = first_seen.into_iter().zip(&counter.loaded).map(|(stale, &id)| {
        let profile = stale.or_else(|| counter.engine.branch_profile(id));
        fidelity.distort(profile.expect("it has branch probes"))
    });
    let profiles = profiles.collect();
    drop(counter);
    Runner { profiles, ..Runner::new(config)? }.run(name, text, &mut |_| ())
}
