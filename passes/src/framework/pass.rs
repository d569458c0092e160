//! What a pass is.

use crate::{Context, PassOption, Remarks};
use tare_ir::Graph;

/// A transformation of one graph.
///
/// A pass changes that graph, reads the context, keeps nothing between runs, and pays for the
/// analyses that it computes. That makes it replayable on any function, exactly repeatable in what
/// it allocates, and safe to run on several threads. It is given a floating graph, and may leave
/// replacements and garbage behind for the driver's sweep.
pub trait Pass: Send + Sync {
    /// The name on the command line, in lower case with dashes.
    fn name(&self) -> &'static str;

    /// One line for `tare passes`.
    fn description(&self) -> &'static str {
        ""
    }

    /// Where it goes in the `-O2` pipeline when it is added to a registry.
    fn place(&self) -> Place {
        Place::Late
    }

    /// The numbers that users can set.
    fn options(&self) -> &[PassOption] {
        &[]
    }

    /// Transforms `graph`.
    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks);
}

/// Where a pass goes. A step is named as `tare passes` lists it: `gvn` is that pass's first place,
/// and `gvn#2` its second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// Just before the last `dce`; or if it has a known pass's name, instead of that pass.
    Late,
    /// Just before this step.
    Before(&'static str),
    /// Just after this step.
    After(&'static str),
    /// In every place of this pass, or with `NAME#2` in that one. `--passes` can still name the old pass.
    InsteadOf(&'static str),
}
