//! Profile-guided speculation: guarded devirtualization of indirect calls, and peeling of a
//! switch's dominant case.
//!
//! Each likely target gets a guard and its own copy of the call. That copy is direct, or
//! `devirtualize` makes it so. If all guards fail, the original call runs, so a wrong guess costs
//! only time and needs no deoptimization. Without a profile, only switches with weighted edges are
//! changed. O(nodes).

mod guard;
mod guess;

use super::inline::Splicer;
use smallvec::SmallVec;
use tare::ir::{Block, Cfg, Cond, Graph, Node, Op, SideTable, Type, cold_blocks};
use tare::pass::PassOption;
use tare::pass::call_sites::target_and_receiver;
use tare::pass::lookup::Lookups;
use tare::{Context, Pass, Remarks};

/// A switch taken fewer times than this is left alone.
const OFTEN: u128 = 100;

const USUAL: PassOption =
    PassOption::new("usual", 70, "the percentage from which a target or a case is tested first")
        .at_most(100);
/// The threshold is lower in a program with objects, where a guess also saves the method lookup and
/// may keep the receiver from escaping.
const LIKELY: PassOption = PassOption::new(
    "likely",
    6,
    "the percentage from which a target is tested first, in a program with objects",
)
.at_most(100);
const TARGETS: PassOption =
    PassOption::new("targets", 4, "the most targets that one call tests for").at_most(16);

pub struct Speculate;

impl Pass for Speculate {
    fn name(&self) -> &'static str {
        "speculate"
    }

    fn description(&self) -> &'static str {
        "with a profile, tests first for a call's usual targets and a switch's usual case"
    }

    fn options(&self) -> &[PassOption] {
        &[USUAL, LIKELY, TARGETS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        report_unseen_calls(graph, context);
        let (mut lookups, mut uses) = (Lookups::new(context, graph.function()), None);
        let mut guessed = Vec::new();
        for block in graph.reverse_postorder() {
            let nodes = graph.body(block).iter().copied().chain([graph.terminator(block)]);
            for (index, call) in nodes
                .enumerate()
                .filter(|&(_, node)| graph.op(node).is_call() && graph.op(node).callee().is_none())
            {
                let Some(guesses) = guess::guesses(graph, context, &mut lookups, call) else {
                    continue;
                };
                remarks.applied(graph, call, || guesses.describe(context.module()));
                let uses = uses.get_or_insert_with(|| count_uses(graph));
                guessed.push((
                    block,
                    index,
                    guesses.lookup_before(graph, uses, block, index),
                    guesses,
                ));
            }
        }
        graph.reverse_postorder().into_iter().for_each(|block| {
            peel_usual_case(graph, block, context.option(USUAL) as u128, remarks)
        });
        let mut splicer = Splicer::new(graph, context.module());
        // Backwards, so that splitting a block leaves the earlier calls where they were.
        for (block, index, lookup, guesses) in guessed.into_iter().rev() {
            guard::insert(&mut splicer, context, (block, index), lookup, &guesses);
        }
        splicer.finish();
    }
}

fn count_uses(graph: &Graph) -> SideTable<Node, u32> {
    let (mut uses, blocks) = (SideTable::new(graph.node_count(), 0), graph.reverse_postorder());
    let args =
        blocks.iter().flat_map(|&block| graph.edges(block)).flat_map(|&edge| graph.args(edge));
    graph
        .nodes_of(&blocks)
        .into_iter()
        .flat_map(|node| graph.inputs(node))
        .chain(args)
        .for_each(|value| uses[value] += 1);
    uses
}

/// Puts a `Miss` probe before each call that the profile has never seen, and that could gain from
/// inlining. If the call is made after all, the probe tells the adaptive tier, which may recompile.
fn report_unseen_calls(graph: &mut Graph, context: &Context) {
    let module = context.module();
    let Some(feedback) = context.feedback().filter(|it| {
        it.reports_misses() && it.entries(graph.function()) > 0 && module.has_objects()
    }) else {
        return;
    };
    let cfg = Cfg::new(graph);
    let (cold, mut body) = (cold_blocks(graph, &cfg), Vec::new());
    for &block in cfg.order().iter().filter(|&&block| !cold[block]) {
        body.clear();
        for index in 0..graph.body(block).len() {
            let node = graph.body(block)[index];
            let could_gain = |callee| {
                (context.options().limits.trivial..context.options().limits.hot)
                    .contains(&module.functions[callee].size)
            };
            if graph.op(node).is_call()
                && graph.op(node).callee().is_none_or(could_gain)
                && feedback.call(graph.site(graph.pos(node))).is_none()
            {
                let inputs = target_and_receiver(graph, module, node);
                body.push(graph.add(Op::Miss, Type::None, &inputs, graph.pos(node)));
            }
            body.push(node);
        }
        graph.set_body(block, &body);
    }
}

fn peel_usual_case(graph: &mut Graph, block: Block, usual: u128, remarks: &mut Remarks) {
    let (switch, edges) = (graph.terminator(block), graph.edges(block));
    if graph.op(switch) != Op::Switch || edges.len() < 3 {
        return;
    }
    let total: u128 = edges.iter().map(|edge| u128::from(edge.weight())).sum();
    let is_usual =
        |&case: &usize| total >= OFTEN && u128::from(edges[case].weight()) * 100 >= total * usual;
    let Some(case) = (0..edges.len()).find(is_usual) else { return };
    remarks.applied(graph, switch, || format!("this switch tests first for its case {case}"));

    let (usual, is_default, pos) = (edges[case], case + 1 == edges.len(), graph.pos(switch));
    let (index, args): (_, SmallVec<[Node; 8]>) =
        (graph.input(switch, 0), graph.args(usual).collect());
    let rest = graph.split_block(block, graph.body(block).len());
    graph.set_edge(rest, case, usual.weighted(0));
    let value = graph.int_constant(Type::I32, case as i64);
    let cond = if is_default { Cond::GeU } else { Cond::Eq };
    let test = graph.add(Op::Compare(cond), Type::I32, &[index, value], pos);
    let others = (total - u128::from(usual.weight())) as u32;
    let edges = [
        graph.edge(usual.target(), &args).weighted(usual.weight()),
        graph.edge(rest, &[]).weighted(others),
    ];
    graph.terminate(block, Op::Branch, &[test], &edges, pos);
}
