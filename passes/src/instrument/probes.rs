//! Inserts the probes that count calls and track objects and heap blocks.
//!
//! A probe follows the operation that it records, so an access that traps is not counted. Passes may
//! then remove or move the access itself, but never the probe. O(nodes).

use super::go::GoRuntime;
use tare_ir::{
    Access, Allocator, Block, Builtin, CallMode, Cond, Event, FuncId, Graph, IntOp, MemoryId,
    Module, Node, Op, Pos, Probes, Type,
};

/// The probes that one module gets.
pub(crate) struct Prober {
    probes: Probes,
    /// Empty unless the blocks of linear memory are tracked.
    allocators: Vec<(FuncId, Allocator)>,
    /// The memory that holds those blocks.
    heap: MemoryId,
    go: Option<GoRuntime>,
}

impl Prober {
    pub fn new(module: &Module, probes: Probes) -> Prober {
        let allocators = if probes.objects { Allocator::find_all(module) } else { Vec::new() };
        let heap = module.main_memory().unwrap_or(MemoryId::FIRST);
        Prober {
            probes,
            allocators,
            heap,
            go: probes.calls.then(|| GoRuntime::find(module)).flatten(),
        }
    }

    pub fn insert(&self, graph: &mut Graph, module: &Module) {
        if self.probes == Probes::default() {
            return;
        }
        graph.unschedule();
        let function = graph.function();
        let allocator = self.allocators.iter().find(|(id, _)| *id == function).map(|found| found.1);
        let go = self.go.as_ref().filter(|_| module.functions[function].resume_after.is_none());
        let start_of_call = go.map_or(Graph::ENTRY, |go| go.start_of_call(graph, module));
        let address = module.memories.get(self.heap).map_or(Type::I32, |memory| memory.index);
        for block in graph.reverse_postorder() {
            let old = graph.body(block).to_vec();
            let mut body =
                Body { graph, nodes: Vec::new(), pos: Pos::default(), heap: self.heap, address };
            if let Some(counter) = self.probes.counter().filter(|_| block == start_of_call) {
                body.fixed(Op::Count(counter, function), Type::None, &[]);
            }
            if block == Graph::ENTRY && allocator.is_some() {
                body.track(Event::EnterAllocator, &[]);
            }
            for node in old {
                // A dump may have probes already.
                if matches!(body.graph.op(node), Op::Count(..) | Op::Track(_)) {
                    continue;
                }
                body.nodes.push(node);
                body.pos = body.graph.pos(node);
                if self.probes.objects {
                    body.after_object_access(node, module);
                }
                if !self.allocators.is_empty() {
                    body.after_memory_access(node);
                }
            }
            if let Some(allocator) = allocator {
                body.before_leaving(block, allocator, module);
            }
            let nodes = body.nodes;
            graph.set_body(block, &nodes);
        }
    }
}

/// A block's new body, and the position of what is added to it.
struct Body<'a> {
    graph: &'a mut Graph,
    nodes: Vec<Node>,
    pos: Pos,
    heap: MemoryId,
    /// The type of addresses in `heap`.
    address: Type,
}

