//! What a pass is.

use crate::{Context, Remarks};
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

    /// Transforms `graph`.
    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks);
}
