//! Recursive inlining for tree recursion: a small function that calls itself from several places is
//! inlined into itself, one level at a time, until it reaches a size limit. Only some levels of the
//! call tree then cost a call.
//!
//! This is ordinary inlining, so it is skipped wherever the user forbids that. O(nodes).

use super::Splicer;

use tare::pass::PassOption;
use tare::pass::call_sites::{Call, calls_of, size_of};
use tare::{Context, Pass, Remarks};

use tare::ir::{FuncId, Graph, Module};

const GAIN: PassOption =
    PassOption::new("gain", 100, "the nodes that a function may gain").at_most(100000);

pub(crate) struct UnrollRecursion;

impl Pass for UnrollRecursion {
    fn name(&self) -> &'static str {
        "unroll-recursion"
    }

    fn description(&self) -> &'static str {
        "copies a small function's body into its several calls to itself"
    }

    fn options(&self) -> &[PassOption] {
        &[GAIN]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let id = graph.function();
        let max_gain = context.option(GAIN) as u32;
        if !is_tree_recursive(context.module(), id, max_gain)
            || graph.is_osr()
            || context.forbids_inlining(id, id)
        {
            return;
        }
        let mut body = graph.clone();
        body.unschedule();
        body.compact();
        let (size, mut gained) = (size_of(&body, &body.nodes_inputs_first()), 0);
        loop {
            let calls = self_calls(graph);
            gained += size * calls.len() as u32;
            if calls.len() < 2 || gained > max_gain {
                return;
            }
            for &Call { block, index, .. } in calls.iter().rev() {
                let call = graph.body(block)[index as usize];
                remarks.applied(graph, call, || "this call to itself is unrolled".into());
            }
            let mut splicer = Splicer::new(graph, context.module());
            // Backwards, so that splitting a block leaves the earlier calls where they were.
            calls
                .iter()
                .rev()
                .for_each(|call| _ = splicer.splice(call.block, call.index as usize, &body));
            splicer.finish();
            graph.sweep();
        }
    }
}

/// Whether the pass may change this function, judging by the module's summary of it and without
/// building its graph.
pub(crate) fn may_unroll(module: &Module, id: FuncId) -> bool {
    is_tree_recursive(module, id, GAIN.default())
}

fn is_tree_recursive(module: &Module, id: FuncId, max_gain: u32) -> bool {
    let function = &module.functions[id];
    function.size <= 3 * max_gain
        && function.callees.iter().filter(|&&callee| callee == id).count() > 1
}

/// The function's calls to itself, except cold ones and tail calls, which are loops already.
fn self_calls(graph: &Graph) -> Vec<Call> {
    let mut calls = calls_of(graph);
    calls.retain(|call| {
        let is_tail = call.index as usize == graph.body(call.block).len();
        call.callee == Some(graph.function()) && !call.cold && !is_tail
    });
    calls
}
