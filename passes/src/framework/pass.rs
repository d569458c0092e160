//! The `Pass` trait, and where a pass goes in the pipeline.

use crate::{Context, PassOption, Remarks};
use tare_ir::Graph;

/// A transformation of one graph.
///
/// A pass changes only that graph, keeps no state between runs, and computes the analyses that it
/// needs itself. It can therefore be replayed on any function, allocates the same each time, and is
/// safe to run on several threads. The graph that it receives is unscheduled: pure nodes are in no
/// block. It may leave unreachable nodes and pending replacements behind, which the driver's sweep
/// cleans up.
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
