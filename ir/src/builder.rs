//! Builds a graph in SSA form from code that uses mutable variables.
//!
//! A read of a variable that was set in the same block is resolved at once. Any other read gets a
//! placeholder, which [`Variables`] resolves when the control flow is complete.

use crate::edit::{Variable, Variables};
use crate::*;
use smallvec::SmallVec;

/// Builds one function's graph, a block at a time.
///
/// Fill each block in one go. What is emitted after a terminator and before the next
/// [`switch_to`](Builder::switch_to) is unreachable, and is dropped unverified.
#[derive(Debug)]
pub struct Builder {
    graph: Graph,
    variables: Variables,
    /// Each variable's latest value, with the block in which it was read or set.
    latest: PrimaryMap<Variable, Option<(Block, Node)>>,
    block: Option<Block>,
    offset: u32,
    pos: Option<Pos>,
}

impl Builder {
    /// Starts in the entry block.
    pub fn new(function: FuncId, params: &[Type]) -> Builder {
        Builder {
            graph: Graph::new(function, params),
            variables: Variables::default(),
            latest: PrimaryMap::new(),
            block: Some(Graph::ENTRY),
            offset: 0,
            pos: Some(Pos::default()),
        }
    }

    /// The graph so far.
    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// One of the function's parameters.
    pub fn param(&self, index: usize) -> Node {
        self.graph.params(Graph::ENTRY)[index]
    }

    /// Sets the byte offset in the input that the next nodes come from.
    #[inline]
    pub fn at(&mut self, offset: u32) {
        (self.offset, self.pos) = (offset, None);
    }

    #[inline]
    fn pos(&mut self) -> Pos {
        *self.pos.get_or_insert_with(|| {
            self.graph
                .add_position(Position::new(Site::new(self.graph.function(), self.offset), None))
        })
    }

    /// Adds a block with parameters of these types; [`Graph::params`] gives them.
    pub fn new_block(&mut self, params: &[Type]) -> Block {
        let block = self.graph.add_block();
        for &ty in params {
            self.graph.add_param(block, ty);
        }
        block
    }

    /// Adds a parameter. Each edge into the block then needs one more argument.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Node {
        self.graph.add_param(block, ty)
    }

    /// Says that the block is expected to run rarely.
    pub fn set_cold(&mut self, block: Block) {
        self.graph.set_cold(block, true);
    }

    /// Makes `block`, which must be empty, the current block.
    pub fn switch_to(&mut self, block: Block) {
        self.block = Some(block);
    }

    /// Whether the last block has ended and no other was chosen.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.block.is_none()
    }

    #[inline]
    fn block(&mut self) -> Block {
        *self.block.get_or_insert_with(|| self.graph.add_block())
    }

    /// A new variable, which holds zero until it is set.
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.latest.push(None);
        self.variables.declare(ty)
    }

    /// What the variable holds here.
    #[inline]
    pub fn get(&mut self, variable: Variable) -> Node {
        let block = self.block();
        let value = match self.latest[variable] {
            Some((seen_in, value)) if seen_in == block => value,
            _ => self.variables.read(&mut self.graph, variable, block),
        };
        self.latest[variable] = Some((block, value));
        value
    }

    /// Gives the variable a value from here on.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: Node) {
        let block = self.block();
        self.latest[variable] = Some((block, value));
        self.variables.define(variable, block, value);
    }

    /// A constant with these bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Node {
        self.graph.constant(ty, bits)
    }

    /// An integer constant.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Node {
        self.graph.int_constant(ty, value)
    }

    /// Adds a node, at the end of the current block unless it is pure.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, inputs: &[Node]) -> Node {
        let pos = self.pos();
        let node = self.graph.add(op, ty, inputs, pos);
        if !op.is_pure() {
            let block = self.block();
            self.graph.append(block, node);
        }
        node
    }

    /// Adds a call of any kind, and gives its results.
    pub fn call(&mut self, op: Op, results: &[Type], inputs: &[Node]) -> SmallVec<[Node; 2]> {
        if let [only] = *results {
            return smallvec::smallvec![self.emit(op, only, inputs)];
        }
        let call = self.emit(op, Type::None, inputs);
        let project = |(&ty, index)| self.emit(Op::Project(index), ty, &[call]);
        results.iter().zip(0..).map(project).collect()
    }

    /// Adds a `try_call` with its edge to `handler`, and continues in a new block.
    pub fn try_call(
        &mut self,
        op: Op,
        results: &[Type],
        inputs: &[Node],
        handler: Block,
    ) -> SmallVec<[Node; 2]> {
        let (block, next) = (self.block(), self.graph.add_block());
        let at = self.graph.body(block).len();
        let results = self.call(op, results, inputs);
        self.graph.branch_to_handler(block, self.graph.body(block)[at], handler, next);
        self.switch_to(next);
        results
    }

    /// Ends the current block with any terminator. Each edge is a target and its arguments.
    pub fn terminate(&mut self, op: Op, inputs: &[Node], edges: &[(Block, &[Node])]) {
        let (block, pos) = (self.block(), self.pos());
        let edges: SmallVec<[Edge; 2]> =
            edges.iter().map(|&(target, args)| self.graph.edge(target, args)).collect();
        self.graph.terminate(block, op, inputs, &edges, pos);
        self.block = None;
    }

    /// Ends the current block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Node]) {
        self.terminate(Op::Jump, &[], &[(target, args)]);
    }

    /// Ends the current block with a branch to one of two blocks without parameters.
    pub fn branch(&mut self, condition: Node, if_nonzero: Block, if_zero: Block) {
        self.terminate(Op::Branch, &[condition], &[(if_nonzero, &[]), (if_zero, &[])]);
    }

    /// Ends the current block with a switch over blocks without parameters; the last is the default.
    pub fn switch(&mut self, index: Node, targets: &[Block]) {
        let edges: Vec<(Block, &[Node])> =
            targets.iter().map(|&target| (target, &[][..])).collect();
        self.terminate(Op::Switch, &[index], &edges);
    }

    /// Ends the current block with a return.
    pub fn ret(&mut self, results: &[Node]) {
        self.terminate(Op::Return, results, &[]);
    }

    /// Ends the current block with a trap.
    pub fn trap(&mut self, kind: TrapKind) {
        self.terminate(Op::Trap(kind), &[], &[]);
    }

    /// The graph, in SSA form and without garbage.
    pub fn finish(mut self) -> Graph {
        self.variables.finish(&mut self.graph);
        self.graph.compact();
        self.graph
    }
}
