//! Inserts the probes that count calls and track objects and heap blocks.
//!
//! A probe follows the operation that it records, so an access that traps is not counted. Passes may
//! then remove or move the access itself, but never the probe. O(nodes).

use super::events::{self, Events, Input};
use super::go::GoRuntime;
use tare_ir::{
    Access, Allocator, Block, CallMode, Cond, Event, FuncId, Graph, IntOp, MemoryId, Module, Node,
    Op, Pos, Probes, Site, Type,
};

/// The probes that one module gets.
pub(crate) struct Prober {
    pub(super) probes: Probes,
    /// Empty unless the blocks of linear memory are tracked.
    allocators: Vec<(FuncId, Allocator)>,
    /// The memory that holds those blocks, and the type of its addresses.
    heap: MemoryId,
    pub(super) address: Type,
    pub(super) go: Option<GoRuntime>,
}

impl Prober {
    pub fn new(module: &Module, probes: Probes) -> Prober {
        let allocators = if probes.objects { Allocator::find_all(module) } else { Vec::new() };
        let heap = module.main_memory().unwrap_or(MemoryId::FIRST);
        Prober {
            probes,
            allocators,
            heap,
            address: module.memories.get(heap).map_or(Type::I32, |memory| memory.index),
            go: probes.calls.then(|| GoRuntime::find(module)).flatten(),
        }
    }

    /// What kind of allocator the function is, if its blocks are tracked.
    pub(super) fn allocator(&self, function: FuncId) -> Option<Allocator> {
        self.allocators.iter().find(|(id, _)| *id == function).map(|found| found.1)
    }

    /// The events to record after an operation; see [`events`].
    pub(super) fn events(
        &self,
        module: &Module,
        (op, arity, far): (Op, usize, u32),
        site: Site,
        is_initializing: impl FnOnce() -> bool,
    ) -> Events {
        if !self.probes.objects {
            return Events::new();
        }
        let mut all = events::of_objects(module, op, arity, site, is_initializing);
        if !self.allocators.is_empty() {
            all.extend(events::of_memory(self.heap, op, far));
        }
        all
    }

    /// A graph that `starts_at_loop` takes over a call that baseline code has counted already.
    pub fn insert(&self, graph: &mut Graph, module: &Module, starts_at_loop: bool) {
        if self.probes == Probes::default() {
            return;
        }
        graph.unschedule();
        let function = graph.function();
        let allocator = self.allocator(function);
        let start_of_call =
            match self.go.as_ref().filter(|_| module.functions[function].resume_after.is_none()) {
                Some(go) => go.start_of_call(graph, module, starts_at_loop),
                None => (!starts_at_loop).then_some(Graph::ENTRY),
            };
        for block in graph.reverse_postorder() {
            let old = graph.body(block).to_vec();
            let Prober { heap, address, .. } = *self;
            let mut body = Body { graph, nodes: Vec::new(), pos: Pos::default(), heap, address };
            if let Some(counter) = self.probes.counter().filter(|_| Some(block) == start_of_call) {
                body.fixed(Op::Count(counter, function), Type::None, &[]);
            }
            if block == Graph::ENTRY && allocator.is_some() {
                body.track(Event::EnterAllocator, &[]);
            }
            for node in old {
                let (graph, op, pos) = (&*body.graph, body.graph.op(node), body.graph.pos(node));
                // A dump may have probes already.
                if matches!(op, Op::Count(..) | Op::Track(_)) {
                    continue;
                }
                let is_initializing = || {
                    let array = graph.input(node, 0);
                    graph.op(array).is_allocation() && graph.pos(array) == pos
                };
                let operation = (op, graph.inputs(node).count(), 0);
                let events = self.events(module, operation, graph.site(pos), is_initializing);
                body.nodes.push(node);
                body.pos = pos;
                for (event, inputs) in events {
                    let inputs: Vec<_> = inputs.iter().map(|&it| body.input(node, it)).collect();
                    body.track(event, &inputs);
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
    /// Computes an input of an event that follows `node`.
    fn input(&mut self, node: Node, input: Input) -> Node {
        match input {
            Input::Operand(index) => self.graph.input(node, index),
            Input::Result => node,
            Input::Const(ty, bits) => self.graph.constant(ty, bits.into()),
            Input::Address(offset) => {
                let inputs = [self.graph.input(node, 0), self.word(offset)];
                self.pure(Op::Int(IntOp::Add), &inputs)
            }
            Input::StartOfRange(index) => {
                let len = self.graph.input(node, 2);
                let zero = self.graph.constant(self.graph.ty(len), 0);
                let has_bytes =
                    self.graph.add(Op::Compare(Cond::Ne), Type::I32, &[len, zero], self.pos);
                let inputs = [has_bytes, self.graph.input(node, index), self.word(0)];
                self.pure(Op::Select, &inputs)
            }
        }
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

    fn word(&mut self, value: u64) -> Node {
        self.graph.constant(self.address, value.into())
    }
}
