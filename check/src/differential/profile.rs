//! Branch profiles to compile a case by: true, stale or random. None may change what it does.

use super::behaviour::plan;
use crate::Setup;
use fastrand::Rng;
use std::sync::Arc;
use tare_ir::Module;
use tare_jit::{Engine, Mode};
use tare_passes::Level;
use tare_passes::branches::BranchProfile;
use tare_runtime::wasi::{Capture, Output};

/// A profile for one case in three.
pub(super) fn draw(seed: u64, module: impl FnOnce() -> Option<Module>) -> Option<BranchProfile> {
    let mut rng = Rng::with_seed(seed.rotate_left(32));
    let kind = Some(rng.u8(..9)).filter(|&kind| kind < 3)?;
    let mut profile = take(Arc::new(module()?), if kind == 1 { 1 } else { usize::MAX })?;
    if kind == 2 {
        let mut random = || [0, 1, 1000, u64::MAX, rng.u64(..1_000_000)][rng.usize(..5)];
        for function in profile.functions.values_mut() {
            let edges = function.branches.iter_mut().flat_map(|branch| &mut branch.edges);
            let calls = function
                .calls
                .iter_mut()
                .flat_map(|call| call.targets.values_mut().chain([&mut call.count]));
            edges.chain(calls).for_each(|count| *count = random());
        }
    }
    Some(profile)
}

/// What the module does in the first `calls` of its exercise.
fn take(module: Arc<Module>, calls: usize) -> Option<BranchProfile> {
    let mut setup = Setup::default();
    (setup.options.level, setup.options.probes.branches) = (Level::O0, true);
    (setup.settings.mode, setup.settings.jobs) = (Mode::Interp, 1);
    setup.run.stdout = Output::Capture(Capture::default());
    let mut engine = Engine::new(&setup.run, &setup.settings).ok()?;
    let id = engine.load(setup.context(module.clone()).ok()?).ok()?;
    // A trap ends a call, and its counts stay.
    let _ = engine.start(id);
    for (function, args) in plan(&module).into_iter().take(calls) {
        let _ = engine.call(id, function, &args);
    }
    engine.context(id).branch_profile(&|index| engine.instance(id).tallies()[index as usize].get())
}
