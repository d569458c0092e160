//! Making true, stale and random branch profiles for tests. A profile only guides optimization, so
//! even a wrong one must not change what a program does.

use fastrand::Rng;
use tare_passes::branches::BranchProfile;

/// How well a profile fits the run that it is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// It was recorded from the same run.
    True,
    /// It was recorded from only the beginning of the run.
    Stale,
    /// Its counts are drawn from this seed.
    Random(u64),
}

impl Fidelity {
    /// Replaces the counts by random ones, if that is the fidelity asked for.
    pub fn distort(self, mut profile: BranchProfile) -> BranchProfile {
        let Fidelity::Random(seed) = self else { return profile };
        let mut rng = Rng::with_seed(seed);
        let mut random = || [0, 1, 1000, u64::MAX, rng.u64(..1_000_000)][rng.usize(..5)];
        // Any function and any class may stand for another.
        let calls = || profile.functions.values().flat_map(|function| &function.calls);
        let seen: Vec<_> = calls().flat_map(|call| call.reached.iter().cloned()).collect();
        let mut picker = Rng::with_seed(!seed);
        for call in profile.functions.values_mut().flat_map(|function| &mut function.calls) {
            call.reached.extend(picker.choice(&seen).cloned());
            call.reached.iter_mut().take(picker.usize(..2)).for_each(|it| {
                it.receiver = picker.choice(&seen).and_then(|other| other.receiver.clone())
            });
        }
        profile.is_partial = picker.bool();
        for function in profile.functions.values_mut() {
            let edges = function.branches.iter_mut().flat_map(|branch| &mut branch.edges);
            let calls = function.calls.iter_mut();
            let calls = calls.flat_map(|call| {
                call.targets
                    .values_mut()
                    .chain(call.reached.iter_mut().map(|it| &mut it.count))
                    .chain([&mut call.count])
            });
            edges.chain(calls).for_each(|count| *count = random());
        }
        profile
    }
}
