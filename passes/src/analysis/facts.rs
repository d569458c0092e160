//! Dominating conditions: the comparisons that branches and checks have established at each point
//! of a graph.
//!
//! A fact compares two values. It holds wherever the edge or check that established it dominates,
//! because in SSA form neither value can change without passing that place again. Facts describe
//! the graph as it was analysed, so a pass may remove a test and still rely on it. Collecting them
//! is O(nodes). A query examines a bounded number of facts, the nearest first.

use tare_ir::analysis::{Cfg, Dominators, Groups, SideTable};
use tare_ir::{Block, Cond, Graph, IntOp, Node, Op};

/// Bounds the facts that one question looks at.
const MAX_FACTS: usize = 16;
const NO_FACT: u32 = u32::MAX;

/// The facts of a graph.
pub struct Facts<'a> {
    dominators: &'a Dominators,
    /// Sorted by time, which numbers the program points in preorder of the dominator tree.
    all: Vec<Fact>,
    about: Groups<Node, u32>,
    /// The time of each block's first node. Time runs through the dominator tree in preorder.
    start: SideTable<Block, u32>,
}

/// A place just before a node, or on an edge.
#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    block: Block,
    time: u32,
}

/// `subject + addend`, wrapping, compares like this with `other`.
#[derive(Clone, Copy)]
pub struct Fact {
    subject: Node,
    /// What is added to the subject.
    pub addend: i64,
    /// The comparison that holds.
    pub cond: Cond,
    /// Its other side.
    pub other: Operand,
    from: Point,
    /// Whether it holds only on the edge at `from`, rather than in all that is dominated.
    on_edge: bool,
    /// The nearest other fact about the subject that holds at `from`.
    previous: u32,
}

/// One side of a comparison.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    /// A node that is no constant.
    Value(Node),
    /// Sign-extended, which keeps the unsigned order too. Null is zero.
    Constant(i64),
}

impl Operand {
    /// The node, or its value if it is a constant.
    #[inline]
    pub fn of(graph: &Graph, node: Node) -> Operand {
        match graph.bits(node) {
            Some(bits) => Operand::Constant(graph.int(node).unwrap_or(bits as i64)),
            None => Operand::Value(graph.identity(node)),
        }
    }
}

/// A comparison that may hold.
#[derive(Clone, Copy)]
pub struct Test(pub Cond, pub Operand, pub Operand);

impl Test {
    /// What it means for a condition to be nonzero.
    #[inline]
    pub fn of(graph: &Graph, condition: Node) -> Test {
        Test::seen_through(graph, condition, |node| node)
    }

    /// Like [`Test::of`], with `rename` applied to the condition and to its operands.
    #[inline]
    pub fn seen_through(graph: &Graph, condition: Node, rename: impl Fn(Node) -> Node) -> Test {
        let renamed = rename(condition);
        let operand = |index| {
            let input = graph.input(renamed, index);
            Operand::of(graph, if renamed == condition { rename(input) } else { input })
        };
        match graph.op(renamed) {
            Op::Compare(cond) => Test(cond, operand(0), operand(1)),
            _ => Test(Cond::Ne, Operand::of(graph, renamed), Operand::Constant(0)),
        }
    }

    /// What a node that may trap requires of its inputs.
    #[inline]
    pub fn passed_by(graph: &Graph, node: Node) -> Option<Test> {
        let operand = |index| Operand::of(graph, graph.input(node, index));
        match graph.op(node) {
            Op::BoundsCheck => Some(Test(Cond::LtU, operand(0), operand(1))),
            Op::Unwrap => Some(Test(Cond::Ne, operand(0), Operand::Constant(0))),
            Op::Guard(_) => Some(Test::of(graph, graph.input(node, 0))),
            Op::NewArray(_) => Some(Test(Cond::LtU, operand(0), Operand::Constant(1 << 31))),
            _ => None,
        }
    }
}

