//! Full loop unrolling: a small loop with a small, constant trip count is replaced by that many
//! copies of its body.
//!
//! The trip count is found by running the exit test on the induction variable with the
//! interpreter's evaluator, so overflow is handled exactly. That test must be executed in every
//! iteration. In each copy it becomes a jump, while other exits stay. Later passes fold the
//! induction variable. O(nodes), since each loop grows by a bounded amount.

use std::cmp::Reverse;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Block, Graph, Node, Op};
use tare::pass::PassOption;
use tare::pass::loop_nest::LoopNest;
use tare::{Context, Pass, Remarks};

/// The most operations between the induction variable and the exit test, or its own next value.
const MAX_OPERATIONS: u32 = 3;

const LIMIT: PassOption = PassOption::new("limit", 8, "the most rounds of a loop").at_most(1000);
const NODES: PassOption =
    PassOption::new("nodes", 200, "the most nodes in all copies of a loop").at_most(100000);
const BLOCKS: PassOption =
    PassOption::new("blocks", 12, "the most blocks in a loop that is unrolled").at_most(1000);

pub struct Unroll;

impl Pass for Unroll {
    fn name(&self) -> &'static str {
        "unroll"
    }

    fn description(&self) -> &'static str {
        "replaces small loops of a few known rounds with copies"
    }

    fn options(&self) -> &[PassOption] {
        &[LIMIT, NODES, BLOCKS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let Some(nest) = LoopNest::new(graph) else { return };
        let (headers, max_nodes) = (nest.loops.headers().iter(), context.option(NODES));
        let mut counted: Vec<_> = headers
            .filter_map(|&h| {
                Counted::find(graph, &nest, h, [LIMIT, BLOCKS].map(|it| context.option(it)))
            })
            .collect();
        if counted.is_empty() {
            return;
        }
        // One loop may leave straight into another. Later ones go first, so that the copies of an
        // earlier one inherit the edge to their copies.
        counted.sort_by_key(|counted| Reverse(nest.cfg.rank(counted.blocks[0])));
        let mut copier = RegionCopier::new(graph);
        for counted in counted.iter().take(RegionCopier::MAX_REGIONS) {
            let size = RegionCopier::size(graph, counted.blocks) * counted.repeats.max(1);
            let test = graph.terminator(counted.test);
            if size > max_nodes {
                remarks.missed(graph, test, || {
                    format!("this loop stays: unrolled it has {size} nodes, over {max_nodes}")
                });
            } else {
                remarks.applied(graph, test, || format!("this loop is unrolled to {size} nodes"));
                counted.unroll(graph, &nest, &mut copier);
            }
        }
        copier.finish(graph);
    }
}

/// An innermost loop with one back edge and a constant trip count.
struct Counted<'a> {
    blocks: &'a [Block],
    back_edge: (Block, u32),
    test: Block,
    staying: usize,
    /// How many times the test continues the loop before it exits.
    repeats: usize,
}

impl<'a> Counted<'a> {
    fn find(
        graph: &Graph,
        nest: &'a LoopNest,
        header: Block,
        [max_rounds, max_blocks]: [usize; 2],
    ) -> Option<Counted<'a>> {
        let blocks = nest.innermost_blocks(header).filter(|blocks| blocks.len() <= max_blocks)?;
        let (&[entry], &[back_edge]) = (&nest.entries(header)[..], &nest.back_edges(header)[..])
        else {
            return None;
        };
        let [entry_args, next_args] = [entry, back_edge].map(|(b, at)| graph.edges(b)[at as usize]);
        let tests = blocks.iter().filter(|&&block| nest.every_round_passes(header, block));
        let mut tests = tests.filter_map(|&b| Some((b, nest.staying_edge(graph, header, b)?)));
        tests.find_map(|(test, staying)| {
            let condition = graph.input(graph.terminator(test), 0);
            let repeats =
                graph.params(header).iter().enumerate().find_map(|(index, &counter)| {
                    let mut bits = graph.bits(graph.arg(entry_args, index))?;
                    for repeats in 0..=max_rounds {
                        let value = |node| evaluate(graph, node, (counter, bits), MAX_OPERATIONS);
                        if usize::from(value(condition)? == 0) != staying {
                            return Some(repeats);
                        }
                        bits = value(graph.arg(next_args, index))?;
                    }
                    None
                })?;
            Some(Counted { blocks, back_edge, test, staying, repeats })
        })
    }

    fn unroll(&self, graph: &mut Graph, nest: &LoopNest, copier: &mut RegionCopier) {
        let mut way_in = nest.entries(self.blocks[0])[0];
        for round in 0..=self.repeats {
            let first = copier.copy(graph, self.blocks);
            redirect(graph, way_in, first);
            let (test, (latch, index)) = (copier.block(self.test), self.back_edge);
            let taken = if round < self.repeats { self.staying } else { 1 - self.staying };
            graph.fold_branch(test, taken);
            way_in = (copier.block(latch), if latch == self.test { 0 } else { index });
        }
    }
}

/// The value of `node`, if it follows from constants and the counter in `depth` operations.
fn evaluate(graph: &Graph, node: Node, counter: (Node, u128), depth: u32) -> Option<u128> {
    match graph.op(node) {
        _ if node == counter.0 => Some(counter.1),
        op @ (Op::Int(_) | Op::Compare(_) | Op::Convert(_)) if depth > 0 && op.is_pure() => {
            let mut bits = [0; 2];
            for (slot, input) in bits.iter_mut().zip(graph.inputs(node)) {
                *slot = evaluate(graph, input, counter, depth - 1)?;
            }
            tare::ir::eval::fold(graph, node, &bits)
        }
        _ => graph.bits(node),
    }
}
