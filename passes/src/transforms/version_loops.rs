//! Loop versioning for range checks: a counted loop gets a fast copy, which runs if all its checks
//! are certain to pass.
//!
//! Guards before the loop compare its first and last index with each length. If they hold, the copy
//! runs. Otherwise the original loop runs, and it is marked cold. This pass removes no check
//! itself: the guards are dominating conditions from which `range-checks` later proves the copy's
//! checks redundant. O(nodes log blocks).

use smallvec::SmallVec;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Block, Cond, Conversion, Graph, IntOp, Node, Op, SideTable, Type, cold_blocks};
use tare::pass::PassOption;
use tare::pass::loop_nest::LoopNest;
use tare::{Context, Pass, Remarks};

const MAX_TESTS: usize = 8;

const NODES: PassOption =
    PassOption::new("nodes", 120, "about the most nodes in a loop that is copied");

pub struct VersionLoops;

impl Pass for VersionLoops {
    fn name(&self) -> &'static str {
        "version-loops"
    }

    fn description(&self) -> &'static str {
        "tests a counted loop's range before it starts, for a copy that needs no checks"
    }

    fn options(&self) -> &[PassOption] {
        &[NODES]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let Some(nest) = LoopNest::new(graph) else { return };
        let search = Search {
            graph,
            nest: &nest,
            depth: nest.depths(graph),
            cold: cold_blocks(graph, &nest.cfg),
        };
        let mut found: Vec<_> = nest
            .loops
            .headers()
            .iter()
            .filter_map(|&header| search.counted(header, context.option(NODES)))
            .take(RegionCopier::MAX_REGIONS)
            .collect();
        if found.is_empty() {
            return;
        }
        // One loop may leave straight into another, so later ones go first.
        found.sort_by_key(|counted| std::cmp::Reverse(nest.cfg.rank(counted.blocks[0])));
        // The tests must be in place before the graph is scheduled, or their inputs might not be above them.
        let last_tests: Vec<_> =
            found.iter().map(|counted| counted.add_tests(graph, &nest)).collect();
        let mut copier = RegionCopier::new(graph);
        for (counted, last_test) in found.iter().zip(last_tests) {
            let header = counted.blocks[0];
            remarks.applied(graph, counted.test, || {
                format!(
                    "this loop gets a copy for when {} range checks would pass",
                    counted.limits.len()
                )
            });
            let copy = copier.copy(graph, counted.blocks);
            redirect(graph, (last_test, 0), copy);
            nest.back_edges(header)
                .into_iter()
                .for_each(|(latch, index)| redirect(graph, (copier.block(latch), index), copy));
            graph.set_cold(header, true);
        }
        copier.finish(graph);
    }
}

/// A loop whose counter goes up by one while it is below an end.
struct Counted<'a> {
    blocks: &'a [Block],
    /// The counter's place among the header's parameters.
    counter: usize,
    end: Node,
    /// `end + beyond` is the first value that the counter does not take.
    beyond: i64,
    test: Node,
    /// The checks, each as the constant that is added to the counter and the length that the sum
    /// must be below.
    limits: SmallVec<[(i64, Node); 4]>,
}

struct Search<'a, 'g> {
    graph: &'g Graph,
    nest: &'a LoopNest,
    /// The depth in the dominator tree from which each value is available.
    depth: SideTable<Node, u32>,
    cold: SideTable<Block, bool>,
}