impl<'a> Facts<'a> {
    /// Gathers them from the branches and checks.
    pub fn new(graph: &Graph, cfg: &Cfg, dominators: &'a Dominators) -> Facts<'a> {
        let (mut all, mut time) = (Vec::new(), 0);
        let mut start = SideTable::new(graph.block_count(), 0);
        for &block in dominators.preorder() {
            start[block] = time;
            if let Some(test) =
                only_way_in(cfg, dominators, block).and_then(|way| taken(graph, way))
            {
                learn(&mut all, graph, test, Point { block, time }, false);
            }
            for &node in graph.body(block) {
                time += 1;
                if let Some(test) = Test::passed_by(graph, node) {
                    learn(&mut all, graph, test, Point { block, time }, false);
                }
            }
            for (edge, index) in graph.edges(block).iter().zip(0..) {
                time += 1;
                if cfg.incoming(edge.target()).len() > 1
                    && let Some(test) = taken(graph, (block, index))
                {
                    learn(&mut all, graph, test, Point { block, time }, true);
                }
            }
            time += 1;
        }
        let about = Groups::new(graph.node_count(), all.iter().map(|fact| fact.subject).zip(0..));
        let mut facts = Facts { dominators, all, about, start };
        facts.link();
        facts
    }

    /// Links each fact to the nearest dominating one about the same value. A fact that is skipped
    /// here is out of scope for all later ones, so this is O(facts).
    fn link(&mut self) {
        for index in 0..self.all.len() {
            let Fact { subject, from, .. } = self.all[index];
            let siblings = &self.about[subject];
            let before = &siblings[..siblings.partition_point(|&other| other < index as u32)];
            let holds = |&other: &u32| self.holds(&self.all[other as usize], from);
            let nearest = self.chain(before.last().copied()).find(holds);
            self.all[index].previous = nearest.unwrap_or(NO_FACT);
        }
    }

    #[inline]
    fn chain(&self, first: Option<u32>) -> impl Iterator<Item = u32> {
        std::iter::successors(first, |&index| {
            Some(self.all[index as usize].previous).filter(|&previous| previous != NO_FACT)
        })
    }

    /// Whether the fact holds at `at`, which must not be earlier in time.
    #[inline]
    fn holds(&self, fact: &Fact, at: Point) -> bool {
        if fact.on_edge {
            fact.from == at
        } else {
            self.dominators.dominates(fact.from.block, at.block)
        }
    }

    /// Just before the node with this index in the block's body, or before its terminator.
    #[inline]
    pub fn before(&self, block: Block, index: usize) -> Point {
        Point { block, time: self.start[block] + index as u32 }
    }

    /// On the edge with this source and index.
    #[inline]
    pub fn on_edge(&self, graph: &Graph, (block, index): (Block, u32)) -> Point {
        self.before(block, graph.body(block).len() + 1 + index as usize)
    }

    /// The nearest facts about a value that hold at a point.
    #[inline]
    pub fn about(&self, subject: Node, at: Point) -> impl Iterator<Item = &Fact> {
        let known = &self.about[subject];
        let past = known.partition_point(|&index| self.all[index as usize].from.time <= at.time);
        let nearest = self.chain(known[..past].last().copied()).take(MAX_FACTS);
        nearest.map(|index| &self.all[index as usize]).filter(move |fact| self.holds(fact, at))
    }

    /// The outcome of a test at a point, if the facts about its own operands determine it.
    pub fn decide(&self, graph: &Graph, test: Test, at: Point) -> Option<bool> {
        use Operand::*;
        let possible = match test {
            Test(_, a, b) if a == b => outcomes(Cond::Eq),
            Test(_, Constant(a), Constant(b)) => outcome(a, b),
            Test(cond, a @ Constant(_), b) => {
                return self.decide(graph, Test(cond.swapped(), b, a), at);
            }
            Test(_, Value(subject), Constant(0)) if graph.op(subject).is_never_null() => {
                outcomes(Cond::Ne)
            }
            Test(_, Value(subject), other) => {
                let plain = self.about(subject, at).filter(|fact| fact.addend == 0);
                plain.fold(ANY, |possible, fact| possible & implied(fact, other))
            }
        };
        let wanted = outcomes(test.0);
        (possible & wanted == 0 || possible & !wanted == 0).then_some(possible & wanted != 0)
    }
}

/// The one edge into the block that is not the back edge of a loop.
fn only_way_in(cfg: &Cfg, dominators: &Dominators, block: Block) -> Option<(Block, u32)> {
    let (&first, others) = cfg.incoming(block).split_first()?;
    others.iter().all(|&(source, _)| dominators.dominates(block, source)).then_some(first)
}

/// What holds when a branch takes this edge.
#[inline]
fn taken(graph: &Graph, (source, index): (Block, u32)) -> Option<Test> {
    let end = graph.terminator(source);
    (graph.op(end) == Op::Branch).then(|| {
        let Test(cond, a, b) = Test::of(graph, graph.input(end, 0));
        Test(if index == 0 { cond } else { cond.negated() }, a, b)
    })
}

#[inline]
fn learn(all: &mut Vec<Fact>, graph: &Graph, Test(cond, a, b): Test, from: Point, on_edge: bool) {
    for (cond, subject, other) in [(cond, a, b), (cond.swapped(), b, a)] {
        let Operand::Value(subject) = subject else { continue };
        let fact = Fact { subject, addend: 0, cond, other, from, on_edge, previous: NO_FACT };
        all.push(fact);
        if graph.op(subject) == Op::Int(IntOp::Add)
            && let Some(addend) = graph.int(graph.input(subject, 1)).filter(|&addend| addend != 0)
        {
            all.push(Fact { subject: graph.input(subject, 0), addend, ..fact });
        }
    }
}

/// A set of the five ways that two integers can relate: equal, or less or greater when signed
/// together with below or above when unsigned.
type Outcomes = u8;
const ANY: Outcomes = 0b11111;

#[inline]
fn outcomes(cond: Cond) -> Outcomes {
    let (equal, less, below) = (0b00001, 0b00110, 0b01010);
    match cond {
        Cond::Eq => equal,
        Cond::LtS => less,
        Cond::LeS => less | equal,
        Cond::LtU => below,
        Cond::LeU => below | equal,
        _ => ANY & !outcomes(cond.negated()),
    }
}

#[inline]
fn outcome(a: i64, b: i64) -> Outcomes {
    let side = |holds: bool, cond: Cond| outcomes(if holds { cond } else { cond.negated() });
    side(a == b, Cond::Eq) & side(a < b, Cond::LtS) & side((a as u64) < b as u64, Cond::LtU)
}

/// How the subject of a fact can relate to `asked`.
#[inline]
fn implied(fact: &Fact, asked: Operand) -> Outcomes {
    use Cond::*;
    match (fact.other, asked) {
        (known, _) if known == asked => outcomes(fact.cond),
        (Operand::Constant(known), Operand::Constant(asked)) => {
            let order = outcome(known, asked);
            let strict = match fact.cond {
                Eq => return order,
                LtS | LeS => LtS,
                GtS | GeS => GtS,
                LtU | LeU => LtU,
                GtU | GeU => GtU,
                _ => return ANY,
            };
            if order & outcomes(strict) != 0 { outcomes(strict) } else { ANY }
        }
        _ => ANY,
    }
}
