//! Lowering: expands a scheduled graph into the [low-level IR](super::low), one node at a time, for
//! either back end. Each optimization that it makes on the way can be turned off through a
//! [`CodegenOpt`].

mod allocation;
mod barrier;
mod calls;
mod casts;
mod control;
mod dead_slots;
mod exceptions;
mod live_intervals;
mod memory;
mod objects;
mod osr;
mod probes;
mod records;
mod scalar;
mod spills;
mod stubs;
mod switch;

pub(super) use stubs::{import_stub, trampoline};

use super::low::{self, Builder, Convention, Memory, Value};
use crate::Architecture;
use smallvec::SmallVec;
use tare_ir::analysis::{Cfg, Dominators, Frequencies, Loops, SideTable};
use tare_ir::{Block, CallMode, FuncId, Graph, Module, Node, Op, Pos, Type};
use tare_passes::{CodegenOpt, CodegenOpts};
use tare_runtime::instance::{Placement, Service};

/// How often a slow path runs, for each run of the code around it.
const RARELY: f32 = 0.001;

/// Returns the function, and the position and callee of each of its calls to C.
pub(super) fn function(
    module: &Module,
    placement: &Placement,
    graph: &Graph,
    opts: CodegenOpts,
    target: Architecture,
) -> (low::Function, Vec<(Pos, FuncId)>) {
    assert!(graph.is_scheduled(), "lowering needs a scheduled graph");
    let params: Vec<_> = graph.params(Graph::ENTRY).iter().map(|&param| graph.ty(param)).collect();
    let params = if graph.is_osr() { vec![Type::I64] } else { params };
    let (cfg, results) = (Cfg::new(graph), module.signature(graph.function()).results());
    let size: usize = cfg.order().iter().map(|&block| graph.body(block).len() + 1).sum();
    let builder = Builder::new(Convention::Guest, &params, results, 2 * size);
    let mut lowering = Lowering::new(builder, module, placement, graph, opts);
    lowering.probes_stores = target.may_tear_stores();
    let c_calls = lowering.c_calls(&cfg);
    lowering.body(&cfg, !c_calls.is_empty());
    (lowering.low.function, c_calls)
}

struct Lowering<'a> {
    low: Builder,
    module: &'a Module,
    placement: &'a Placement,
    graph: &'a Graph,
    opts: CodegenOpts,
    /// Whether a store to linear memory must first read its place.
    probes_stores: bool,
    values: SideTable<Node, Option<Value>>,
    blocks: SideTable<Block, low::Block>,
    spills: spills::Spills,
    /// The nodes after the one being lowered.
    rest_of_block: &'a [Node],
    room: Option<allocation::Room>,
    /// The most recent allocation, until the next safepoint. Stores to it need no write barrier.
    fresh: Option<Node>,
    /// A pending implicit null check, which the next access to its object performs by faulting.
    unchecked: Option<Node>,
    pending: records::Pending,
    handlers: exceptions::Handlers,
    /// The list of values that all calls to services share.
    service_values: Option<low::Slot>,
    /// The results of the last call, for its projections.
    results: SmallVec<[Value; 4]>,
}

impl<'a> Lowering<'a> {
    fn new(
        low: Builder,
        module: &'a Module,
        placement: &'a Placement,
        graph: &'a Graph,
        opts: CodegenOpts,
    ) -> Self {
        Lowering {
            low,
            module,
            placement,
            graph,
            opts,
            probes_stores: false,
            values: SideTable::new(graph.node_count(), None),
            blocks: SideTable::new(graph.block_count(), low::Function::ENTRY),
            spills: Default::default(),
            rest_of_block: &[],
            room: None,
            fresh: None,
            unchecked: None,
            pending: Default::default(),
            handlers: Default::default(),
            service_values: None,
            results: SmallVec::new(),
        }
    }

    fn body(&mut self, cfg: &Cfg, calls_c: bool) {
        let (graph, dominators) = (self.graph, Dominators::new(cfg));
        let loops = Loops::new(cfg, &dominators);
        let frequencies = Frequencies::new(graph, cfg, &loops);
        for &block in &cfg.order()[1..] {
            self.declare_block(block, frequencies.of(block));
            let is_usual = |&header: &Block| 2.0 * frequencies.of(block) >= frequencies.of(header);
            let header = loops.innermost(block).filter(is_usual);
            self.low.function.blocks[self.blocks[block]].preheader =
                header.map(|header| self.blocks[dominators.parent(header)]);
        }
        if graph.is_osr() {
            self.take_over();
        } else {
            self.define_params(Graph::ENTRY);
        }
        if calls_c {
            self.assure_stack_for_c();
        }
        if self.opts.has(CodegenOpt::EarlySpills) {
            self.plan_spills(cfg);
        }
        if self.module.has_exceptions {
            self.find_direct_handlers(cfg, &dominators);
        }
        for &block in cfg.order() {
            if block != Graph::ENTRY {
                self.low.switch_to(self.blocks[block]);
                self.advance_to_block(block);
            }
            self.block_body(block);
            self.advance_to_node(block, graph.terminator(block));
            self.low.pos = graph.pos(graph.terminator(block));
            self.terminator(block, &frequencies);
        }
    }

