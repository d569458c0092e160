//! The profile that a case is compiled by.

use super::behaviour::plan;
use crate::Fidelity;
use fastrand::Rng;
use std::sync::Arc;
use tare_ir::Module;
use tare_jit::Session;
use tare_passes::branches::BranchProfile;
use tare_runtime::wasi::{Capture, Output};

/// A profile for one case in three.
pub(super) fn draw(
    seed: u64,
    module: impl FnOnce() -> Option<Arc<Module>>,
) -> Option<BranchProfile> {
    let mut rng = Rng::with_seed(seed.rotate_left(32));
    let fidelities = [Fidelity::True, Fidelity::Stale, Fidelity::Random(seed)];
    let fidelity = *fidelities.get(usize::from(rng.u8(..9)))?;
    let calls = if fidelity == Fidelity::Stale { 1 } else { usize::MAX };
    Some(fidelity.distort(take(module()?, calls)?))
}

/// What the module does in the first `calls` of its exercise.
fn take(module: Arc<Module>, calls: usize) -> Option<BranchProfile> {
    let mut config = crate::reference::interpreter();
    config.options.probes.branches = true;
    config.run.stdout = Output::Capture(Capture::default());
    let mut session = Session::new(&config, &module).ok()?;
    // A trap ends a call, and its counts stay.
    let _ = session.engine.start(session.id);
    for (function, args) in plan(&module).into_iter().take(calls) {
        let _ = session.call(function, &args);
    }
    session.engine.branch_profile(session.id)
}
