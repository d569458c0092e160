//! Branch profiles to compile by. However wrong, none may change what a program does.

use fastrand::Rng;
use tare_passes::branches::BranchProfile;

/// How well a profile fits the run that it is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// It is of the same run.
    True,
    /// It is of only the run's beginning.
    Stale,
    /// Its counts are drawn from this seed.
    Random(u64),
}

impl Fidelity {
    pub(crate) fn distort(self, mut profile: BranchProfile) -> BranchProfile {
        let Fidelity::Random(seed) = self else { return profile };
        let mut rng = Rng::with_seed(seed);
        let mut random = || [0, 1, 1000, u64::MAX, rng.u64(..1_000_000)][rng.usize(..5)];
        for function in profile.functions.values_mut() {
            let edges = function.branches.iter_mut().flat_map(|branch| &mut branch.edges);
            let calls = function.calls.iter_mut();
            let calls = calls.flat_map(|call| call.targets.values_mut().chain([&mut call.count]));
            edges.chain(calls).for_each(|count| *count = random());
        }
        profile
    }
}