    fn declare_block(&mut self, block: Block, frequency: f32) {
        let graph = self.graph;
        let is_cold = graph.is_cold(block)
            || self.opts.has(CodegenOpt::ColdTraps)
                && matches!(graph.op(graph.terminator(block)), Op::Trap(_) | Op::Throw);
        let params = graph.params(block).iter().map(|&param| graph.ty(param));
        self.blocks[block] = self.low.block(frequency, is_cold, params);
        self.define_params(block);
    }

    fn define_params(&mut self, block: Block) {
        for (index, &param) in self.graph.params(block).iter().enumerate() {
            self.define(param, self.low.params(self.blocks[block])[index]);
        }
    }

    fn block_body(&mut self, block: Block) {
        let (graph, body) = (self.graph, self.graph.body(block));
        self.fresh = None;
        graph.params(block).iter().for_each(|&param| self.spill(param));
        for (at, &node) in body.iter().enumerate() {
            self.advance_to_node(block, node);
            if graph.op(node) == Op::Const || self.handlers.is_done(node) {
                continue;
            }
            self.rest_of_block = &body[at + 1..];
            // A probe may call the runtime, but makes no object.
            if graph.op(node).may_collect() && !matches!(graph.op(node), Op::Track(_)) {
                self.fresh = Some(node).filter(|_| {
                    graph.op(node).is_allocation() && self.opts.has(CodegenOpt::FreshStores)
                });
            }
            self.write_counts_before(node);
            self.low.pos = graph.pos(node);
            if let Some(value) = self.node(node) {
                self.define(node, value);
                self.spill(node);
            }
        }
        self.end_block_of_counts();
    }

    /// This has no `_` arm, so that a new operation does not compile until it has a lowering.
    #[inline]
    fn node(&mut self, node: Node) -> Option<Value> {
        match self.graph.op(node) {
            Op::Select => Some(self.same(node, low::Op::Select)),
            Op::Int(op) => Some(self.integer(node, op)),
            Op::Divide(op) => Some(self.same(node, low::Op::Divide(op))),
            Op::Compare(cond) => Some(self.same(node, low::Op::Compare(cond))),
            Op::Float(op) => Some(self.same(node, low::Op::Float(op))),
            Op::FloatCompare(cond) => Some(self.same(node, low::Op::FloatCompare(cond))),
            Op::Convert(_) if self.graph.ty(node).is_reference() => Some(self.input(node, 0)),
            Op::Convert(conversion) => Some(self.same(node, low::Op::Convert(conversion))),
            Op::BlackBox | Op::Hide => Some(self.black_box(node)),
            Op::Vector(op) => {
                self.low.function.has_vector_operations = true;
                Some(self.same(node, low::Op::Vector(op)))
            }
            Op::Call(_, CallMode::Plain) => self.call(node),
            Op::Call(_, CallMode::Try) => self.try_call(node),
            Op::Caught => Some(self.handlers.caught(self.graph.input(node, 0))),
            Op::Test(target) => Some(self.test(self.graph.input(node, 0), target)),
            Op::Cast(target) => Some(self.cast_to(node, target)),
            Op::NewArray(class) if self.opts.has(CodegenOpt::InlineArrays) => {
                Some(self.new_array(node, class))
            }
            Op::ArrayCopy(storage) => self.copy_array(node, storage),
            Op::Project(index) => Some(self.results[index as usize]),
            Op::Load(memory, access, offset) => Some(self.load(node, memory, access, offset)),
            Op::Store(memory, access, offset) => {
                self.store(node, memory, access, offset);
                None
            }
            Op::MemorySize(memory) => Some(self.memory_size(memory)),
            Op::MemoryCopy(to, from) => self.copy_or_fill(node, to, Some(from)),
            Op::MemoryFill(memory) => self.copy_or_fill(node, memory, None),
            Op::GlobalGet(_)
            | Op::GlobalSet(_)
            | Op::FuncRef(_)
            | Op::TableGet(_)
            | Op::TableSize(_) => self.state(node),
            Op::Tally => self.tally(node),
            Op::Miss => self.miss(node),
            Op::Count(counter, function) => self.count(counter, function),
            Op::Track(event) if self.is_tracked_inline(event) => self.track_access(node, event),
            Op::Track(event) if self.has_record(node, event) => self.track_object(node, event),
            Op::New(class) => Some(self.new_struct(node, class)),
            Op::Text(text) => Some(self.low.word(self.placement.text(text))),
            Op::Static(object) => Some(self.low.word(self.placement.static_object(object))),
            Op::Refine(_)
            | Op::Unwrap
            | Op::Guard(_)
            | Op::I31
            | Op::I31Value
            | Op::ArrayLen
            | Op::BoundsCheck
            | Op::GetField(_)
            | Op::SetField(_)
            | Op::GetElement(_)
            | Op::SetElement(_)
            | Op::InitElement(_) => self.object(node),
            Op::MemoryGrow(_)
            | Op::MemoryInit(..)
            | Op::DataLen(_)
            | Op::DataDrop(_)
            | Op::TableSet(_)
            | Op::TableGrow(_)
            | Op::TableFill(_)
            | Op::TableCopy(..)
            | Op::TableInit(..)
            | Op::ElemLen(_)
            | Op::ElemDrop(_)
            | Op::NewArray(_)
            | Op::ArrayFill(_)
            | Op::ArrayFromData(..)
            | Op::ArrayFromElem(..)
            | Op::Builtin(_)
            | Op::TallyReached
            | Op::Track(_) => self.serve(node),
            Op::Const
            | Op::Param
            | Op::Gone
            | Op::Jump
            | Op::Branch
            | Op::Switch
            | Op::Return
            | Op::Trap(_)
            | Op::Throw
            | Op::HandBack(_)
            | Op::Call(_, CallMode::Tail) => {
                unreachable!("it is lowered where it is used, or with its block")
            }
        }
    }