impl<'a> Search<'a, '_> {
    fn counted(&self, header: Block, max_nodes: usize) -> Option<Counted<'a>> {
        let (graph, nest) = (self.graph, self.nest);
        let blocks = nest.innermost_blocks(header).filter(|blocks| {
            !self.cold[header]
                && blocks.iter().map(|&block| 2 * graph.body(block).len() + 2).sum::<usize>()
                    <= max_nodes
        })?;
        let (&[(entry, _)], &[(latch, back)]) =
            (&nest.entries(header)[..], &nest.back_edges(header)[..])
        else {
            return None;
        };
        let is_invariant = |value: Node| self.depth[value] < nest.dominators.depth(header);
        let staying = nest
            .staying_edge(graph, header, latch)
            .filter(|_| !nest.cfg.is_retreating(entry, header))?;
        let (cond, next, end) = self.comparison(latch, staying)?;
        let (cond, next, end) =
            if is_invariant(end) { (cond, next, end) } else { (cond.swapped(), end, next) };
        let (param, step) = self.offset(next);
        let counter = graph
            .params(header)
            .iter()
            .position(|&other| other == param)
            .filter(|_| is_invariant(end) && graph.ty(next) == graph.ty(param))?;
        if self.offset(graph.arg(graph.edges(latch)[back as usize], counter)) != (param, 1) {
            return None;
        }
        let beyond = 1 - step
            + match cond {
                Cond::LtS => 0,
                Cond::LeS => 1,
                _ => return None,
            };
        let mut limits = SmallVec::new();
        for &block in blocks.iter().filter(|&&block| !self.cold[block]) {
            let checks = graph
                .body(block)
                .iter()
                .filter(|&&node| graph.op(node) == Op::BoundsCheck)
                .map(|&check| (graph.input(check, 0), graph.input(check, 1)));
            // A managed language's own check is a branch to a throw.
            let passing = graph
                .edges(block)
                .iter()
                .position(|edge| self.cold[edge.target()])
                .map(|failing| 1 - failing.min(1));
            let branch = passing
                .and_then(|edge| self.comparison(block, edge))
                .filter(|&(cond, ..)| matches!(cond, Cond::LtS | Cond::LtU))
                .map(|(_, index, length)| (index, length));
            for (index, length) in checks.chain(branch) {
                let (base, addend) = self.offset(index);
                if base == param && is_invariant(length) && !limits.contains(&(addend, length)) {
                    limits.push((addend, length));
                }
            }
        }
        limits.truncate(MAX_TESTS);
        (!limits.is_empty()).then(|| Counted {
            blocks,
            counter,
            end,
            beyond,
            test: graph.terminator(latch),
            limits,
        })
    }

    /// What holds when the block's branch takes this edge.
    fn comparison(&self, block: Block, edge: usize) -> Option<(Cond, Node, Node)> {
        let graph = self.graph;
        let condition = graph
            .input(Some(graph.terminator(block)).filter(|&end| graph.op(end) == Op::Branch)?, 0);
        let Op::Compare(cond) = graph.op(condition) else { return None };
        Some((
            if edge == 0 { cond } else { cond.negated() },
            graph.input(condition, 0),
            graph.input(condition, 1),
        ))
    }

    /// Splits a value into a base and a small constant addend, looking through an extension.
    fn offset(&self, mut value: Node) -> (Node, i64) {
        let graph = self.graph;
        if let Op::Convert(Conversion::ExtendS | Conversion::ExtendU) = graph.op(value) {
            value = graph.input(value, 0);
        }
        let addend = (graph.op(value) == Op::Int(IntOp::Add))
            .then(|| graph.int(graph.input(value, 1)))
            .flatten();
        addend
            .filter(|addend| addend.unsigned_abs() < 1 << 16)
            .map_or((value, 0), |addend| (graph.input(value, 0), addend))
    }
}

impl Counted<'_> {
    /// Inserts the guards before the loop, with both outcomes leading to its header for now.
    /// Returns the block of the last guard.
    fn add_tests(&self, graph: &mut Graph, nest: &LoopNest) -> Block {
        let (header, pos) = (self.blocks[0], graph.pos(self.test));
        let (source, index) = nest.entries(header)[0];
        let way_in = graph.edges(source)[index as usize];
        let args: SmallVec<[Node; 8]> = graph.args(way_in).collect();
        let (start, ty) = (args[self.counter], graph.ty(args[self.counter]));
        let least = self.limits.iter().map(|&(addend, _)| -addend).max().unwrap_or(0);
        let mut tests = vec![(Cond::GeS, start, graph.int_constant(ty, least))];
        // The first round runs whatever the end is.
        let first_is_below = if self.beyond > 0 { Cond::LeS } else { Cond::LtS };
        tests.push((first_is_below, start, self.end));
        for &(addend, mut length) in &self.limits {
            if graph.ty(length) != ty {
                length = graph.add(
                    Op::Convert(if ty == Type::I32 {
                        Conversion::Wrap
                    } else {
                        Conversion::ExtendS
                    }),
                    ty,
                    &[length],
                    pos,
                );
            }
            if addend + self.beyond != 0 {
                tests.push((Cond::GeS, length, graph.int_constant(ty, 0)));
                let shift = graph.int_constant(ty, -(addend + self.beyond));
                length = graph.add(Op::Int(IntOp::Add), ty, &[length, shift], pos);
            }
            tests.push((Cond::LeS, self.end, length));
        }
        let blocks: Vec<_> = tests.iter().map(|_| graph.add_block()).collect();
        let first = graph.edge(blocks[0], &[]).weighted(way_in.weight());
        graph.set_edge(source, index as usize, first);
        for (place, (cond, left, right)) in tests.into_iter().enumerate() {
            let holds = graph.add(Op::Compare(cond), Type::I32, &[left, right], pos);
            let onward = blocks.get(place + 1).map_or((header, &args[..]), |&next| (next, &[]));
            let edges = [graph.edge(onward.0, onward.1), graph.edge(header, &args)];
            graph.terminate(blocks[place], Op::Branch, &[holds], &edges, pos);
        }
        blocks[blocks.len() - 1]
    }
}
