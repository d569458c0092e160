//! Exception edges, from calls to their handlers.
//!
//! A `try_call` is followed by a `Caught` node, which gives the exception or null, and by an
//! ordinary branch on that value. A pass that knows nothing of exceptions therefore still sees all
//! control flow. As long as the branch directly follows its call, the back end emits no code for
//! it.

use super::Graph;
use crate::{Block, Cond, Node, Op, Pos, Type};

impl Graph {
    /// If the block ends by testing whether a call threw, returns the `Caught` node and the index
    /// of the edge to the handler.
    #[inline]
    pub fn handler_edge(&self, block: Block) -> Option<(Node, usize)> {
        let end = Some(self.terminator(block)).filter(|&end| self.op(end) == Op::Branch)?;
        let test = self.input(end, 0);
        let Op::Compare(cond) = self.op(test) else { return None };
        let caught = self.input(test, 0);
        (self.op(caught) == Op::Caught && self.op(self.input(test, 1)) == Op::Const)
            .then_some((caught, usize::from(cond == Cond::Eq)))
    }

    /// The `Caught` of a call, which is in the same block if there is one.
    pub fn caught_by(&self, block: Block, call: Node) -> Option<Node> {
        self.body(block)
            .iter()
            .copied()
            .find(|&node| self.op(node) == Op::Caught && self.input(node, 0) == call)
    }

    /// Ends the block of a `try_call`. `handler` takes the exception, and `next` nothing.
    pub fn branch_to_handler(&mut self, block: Block, call: Node, handler: Block, next: Block) {
        let (pos, null) = (self.pos(call), self.constant(Type::Ref, 0));
        let caught = self.add(Op::Caught, Type::Ref, &[call], pos);
        self.append(block, caught);
        let has_thrown = self.add(Op::Compare(Cond::Ne), Type::I32, &[caught, null], pos);
        let edges = [self.edge(handler, &[caught]), self.edge(next, &[])];
        self.terminate(block, Op::Branch, &[has_thrown], &edges, pos);
    }

    /// The position to report for a `throw`. This is the exception's allocation if that is in this
    /// graph, because the `throw` itself may only pass the exception on from a handler for another
    /// tag.
    pub fn thrown_at(&self, throw: Node) -> Pos {
        let exception = self.identity(self.input(throw, 0));
        self.pos(if self.op(exception).is_allocation() { exception } else { throw })
    }
}