    /// Lowers an operation as a call to a runtime service.
    fn serve(&mut self, node: Node) -> Option<Value> {
        let (service, immediates) = Service::of(self.graph.op(node)).expect("it has a service");
        let (inputs, ty) = (self.inputs(node), self.graph.ty(node));
        self.service(service, immediates, &inputs, &[ty][usize::from(ty == Type::None)..]).pop()
    }

    /// Lowers an operation that the low-level IR has too.
    #[inline]
    fn same(&mut self, node: Node, op: low::Op) -> Value {
        let (mut inputs, mut count) = ([Value::default(); 3], 0);
        for input in self.graph.inputs(node) {
            inputs[count] = self.value(input);
            count += 1;
        }
        self.low.node(op, self.graph.ty(node), &inputs[..count])
    }

    #[inline]
    fn define(&mut self, node: Node, value: Value) {
        if self.graph.ty(node).is_traced() {
            self.low.mark_root(value);
        }
        self.values[node] = Some(value);
    }

    #[inline]
    fn value(&mut self, node: Node) -> Value {
        match self.values[node] {
            Some(value) if self.spills.is_empty() => value,
            Some(value) => self.reload(node, value),
            None => {
                let bits = self.graph.bits(node).expect("inputs are lowered before their users");
                let constant = self.low.constant(self.graph.ty(node), bits);
                // A vector constant belongs to the block that it is made in.
                self.values[node] = (self.graph.ty(node) != Type::V128).then_some(constant);
                constant
            }
        }
    }

    #[inline]
    fn input(&mut self, node: Node, index: usize) -> Value {
        self.value(self.graph.input(node, index))
    }

    /// An input, zero-extended if it is an `i32`.
    #[inline]
    fn wide_input(&mut self, node: Node, index: usize) -> Value {
        let input = self.input(node, index);
        self.low.widen(input)
    }

    fn inputs(&mut self, node: Node) -> SmallVec<[Value; 8]> {
        self.graph.inputs(node).map(|input| self.value(input)).collect()
    }

    /// Creates a block that is like the current one in how often it runs.
    fn create_sibling(&mut self, params: &[Type]) -> low::Block {
        let low::BlockData { frequency, is_cold, preheader, .. } = *self.low.current();
        let block = self.low.block(frequency, is_cold, params.iter().copied());
        self.low.function.blocks[block].preheader = preheader;
        block
    }

    fn create_cold(&mut self) -> low::Block {
        self.low.block(RARELY * self.low.current().frequency, true, [])
    }

    /// Loads a word of the instance's state.
    fn load_word(&mut self, address: usize) -> Value {
        let address = self.low.word(address);
        self.load_field(address, 0)
    }

    /// Loads a word from one of the runtime's structures.
    fn load_field(&mut self, base: Value, offset: usize) -> Value {
        self.low.load(Type::I64, base, Memory::trusted(offset as i32))
    }

    fn store_field(&mut self, base: Value, offset: usize, value: Value) {
        self.low.store(base, Memory::trusted(offset as i32), value);
    }
}