impl Body<'_> {
    fn after_object_access(&mut self, node: Node, module: &Module) {
        let op = self.graph.op(node);
        let is_exception =
            |class| matches!(module.form(class), tare_ir::module::Form::Exception(..));
        let event = match op {
            // Exceptions are implemented as objects, but the program did not ask for them.
            Op::New(class) if is_exception(class) => return,
            Op::GetField(field) if is_exception(module.fields[field].class) => return,
            Op::ArrayFill(_) | Op::ArrayCopy(_) | Op::ArrayFromData(..) | Op::ArrayFromElem(..) => {
                return self.after_range(node);
            }
            Op::New(_) | Op::NewArray(_) | Op::Builtin(Builtin::Args) => Event::New,
            Op::Builtin(builtin) if builtin.makes_text() => Event::NewText,
            Op::GetField(_) | Op::GetElement(_) => Event::Read,
            Op::SetField(_) | Op::SetElement(_) => Event::Write,
            _ => return,
        };
        if let Event::New | Event::NewText = event {
            let site = self.graph.site(self.pos);
            let [function, offset] = [site.function().as_u32(), site.offset()]
                .map(|n| self.graph.constant(Type::I32, n.into()));
            return self.track(event, &[node, function, offset]);
        }
        let index = match op {
            Op::GetField(field) | Op::SetField(field) => {
                self.graph.int_constant(Type::I64, module.fields[field].index.into())
            }
            _ => self.graph.input(node, 1),
        };
        self.track(event, &[self.graph.input(node, 0), index]);
    }

    /// Counts each element, unless the operator that made the array is giving it its first values.
    fn after_range(&mut self, node: Node) {
        let inputs: Vec<_> = self.graph.inputs(node).collect();
        let (array, count) = (inputs[0], inputs[inputs.len() - 1]);
        if let Op::ArrayCopy(_) = self.graph.op(node) {
            self.track(Event::ReadMany, &inputs[2..]);
        }
        if !self.graph.op(array).is_allocation() || self.graph.pos(array) != self.pos {
            self.track(Event::WriteMany, &[array, inputs[1], count]);
        }
    }

    fn after_memory_access(&mut self, node: Node) {
        match self.graph.op(node) {
            Op::Load(memory, _, offset) if memory == self.heap => {
                self.after_single(Event::Load, node, offset)
            }
            Op::Store(memory, _, offset) if memory == self.heap => {
                self.after_single(Event::Store, node, offset)
            }
            Op::MemoryCopy(to, from) => {
                self.after_bulk(Event::Load, from, node, 1);
                self.after_bulk(Event::Store, to, node, 0);
            }
            Op::MemoryFill(memory) | Op::MemoryInit(memory, _) => {
                self.after_bulk(Event::Store, memory, node, 0)
            }
            _ => {}
        }
    }

    /// Tracks one load or store. Adding the offset cannot wrap, or the access would have trapped.
    fn after_single(&mut self, event: Event, node: Node, offset: u32) {
        let mut address = self.graph.input(node, 0);
        if offset != 0 {
            let offset = self.word(offset);
            address = self.pure(Op::Int(IntOp::Add), &[address, offset]);
        }
        self.track(event, &[address]);
    }

    /// Tracks a bulk operation as one access to its first byte. An empty range is reported at
    /// address 0, which is in no heap block.
    fn after_bulk(&mut self, event: Event, memory: MemoryId, node: Node, input: usize) {
        if memory != self.heap {
            return;
        }
        let len = self.graph.input(node, 2);
        let zero = self.graph.constant(self.graph.ty(len), 0);
        let has_bytes = self.graph.add(Op::Compare(Cond::Ne), Type::I32, &[len, zero], self.pos);
        let inputs = [has_bytes, self.graph.input(node, input), self.word(0)];
        let address = self.pure(Op::Select, &inputs);
        self.track(event, &[address]);
    }

    /// Reports what the allocator did, if the block returns. A tail call becomes a plain one first.
    fn before_leaving(&mut self, block: Block, allocator: Allocator, module: &Module) {
        let terminator = self.graph.terminator(block);
        let mut results: Vec<_> = self.graph.inputs(terminator).collect();
        self.pos = self.graph.pos(terminator);
        let call = match self.graph.op(terminator).as_call() {
            Some((callee, _)) => Some(Op::Call(callee, CallMode::Plain)),
            None if self.graph.op(terminator) == Op::Return => None,
            None => return,
        };
        if let Some(op) = call {
            let ty = module.signature(self.graph.function()).call_type();
            let call = self.fixed(op, ty, &results);
            results = Vec::from_iter((ty != Type::None).then_some(call));
            self.graph.terminate(block, Op::Return, &results, &[], self.pos);
        }
        let (args, none) = (self.graph.params(Graph::ENTRY).to_vec(), self.word(0));
        let change = match allocator {
            Allocator::Malloc | Allocator::New => [results[0], none, args[0]],
            Allocator::Free | Allocator::Delete => [none, args[0], none],
            Allocator::RustRealloc => [results[0], args[0], args[3]],
            Allocator::Calloc => [results[0], none, self.pure(Op::Int(IntOp::Mul), &args)],
            Allocator::Realloc => [results[0], args[0], args[1]],
            Allocator::AlignedAlloc => [results[0], none, args[1]],
            Allocator::PosixMemalign => {
                let stored =
                    self.fixed(Op::Load(self.heap, Access::Whole, 0), self.address, &args[..1]);
                [self.pure(Op::Select, &[results[0], none, stored]), none, args[2]]
            }
        };
        self.track(Event::LeaveAllocator, &change);
    }

    fn track(&mut self, event: Event, inputs: &[Node]) {
        self.fixed(Op::Track(event), Type::None, inputs);
    }

    fn fixed(&mut self, op: Op, ty: Type, inputs: &[Node]) -> Node {
        let node = self.graph.add(op, ty, inputs, self.pos);
        self.nodes.push(node);
        node
    }

    /// Computes an address or a size.
    fn pure(&mut self, op: Op, inputs: &[Node]) -> Node {
        self.graph.add(op, self.address, inputs, self.pos)
    }

    fn word(&mut self, value: u32) -> Node {
        self.graph.constant(self.address, value.into())
    }
}
