//! Appends nodes to one block at a time, and folds the constants that expanding an operation leaves.

use super::*;
use smallvec::SmallVec;

pub(in crate::codegen) struct Builder {
    pub function: Function,
    /// The position of the next nodes.
    pub pos: Pos,
    current: Block,
}

impl Builder {
    /// Starts in the entry block. `size` is a guess at the number of nodes.
    pub fn new(convention: Convention, params: &[Type], results: &[Type], size: usize) -> Builder {
        let results = results.iter().copied().map(plain_type).collect();
        let nodes = PrimaryMap::with_capacity(size);
        let function = Function { convention, results, nodes, ..Function::default() };
        let mut this = Builder { function, pos: Pos::default(), current: Function::ENTRY };
        let entry = this.block(1.0, false, params.iter().copied());
        this.switch_to(entry);
        this
    }

    /// Adds a block with parameters of these types.
    pub fn block(
        &mut self,
        frequency: f32,
        is_cold: bool,
        params: impl IntoIterator<Item = Type>,
    ) -> Block {
        let block = self.function.blocks.next_key();
        let params = params.into_iter().zip(0..);
        let params = self.list_of_new(params.map(|(ty, index)| (Op::Param(block, index), ty)));
        self.function.blocks.push(BlockData { params, frequency, is_cold, ..BlockData::default() })
    }

    pub fn params(&self, block: Block) -> &[Value] {
        self.function.list(self.function.blocks[block].params)
    }

    pub fn current(&self) -> &BlockData {
        &self.function.blocks[self.current]
    }

