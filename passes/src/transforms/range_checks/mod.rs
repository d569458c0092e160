//! Range check elimination: removes the bounds checks for which `0 <= index < length` can be
//! proven.
//!
//! The proof is a demand-driven search, after Bodík, Gupta and Sarkar's ABCD. It uses dominating
//! conditions, arithmetic, and induction over block parameters. It reasons about mathematical
//! integers, so each step through an operation first proves that the operation does not overflow.
//!
//! A proof may rely on checks that are themselves removed: if any of them could fail, the first to
//! fail would contradict its own proof. An access stays in its block, below everything that proved
//! it safe. Each check gets a fixed number of steps, so the pass is O(nodes log nodes).

mod bounds;
mod prove;
mod values;

use bounds::{Claim, Sum};
use prove::Prover;
use tare::ir::{Block, Cfg, Cond, Dominators, EntityRef, Graph, Op, SideTable, cold_blocks};
use tare::pass::PassOption;
use tare::pass::facts::{Facts, Test};
use tare::{Context, Pass, Remarks};
use values::Values;

const STEPS: PassOption =
    PassOption::new("steps", 500, "the most steps in one proof").at_most(100000);

pub struct RangeChecks;

impl Pass for RangeChecks {
    fn name(&self) -> &'static str {
        "range-checks"
    }

    fn description(&self) -> &'static str {
        "drops bounds checks, by induction variables and ranges"
    }

    fn options(&self) -> &[PassOption] {
        &[STEPS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let mut bodies = (0..graph.block_count()).flat_map(|index| graph.body(Block::new(index)));
        if !bodies.any(|&node| graph.op(node) == Op::BoundsCheck) {
            return;
        }
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let values = Values::new(graph, &cfg, &dominators);
        let facts = Facts::new(graph, &cfg, &dominators);
        let (cold, mut decided) = (cold_blocks(graph, &cfg), Vec::new());
        let (mut prover, mut needless) =
            (Prover::new(graph, &cfg, &facts, &values, context.option(STEPS) as u32), Vec::new());
        for &block in cfg.order() {
            for (step, &node) in graph.body(block).iter().enumerate() {
                let (Op::BoundsCheck, Some(test)) = (graph.op(node), Test::passed_by(graph, node))
                else {
                    continue;
                };
                let at = facts.before(block, step);
                let [index, length] = [test.1, test.2].map(Sum::from);
                let doubt = if facts.decide(graph, test, at) == Some(true) {
                    None
                } else if !prover.proves((index + 1, length), at) {
                    Some("below the length")
                } else {
                    (!prover.proves((Sum::ZERO, index), at)).then_some("zero or more")
                };
                if let Some(doubt) = doubt {
                    remarks.missed(graph, node, || {
                        format!("this check stays: the index is not known to be {doubt}")
                    });
                } else {
                    remarks.applied(graph, node, || "this index is always in bounds".into());
                    needless.push(node);
                }
            }
            // A managed language's own check is a branch to a throw.
            if let Some((passing, claims)) = claims_of_branch(graph, &cold, block)
                && claims
                    .into_iter()
                    .all(|claim| prover.proves(claim, facts.before(block, graph.body(block).len())))
            {
                remarks.applied(graph, graph.terminator(block), || {
                    "this test of a range never fails".into()
                });
                decided.push((block, passing));
            }
        }
        decided.into_iter().for_each(|(block, edge)| graph.fold_branch(block, edge));
        needless.into_iter().for_each(|check| graph.remove(check));
    }
}

/// If one successor of the block only throws or traps, returns the index of the other edge and the
/// claims under which that edge is taken.
fn claims_of_branch(
    graph: &Graph,
    cold: &SideTable<Block, bool>,
    block: Block,
) -> Option<(usize, [Claim; 2])> {
    let end =
        Some(graph.terminator(block)).filter(|&end| graph.op(end) == Op::Branch && !cold[block])?;
    let failing = graph
        .edges(block)
        .iter()
        .position(|edge| cold[edge.target()] && !graph.is_cold(edge.target()))?;
    let Test(cond, left, right) = Test::of(graph, graph.input(end, 0));
    let (left, right) = (Sum::from(left), Sum::from(right));
    let claims = match if failing == 0 { cond.negated() } else { cond } {
        Cond::LtS => [(left + 1, right); 2],
        Cond::LeS => [(left, right); 2],
        Cond::GtS => [(right + 1, left); 2],
        Cond::GeS => [(right, left); 2],
        Cond::LtU => [(left + 1, right), (Sum::ZERO, left)],
        _ => return None,
    };
    Some((1 - failing, claims))
}
