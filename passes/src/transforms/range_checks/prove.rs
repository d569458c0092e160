//! A depth-limited backtracking search for a proof that one [`Sum`] is at most another.

use super::bounds::{self, Bound, Claim, Side, Sum};
use super::values::Values;
use tare::ir::{Cfg, Graph, IntOp, Node, Op};
use tare::pass::facts::{Facts, Point};

/// The depths for iterative deepening, which keeps one dead end from using up all the steps.
const DEPTHS: [usize; 3] = [2, 6, 16];

pub(super) struct Prover<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    facts: &'a Facts<'a>,
    values: &'a Values,
    open: Vec<Goal>,
    depth: usize,
    was_too_deep: bool,
    max_steps: u32,
    steps_left: u32,
}

/// A claim being proven: that the first value exceeds the second by `slack` at most.
struct Goal {
    values: [Option<Node>; 2],
    slack: i128,
    at: Point,
    /// Whether it is the hypothesis of an induction.
    is_assumed: bool,
}

impl<'a> Prover<'a> {
    pub fn new(
        graph: &'a Graph,
        cfg: &'a Cfg,
        facts: &'a Facts,
        values: &'a Values,
        max_steps: u32,
    ) -> Self {
        let open = Vec::new();
        Prover {
            graph,
            cfg,
            facts,
            values,
            open,
            depth: 0,
            was_too_deep: false,
            max_steps,
            steps_left: 0,
        }
    }

    /// Whether the claim is sure to hold at the point.
    pub fn proves(&mut self, claim: Claim, at: Point) -> bool {
        self.steps_left = self.max_steps;
        for depth in DEPTHS {
            (self.depth, self.was_too_deep) = (depth, false);
            if self.prove(claim, at) {
                return true;
            } else if !self.was_too_deep {
                break;
            }
        }
        false
    }

    fn prove(&mut self, (low, high): Claim, at: Point) -> bool {
        let (values, slack) = ([low.value, high.value], high.offset - low.offset);
        let (low_range, high_range) = (low.range(self.graph), high.range(self.graph));
        if low.value == high.value {
            return slack >= 0;
        } else if low_range.1 <= high_range.0 || low_range.0 > high_range.1 {
            return low_range.1 <= high_range.0;
        }
        let twins = || self.open.iter().filter(|goal| goal.values == values);
        if twins().any(|goal| goal.is_assumed && goal.slack <= slack) {
            return true;
        }
        if self.steps_left == 0 || twins().any(|goal| goal.at == at && goal.slack >= slack) {
            return false;
        }
        if self.open.len() == self.depth {
            self.was_too_deep = true;
            return false;
        }
        // A loop that needs more than its hypothesis would need more still on each round.
        let may_induce = !twins().any(|goal| goal.is_assumed);
        self.steps_left -= 1;
        self.open.push(Goal { values, slack, at, is_assumed: false });
        let claim = (low, high);
        let is_proven = self.by_facts(claim, at)
            || self.by_operation(claim, Side::Upper, at)
            || self.by_operation(claim, Side::Lower, at)
            || may_induce && self.by_induction(claim)
            || self.by_range(claim, at);
        self.open.pop();
        is_proven
    }

    /// Tries the dominating conditions. Each is indexed under both of its operands, so following
    /// those of one side finds every chain.
    fn by_facts(&mut self, claim: Claim, at: Point) -> bool {
        let side = if claim.0.value.is_some() { Side::Upper } else { Side::Lower };
        let (graph, facts) = (self.graph, self.facts);
        limited(claim, side).is_some_and(|node| {
            let known = facts.about(node, at);
            let mut found = known.filter_map(|fact| bounds::from_fact(graph, node, fact, side));
            found.any(|bound| self.by_bound(claim, side, &bound, at))
        })
    }

    fn by_operation(&mut self, claim: Claim, side: Side, at: Point) -> bool {
        let (graph, Some(node)) = (self.graph, limited(claim, side)) else { return false };
        let by_arm = |prover: &mut Self, index| {
            prover.prove(substitute(claim, side, Sum::of(graph, graph.input(node, index))), at)
        };
        let mut found = bounds::from_operation(graph, node, side);
        if graph.op(node) == Op::Int(IntOp::Add) {
            let about_step = self.facts.about(graph.input(node, 1), at);
            let rooms = about_step.filter_map(|fact| bounds::from_room(graph, node, fact, side));
            found.insert_many(0, rooms);
        }
        found.iter().any(|bound| self.by_bound(claim, side, bound, at))
            || graph.op(node) == Op::Select && by_arm(self, 1) && by_arm(self, 2)
    }

    /// Replaces the left side with the maximum of its range. A byte, for example, is less than
    /// anything that is known to exceed 255.
    fn by_range(&mut self, (low, high): Claim, at: Point) -> bool {
        let most = low.range(self.graph).1;
        low.value.is_some()
            && high.value.is_some()
            && most < i32::MAX.into()
            && self.prove((Sum::ZERO + most, high), at)
    }

    fn by_bound(&mut self, claim: Claim, side: Side, bound: &Bound, at: Point) -> bool {
        self.prove(substitute(claim, side, bound.limit), at)
            && bound.needs.iter().all(|&need| self.prove(need, at))
    }

    /// Proves a claim about a block's parameters on every edge into it. Whatever else it names must
    /// be computed before the block. On the edges the parameters have their earlier values, for
    /// which the claim may be assumed.
    fn by_induction(&mut self, (low, high): Claim) -> bool {
        let (graph, values) = (self.graph, self.values);
        let Some(block) = values.block_deciding(graph, [low.value, high.value]) else {
            return false;
        };
        let goal = self.open.len() - 1;
        self.open[goal].is_assumed = true;
        let is_proven = self.cfg.incoming(block).iter().all(|&way| {
            let edge = graph.edges(way.0)[way.1 as usize];
            let passed = |sum: Sum| {
                let given = sum.value.and_then(|value| values.given(graph, value, edge));
                given.map_or(sum, |given| Sum::of(graph, given) + sum.offset)
            };
            let claim = (passed(low), passed(high));
            self.steps_left = self.steps_left.saturating_sub(1);
            self.steps_left > 0 && self.prove(claim, self.facts.on_edge(graph, way))
        });
        self.open[goal].is_assumed = false;
        is_proven
    }
}

/// The value in the claim for which a bound on this side helps.
fn limited((low, high): Claim, side: Side) -> Option<Node> {
    if side == Side::Upper { low.value } else { high.value }
}

fn substitute((low, high): Claim, side: Side, limit: Sum) -> Claim {
    if side == Side::Upper { (limit + low.offset, high) } else { (low, limit + high.offset) }
}
