//! Lowers the terminators of blocks.

use super::Lowering;
use crate::codegen::low::{self, Exit};
use smallvec::SmallVec;
use tare_ir::analysis::Frequencies;
use tare_ir::{Block, Cond, Edge, Node, Op, TrapKind};
use tare_runtime::instance::Routine;

impl Lowering<'_> {
    pub(super) fn terminator(&mut self, block: Block, frequencies: &Frequencies) {
        if self.leave_by_call(block) {
            return;
        }
        let (node, edges) = (self.graph.terminator(block), self.graph.edges(block));
        let share = |edge: usize| frequencies.of_edge((block, edge as u32)) / frequencies.of(block);
        match self.graph.op(node) {
            Op::Jump => self.jump(edges[0]),
            Op::Throw => {
                let exception = self.input(node, 0);
                self.low.pos = self.graph.thrown_at(node);
                self.call_routine(Routine::Throw, &[exception]);
                self.low.exit(Exit::Trap(TrapKind::Unreachable), []);
            }
            Op::Branch => self.branch(block, share),
            Op::Switch => self.switch(block, share),
            Op::Return => {
                let results = self.inputs(node);
                self.low.return_(&results);
            }
            Op::HandBack(at) => self.hand_back(node, at),
            Op::Trap(kind) => self.low.exit(Exit::Trap(kind), []),
            Op::Call(..) => self.tail_call(node),
            other => unreachable!("{other:?} ends no block"),
        }
    }

    fn branch(&mut self, block: Block, share: impl Fn(usize) -> f32) {
        let (graph, edges) = (self.graph, self.graph.edges(block));
        let (tested, is_negated) = self.bare_condition(graph.input(graph.terminator(block), 0));
        let (taken, other) = (usize::from(is_negated), usize::from(!is_negated));
        let condition = match graph.op(tested) {
            Op::Test(target)
                if self.reads_kind(target) && !graph.op(graph.input(tested, 0)).is_never_null() =>
            {
                let if_null = if target.is_nullable() { taken } else { other };
                let if_null = self.edge(edges[if_null], share(if_null) / 2.0);
                self.test_past_null(tested, target, if_null)
            }
            _ => self.value(tested),
        };
        let edges = [taken, other].map(|edge| self.edge(edges[edge], share(edge)));
        self.low.exit(Exit::Branch(condition), edges);
    }

    /// Strips `== 0` and `!= 0` from around a comparison or a type test. Returns the inner node,
    /// and whether the condition is its negation.
    fn bare_condition(&self, mut node: Node) -> (Node, bool) {
        let (graph, mut is_negated) = (self.graph, false);
        for _ in 0..4 {
            let (Op::Compare(cond @ (Cond::Eq | Cond::Ne)), Some(inner)) =
                (graph.op(node), graph.inputs(node).next())
            else {
                break;
            };
            let is_outcome =
                matches!(graph.op(inner), Op::Compare(_) | Op::FloatCompare(_) | Op::Test(_));
            if !is_outcome || graph.bits(graph.input(node, 1)) != Some(0) || !self.spills.is_empty()
            {
                break;
            }
            (node, is_negated) = (inner, is_negated != (cond == Cond::Eq));
        }
        (node, is_negated)
    }

    pub(super) fn jump(&mut self, edge: Edge) {
        let edge = self.edge(edge, 1.0);
        self.low.exit(Exit::Jump, [edge]);
    }

    pub(super) fn edge(&mut self, edge: Edge, share: f32) -> low::Edge {
        let args: SmallVec<[_; 8]> = self.graph.args(edge).map(|arg| self.value(arg)).collect();
        self.low.edge(self.blocks[edge.target()], &args, share)
    }

    /// Leaves by `edge` if the condition is not zero, or else if it is, and otherwise goes on in a
    /// new block.
    pub(super) fn leave_if(&mut self, condition: low::Value, if_zero: bool, edge: low::Edge) {
        let rest = self.create_sibling(&[]);
        self.low.function.blocks[rest].frequency *= (1.0 - edge.share).max(super::RARELY);
        let onward = self.low.edge(rest, &[], 1.0 - edge.share);
        self.low
            .exit(Exit::Branch(condition), if if_zero { [onward, edge] } else { [edge, onward] });
        self.low.switch_to(rest);
    }
}
