//! Conditional elimination: removes branches and checks whose outcome follows from dominating ones,
//! and threads jumps past a branch whose outcome is known on an incoming edge.
//!
//! Only fixed nodes are changed, because a floating condition may also be used where the fact does
//! not hold. An `Unwrap` that cannot fail becomes a `Refine`, which still keeps its users below the
//! proof. A repeated division reuses the result of the first, which would already have trapped.
//! O(nodes log nodes).

mod thread;

use rustc_hash::FxHashMap;
use tare::ir::{Block, Cfg, Dominators, Effect, Graph, Node, Op, Type};
use tare::pass::PassOption;
use tare::pass::facts::{Facts, Test};
use tare::{Context, Pass, Remarks};

const THREAD: PassOption =
    PassOption::new("thread", 12, "the most nodes in a block that is copied to thread a jump");
const FIXED: PassOption = PassOption::new(
    "fixed",
    3,
    "the most effects and checks in a block that is copied to thread a jump",
)
.at_most(100);

pub struct Conditions;

impl Pass for Conditions {
    fn name(&self) -> &'static str {
        "conditions"
    }

    fn description(&self) -> &'static str {
        "drops branches and checks that earlier ones decide, threads jumps"
    }

    fn options(&self) -> &[PassOption] {
        &[THREAD, FIXED]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let facts = Facts::new(graph, &cfg, &dominators);
        let (mut decided, mut threads, max_fixed) = (Vec::new(), Vec::new(), context.option(FIXED));
        for &block in cfg.order() {
            let end = graph.terminator(block);
            if graph.op(end) == Op::Branch {
                let at = facts.before(block, graph.body(block).len());
                match facts.decide(graph, Test::of(graph, graph.input(end, 0)), at) {
                    Some(holds) => decided.push((block, holds)),
                    None => threads.extend(thread::find(graph, &cfg, &facts, block, max_fixed)),
                }
            }
        }
        drop_checks(graph, &dominators, &facts, remarks);
        thread::apply(graph, &threads, context.option(THREAD), remarks);
        for (block, holds) in decided {
            remarks.applied(graph, graph.terminator(block), || {
                format!("this condition is always {holds} here")
            });
            graph.fold_branch(block, usize::from(!holds));
        }
    }
}

fn drop_checks(graph: &mut Graph, dominators: &Dominators, facts: &Facts, remarks: &mut Remarks) {
    // In preorder, a check that does not dominate its next twin dominates no later one.
    let mut last: FxHashMap<(Op, Type, Node, Node), (Block, Node)> = FxHashMap::default();
    for &block in dominators.preorder() {
        for index in 0..graph.body(block).len() {
            let node = graph.body(block)[index];
            let op = graph.op(node);
            if op.effect() != Effect::Check {
                continue;
            }
            let passes = Test::passed_by(graph, node)
                .and_then(|test| facts.decide(graph, test, facts.before(block, index)));
            let (first, second) = (graph.input(node, 0), graph.inputs(node).nth(1));
            let key = (op, graph.ty(node), first, second.unwrap_or(first));
            match last.get(&key).filter(|&&(earlier, _)| dominators.dominates(earlier, block)) {
                Some(&(_, twin)) => {
                    remarks.applied(graph, node, || "this check repeats an earlier one".into());
                    graph.replace(node, twin);
                }
                None if passes == Some(true) => {
                    remarks.applied(graph, node, || "an earlier test covers this check".into());
                    match op {
                        Op::Unwrap => {
                            graph.rewrite(node, Op::refine_non_null(graph.ty(node)), &[first])
                        }
                        _ => graph.remove(node),
                    }
                }
                None => _ = last.insert(key, (block, node)),
            }
        }
    }
}
