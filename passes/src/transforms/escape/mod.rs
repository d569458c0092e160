//! Partial escape analysis: an object's fields become plain values, and it is allocated only on the
//! paths where it escapes, as late as possible.
//!
//! The blocks are run abstractly in reverse postorder. An allocation makes a *virtual* object, which
//! reads, writes and tests act on at compile time. Any other use *materializes* it, with all that it
//! holds. Until then no other code has a reference to it, so nothing can tell that it did not exist,
//! and from then on every reference on that path is to the one real object. Where paths meet, objects
//! stay virtual only if they correspond one to one, so identity and sharing are kept; the rest are
//! materialized on the edges. No path allocates more than it did.
//!
//! A loop's header assumes that its back edges bring objects like those that enter it. If one does
//! not, the run is thrown away and repeated without that assumption, and the last of a fixed number
//! of runs assumes nothing. The references and fields carried over an edge are bounded too, so all
//! this is O(nodes + edges).

mod heap;
mod merge;
mod names;
mod report;
mod walk;

use names::Names;
use rustc_hash::FxHashSet;
use tare::ir::{Block, Graph, Node};
use tare::{Context, Pass, Remarks};
use walk::Walk;

/// The runs that may keep objects virtual around loops.
const HOPEFUL_RUNS: usize = 5;

pub struct Escape;

impl Pass for Escape {
    fn name(&self) -> &'static str {
        "escape"
    }

    fn description(&self) -> &'static str {
        "keeps objects in registers, and allocates them only where they escape"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let module = &**context.module();
        let Some(names) = Names::new(graph, module, remarks) else { return };
        let mut refuted = Refuted::default();
        for run in 0.. {
            refuted.all = run == HOPEFUL_RUNS;
            let mut attempt = graph.clone();
            let outcome = Walk::new(&mut attempt, module, &names, &refuted).run();
            if outcome.refuted.is_empty() {
                outcome.fates.report(graph, module, remarks);
                *graph = attempt;
                return;
            }
            refuted.objects.extend(outcome.refuted);
        }
    }
}

/// The objects that must be real when they enter a loop.
#[derive(Default)]
struct Refuted {
    /// Each as the loop's header and the allocation.
    objects: FxHashSet<(Block, Node)>,
    all: bool,
}