    /// Starts to fill a block. The one before must have its exit.
    pub fn switch_to(&mut self, block: Block) {
        self.function.blocks[block].nodes.start = self.function.nodes.len() as u32;
        self.function.order.push(block);
        self.current = block;
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// Says that the value is a reference, which the collector must find and may change.
    #[inline]
    pub fn mark_root(&mut self, value: Value) {
        let node = &mut self.function.nodes[value];
        node.is_root = !matches!(node.op, Op::Const(_));
    }

    #[inline]
    pub fn node(&mut self, op: Op, ty: Type, given: &[Value]) -> Value {
        let mut inputs = [given.first().copied().unwrap_or_default(); 3];
        inputs[..given.len()].copy_from_slice(given);
        let (ty, arity) = (plain_type(ty), given.len() as u8);
        self.function.nodes.push(Node { op, ty, is_root: false, arity, inputs, pos: self.pos })
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let op = match ty {
            Type::V128 => {
                self.function.vectors.push(bits);
                Op::VectorConst(self.function.vectors.len() as u32 - 1)
            }
            Type::I32 | Type::F32 => Op::Const((bits as u32).into()),
            _ => Op::Const(bits as u64),
        };
        self.node(op, ty, &[])
    }

    /// A constant of 64 bits.
    #[inline]
    pub fn word(&mut self, bits: usize) -> Value {
        self.constant(Type::I64, bits as u128)
    }

    #[inline]
    pub fn int(&mut self, op: IntOp, x: Value, y: Value) -> Value {
        self.node(Op::Int(op), self.ty(x), &[x, y])
    }

    /// The same with a constant on the right.
    pub fn int_by(&mut self, op: IntOp, x: Value, y: i64) -> Value {
        let folded = match (op, self.function.bits(x)) {
            (IntOp::Add | IntOp::Shl | IntOp::Or, _) if y == 0 => return x,
            (IntOp::Mul, _) if y > 0 && y.count_ones() == 1 => {
                return self.int_by(IntOp::Shl, x, y.trailing_zeros().into());
            }
            (IntOp::Add, Some(bits)) => Some(bits.wrapping_add(y as u64)),
            (IntOp::And, Some(bits)) => Some(bits & y as u64),
            (IntOp::Or, Some(bits)) => Some(bits | y as u64),
            (IntOp::Shl, Some(bits)) => Some(bits << y),
            _ => None,
        };
        let constant = self.constant(self.ty(x), folded.unwrap_or(y as u64).into());
        if folded.is_some() { constant } else { self.int(op, x, constant) }
    }

    #[inline]
    pub fn add(&mut self, x: Value, y: Value) -> Value {
        self.int(IntOp::Add, x, y)
    }

    pub fn add_constant(&mut self, x: Value, y: i64) -> Value {
        self.int_by(IntOp::Add, x, y)
    }

    #[inline]
    pub fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Value {
        self.node(Op::Compare(cond), Type::I32, &[x, y])
    }

    pub fn compare_with(&mut self, cond: Cond, x: Value, y: u64) -> Value {
        let y = self.constant(self.ty(x), y.into());
        self.compare(cond, x, y)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.node(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// The lesser of two unsigned numbers.
    pub fn min(&mut self, x: Value, y: Value) -> Value {
        let is_less = self.compare(Cond::LtU, x, y);
        self.select(is_less, x, y)
    }

    pub fn convert(&mut self, conversion: Conversion, ty: Type, x: Value) -> Value {
        self.node(Op::Convert(conversion), ty, &[x])
    }

    /// The value, zero-extended if it is an `i32`.
    #[inline]
    pub fn widen(&mut self, x: Value) -> Value {
        match (self.ty(x), self.function.bits(x)) {
            (Type::I32, Some(bits)) => self.constant(Type::I64, bits.into()),
            (Type::I32, None) => self.convert(Conversion::ExtendU, Type::I64, x),
            _ => x,
        }
    }

    #[inline]
    pub fn load(&mut self, ty: Type, address: Value, memory: Memory) -> Value {
        self.node(Op::Load(memory), ty, &[address])
    }

    #[inline]
    pub fn store(&mut self, address: Value, memory: Memory, value: Value) {
        self.node(Op::Store(memory), Type::None, &[address, value]);
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.node(Op::SlotAddress(slot), Type::I64, &[])
    }

    pub fn trap_if(&mut self, condition: Value, trap: TrapKind) {
        self.node(Op::Check { trap, if_zero: false }, Type::None, &[condition]);
    }

    pub fn trap_unless(&mut self, condition: Value, trap: TrapKind) {
        self.node(Op::Check { trap, if_zero: true }, Type::None, &[condition]);
    }

    /// Describes a call that may collect. [`Builder::call`] or an exit then makes it.
    pub fn declare_call(
        &mut self,
        callee: Callee,
        convention: Convention,
        args: &[Value],
        results: &[Type],
    ) -> CallId {
        let args = self.list(args.iter().copied());
        let results = self.list_of_new(results.iter().map(|&ty| (Op::Result, ty)));
        self.function.calls.push(Call { callee, convention, may_collect: true, args, results })
    }

    pub fn call(&mut self, call: CallId) -> SmallVec<[Value; 4]> {
        self.node(Op::Call(call), Type::None, &[]);
        self.results(call)
    }

    pub fn results(&self, call: CallId) -> SmallVec<[Value; 4]> {
        self.function.list(self.function.calls[call].results).into()
    }

    /// Ends the block with a call that goes on in `returned` or `landing`, which have no other way in.
    /// Gives what it throws.
    pub fn try_call(&mut self, call: CallId, returned: Block, landing: Block) -> Value {
        let exception = self.node(Op::Result, Type::I64, &[]);
        self.function.blocks[returned].start = Start::Returned(call);
        self.function.blocks[landing].start = Start::Caught(exception);
        self.exit(Exit::Try(call), self.split(returned, landing));
        exception
    }

    pub fn edge(&mut self, target: Block, args: &[Value], share: f32) -> Edge {
        Edge { target, args: self.list(args.iter().copied()), share }
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        let edge = self.edge(target, args, 1.0);
        self.exit(Exit::Jump, [edge]);
    }

    /// Branches between two blocks without parameters.
    pub fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.exit(Exit::Branch(condition), self.split(yes, no));
    }

    /// Edges whose chances are as their targets' frequencies.
    fn split(&self, first: Block, second: Block) -> [Edge; 2] {
        let weight = |block| self.function.blocks[block].frequency.min(self.current().frequency);
        let share = |block| weight(block) / (weight(first) + weight(second));
        [first, second].map(|target| Edge { target, args: List::default(), share: share(target) })
    }

    pub fn return_(&mut self, results: &[Value]) {
        let results = self.list(results.iter().copied());
        self.exit(Exit::Return(results), []);
    }

    pub fn exit(&mut self, exit: Exit, edges: impl IntoIterator<Item = Edge>) {
        let Function { blocks, nodes, edges: all, .. } = &mut self.function;
        let (data, start) = (&mut blocks[self.current], all.len() as u32);
        all.extend(edges);
        (data.exit, data.exit_pos, data.edges) = (exit, self.pos, start..all.len() as u32);
        data.nodes.end = nodes.len() as u32;
    }

    fn list(&mut self, values: impl Iterator<Item = Value>) -> List {
        let start = self.function.lists.len() as u32;
        self.function.lists.extend(values);
        List(start, self.function.lists.len() as u32)
    }

    fn list_of_new(&mut self, nodes: impl Iterator<Item = (Op, Type)>) -> List {
        let start = self.function.nodes.len() as u32;
        nodes.for_each(|(op, ty)| _ = self.node(op, ty, &[]));
        self.list((start..self.function.nodes.len() as u32).map(Value))
    }
}
