//! Partial escape analysis with scalar replacement, after Stadler, Würthinger and Mössenböck. An
//! object's fields become SSA values, and the object is allocated only on the paths where it
//! escapes, as late as possible.
//!
//! The pass interprets the blocks abstractly, in reverse postorder. An allocation creates a
//! *virtual* object, whose reads, writes and type tests are done at compile time. Any other use
//! *materializes* it, along with the virtual objects that it refers to. Until then no other code
//! has a reference to it, so the delay is unobservable. At a merge, objects stay virtual only if
//! they correspond one to one on all edges, which preserves identity and sharing. The others are
//! materialized on the edges. No path allocates more than before.
//!
//! Loops are handled optimistically: a header assumes that its back edges bring objects of the same
//! shape as its entry. If that proves false, the attempt is discarded and repeated without that
//! assumption. The last of a fixed number of attempts assumes nothing. The state carried over an
//! edge is bounded too, so the pass is O(nodes + edges).

mod heap;
mod merge;
mod names;
mod report;
mod walk;

use names::Names;
use rustc_hash::FxHashSet;
use tare::ir::{Block, Graph, Node};
use tare::pass::PassOption;
use tare::{Context, Pass, Remarks};
use walk::Walk;

const FIELDS: PassOption =
    PassOption::new("fields", 32, "the most fields in a struct that is replaced").at_most(1000);
const ELEMENTS: PassOption =
    PassOption::new("elements", 8, "the most elements in an array that is replaced").at_most(1000);
const LIVE: PassOption =
    PassOption::new("live", 32, "the most references to such objects that are live into a block")
        .at_most(255);
const CARRIED: PassOption =
    PassOption::new("carried", 192, "the most objects and fields that stay replaced past a block")
        .at_most(10000);
const ATTEMPTS: PassOption =
    PassOption::new("attempts", 5, "the attempts to keep objects replaced around loops")
        .at_most(100);

pub struct Escape;

impl Pass for Escape {
    fn name(&self) -> &'static str {
        "escape"
    }

    fn description(&self) -> &'static str {
        "keeps objects in registers, and allocates them only where they escape"
    }

    fn options(&self) -> &[PassOption] {
        &[FIELDS, ELEMENTS, LIVE, CARRIED, ATTEMPTS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let module = &**context.module();
        let Some(names) = Names::new(graph, context, remarks) else { return };
        let mut refuted = Refuted::default();
        for run in 0.. {
            refuted.all = run == context.option(ATTEMPTS);
            let mut attempt = graph.clone();
            let outcome =
                Walk::new(&mut attempt, module, &names, &refuted, context.option(CARRIED)).run();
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
