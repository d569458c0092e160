//! The warm-up of a kernel, as a JVM has it under JMH: the kernel first runs with its branches and calls
//! counted, and is then optimized with those counts. Each kernel gets a profile of its own, just as JMH
//! gives each benchmark its own fork, so that one kernel's receivers do not pollute another's.

use std::sync::Arc;

use tare_ir::FuncId;
use tare_passes::branches::BranchProfile;

use super::CallBench;
use crate::{Error, Subject, Variant};

/// The kernel is called with each of these counts in turn.
const COUNTS: [i64; 4] = [16, 128, 1024, 8192];
/// A heavy kernel stops sooner, once it has taken this many branches. A limit in time would not repeat.
const ENOUGH_BRANCHES: u64 = 10_000_000;

impl CallBench {
    /// `variant` with the profile of a warm-up of `kernel`.
    pub(super) fn warmed(
        &self,
        subject: &Subject,
        variant: &Variant,
        kernel: FuncId,
    ) -> Result<Variant, Error> {
        let (mut counting, mut profile) = (variant.clone(), BranchProfile::default());
        counting.config.options.probes.branches = true;
        let program = self.start(subject, &counting)?;
        let program = &mut *program.borrow_mut();
        for count in COUNTS {
            let _watching = program.watch().map_err(Error::program)?;
            program
                .session
                .call(kernel, &[count.into()])
                .map_err(|error| program.failure(&error))?;
            profile = program.session.engine.branch_profile(program.session.id).unwrap_or_default();
            let branches = profile.functions.values().flat_map(|counts| &counts.branches);
            if branches.flat_map(|branch| &branch.edges).sum::<u64>() > ENOUGH_BRANCHES {
                break;
            }
        }
        let mut warmed = variant.clone();
        warmed.config.options.profile = Some(Arc::new(profile));
        Ok(warmed)
    }
}
