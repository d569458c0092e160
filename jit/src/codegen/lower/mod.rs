//! Lowering: translates a scheduled graph to Cranelift's IR, one node at a time. Blocks keep their
//! parameters, and a node's position becomes the source location of its instructions. Each
//! optimization that lowering makes on the way can be turned off through a [`CodegenOpt`].

mod allocation;
mod back_edges;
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
mod safepoint_free_loops;
mod scalar;
mod spills;
mod stubs;
mod switch;
mod vector;
mod wide;

pub(crate) use spills::spilled_roots;
pub(crate) use stubs::{import_stub, trampoline};

use crate::Lowered;
use crate::codegen::lowered::Rework;
use cranelift_codegen::ir::{
    self, AbiParam, InstBuilder, MemFlagsData, SourceLoc, TrapCode, Value, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use tare_ir::analysis::{Cfg, Dominators, Frequencies, Loops, SideTable};
use tare_ir::{
    Block, CallMode, Callee, EntityRef, Graph, Module, Node, Op, Pos, Signature, TrapKind, Type,
};
use tare_passes::{CodegenOpt, CodegenOpts};
use tare_runtime::instance::{Placement, Service};

const POINTER: ir::Type = types::I64;
/// For the runtime's own state and for objects: aligned, and never faulting.
const TRUSTED: MemFlagsData = MemFlagsData::trusted();

pub(crate) fn function(
    isa: &dyn TargetIsa,
    module: &Module,
    placement: &Placement,
    graph: &Graph,
    opts: CodegenOpts,
) -> Lowered {
    assert!(graph.is_scheduled(), "lowering needs a scheduled graph");
    let params: Vec<_> = graph.params(Graph::ENTRY).iter().map(|&param| graph.ty(param)).collect();
    let params = if graph.is_osr() { vec![Type::I64] } else { params };
    let own = Signature::new(params, module.signature(graph.function()).results());
    let (mut c_calls, mut rework) = (Vec::new(), None);
    let clif = build(isa, signature(&own, CallConv::Tail), |builder| {
        let mut lowering = Lowering::new(builder, module, placement, graph, opts);
        c_calls = lowering.body();
        let compares_references = lowering.compares_references;
        let (frequencies, empty) =
            (lowering.frequencies, ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 0, 3));
        rework = opts.has(CodegenOpt::Reallocate).then(|| Rework {
            opts,
            frequencies,
            last_slot: builder.create_sized_stack_slot(empty),
            segment: placement.segment(),
            compares_references,
        });
    });
    Lowered {
        clif,
        function: Some(graph.function()),
        positions: graph.positions().to_vec(),
        c_calls,
        pointers: Some(super::CodePointers::of(placement)),
        rework,
    }
}

fn build(
    isa: &dyn TargetIsa,
    signature: ir::Signature,
    fill: impl FnOnce(&mut FunctionBuilder),
) -> ir::Function {
    let mut clif = ir::Function::with_name_signature(ir::UserFuncName::default(), signature);
    // Locations are stored relative to the first, and one just below it would read as none.
    clif.params.ensure_base_srcloc(SourceLoc::new(0));
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut clif, &mut context);
    fill(&mut builder);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    clif
}

struct Lowering<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    module: &'a Module,
    placement: &'a Placement,
    graph: &'a Graph,
    opts: CodegenOpts,
    /// An `i32` may be a byte, if it is a comparison, or [`wide`].
    values: SideTable<Node, Option<Value>>,
    wanted_wide: SideTable<Node, bool>,
    spills: spills::Spills,
    safepoint_free_loops: safepoint_free_loops::SafepointFreeLoops,
    /// The copies of references that were made for safepoint-free loops, and the preheader whose
    /// copies are valid in the current block.
    copies: rustc_hash::FxHashMap<(Block, Node), Value>,
    copies_from: Option<Block>,
    /// The nodes after the one being lowered.
    rest_of_block: &'a [Node],
    room: Option<allocation::Room>,
    /// The most recent allocation, until the next safepoint. Stores to it need no write barrier.
    fresh: Option<Node>,
    /// A pending implicit null check, which the next access to its object performs by faulting.
    unchecked: Option<Node>,
    pending: records::Pending,
    handlers: exceptions::Handlers,
    blocks: SideTable<Block, Option<ir::Block>>,
    /// How often each block runs, if the code is to be reworked; and the same for Cranelift's.
    estimates: Option<Frequencies>,
    frequencies: tare_ir::SecondaryMap<ir::Block, f32>,
    imported: calls::Imported,
    /// The results of the last call, for its projections.
    results: Vec<Value>,
    /// The call that the last load from linear memory was inlined at, while it may still be
    /// folded into a later instruction.
    foldable_load: Option<Option<Pos>>,
    compares_references: bool,
}

impl<'a, 'f> Lowering<'a, 'f> {
    fn new(
        builder: &'a mut FunctionBuilder<'f>,
        module: &'a Module,
        placement: &'a Placement,
        graph: &'a Graph,
        opts: CodegenOpts,
    ) -> Self {
        Lowering {
            builder,
            module,
            placement,
            graph,
            opts,
            values: SideTable::new(graph.node_count(), None),
            blocks: SideTable::new(graph.block_count(), None),
            wanted_wide: SideTable::new(0, false),
            spills: Default::default(),
            safepoint_free_loops: Default::default(),
            copies: Default::default(),
            copies_from: None,
            rest_of_block: &[],
            room: None,
            fresh: None,
            unchecked: None,
            pending: Default::default(),
            handlers: Default::default(),
            estimates: None,
            frequencies: Default::default(),
            imported: calls::Imported::default(),
            results: Vec::new(),
            foldable_load: None,
            compares_references: false,
        }
    }

    /// Lowers all blocks, and returns the calls to C.
    fn body(&mut self) -> Vec<(Pos, tare_ir::FuncId)> {
        let (graph, cfg) = (self.graph, Cfg::new(self.graph));
        self.wanted_wide = wide::wanted_wide(graph, &cfg, self.opts.has(CodegenOpt::WideAddresses));
        self.estimates = self
            .opts
            .has(CodegenOpt::Reallocate)
            .then(|| Frequencies::new(graph, &cfg, &Loops::new(&cfg, &Dominators::new(&cfg))));
        if self.opts.has(CodegenOpt::LoopRefs) {
            self.safepoint_free_loops = safepoint_free_loops::SafepointFreeLoops::new(graph, &cfg);
        }
        for &block in cfg.order() {
            let target = self.builder.create_block();
            if block != Graph::ENTRY
                && (graph.is_cold(block)
                    || self.opts.has(CodegenOpt::ColdTraps)
                        && matches!(graph.op(graph.terminator(block)), Op::Trap(_) | Op::Throw))
            {
                self.builder.set_cold_block(target);
            }
            for &param in
                graph.params(block).iter().filter(|_| block != Graph::ENTRY || !graph.is_osr())
            {
                let value = self.builder.append_block_param(target, self.kept_type(param));
                self.define(param, value);
            }
            self.blocks[block] = Some(target);
            self.frequencies[target] =
                self.estimates.as_ref().map_or(0.0, |estimates| estimates.of(block));
        }
        let c_calls = self.c_calls(&cfg);
        for &block in cfg.order() {
            self.builder.switch_to_block(self.block(block));
            if block == Graph::ENTRY && graph.is_osr() {
                self.take_over();
            }
            if block == Graph::ENTRY && !c_calls.is_empty() {
                self.assure_stack_for_c();
            }
            (self.foldable_load, self.fresh) = (None, None);
            self.use_loop_copies(block);
            if block == Graph::ENTRY && self.opts.has(CodegenOpt::EarlySpills) {
                self.plan_spills(&cfg);
            } else {
                self.advance_to_block(block);
            }
            if block == Graph::ENTRY && self.module.has_exceptions {
                self.find_direct_handlers(&cfg);
            }
            graph.params(block).iter().for_each(|&param| self.spill(param));
            let body = graph.body(block);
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
                self.locate(node);
                if let Some(value) = self.node(node) {
                    self.define(node, value);
                    self.spill(node);
                }
            }
            self.end_block_of_counts();
            self.advance_to_node(block, graph.terminator(block));
            self.locate(graph.terminator(block));
            self.copy_references_for_loops(block);
            self.terminator(block, &cfg);
        }
        c_calls
    }

    /// Gives the next instructions the node's position. A load that is folded into its user traps
    /// with the user's position, so folding must not cross from one inlined frame to another.
    #[inline]
    fn locate(&mut self, node: Node) {
        let pos = self.graph.pos(node);
        let frame = self.graph.positions()[pos.index()].inlined_at();
        if self.foldable_load.take_if(|loaded_in| *loaded_in != frame).is_some() {
            self.builder.ins().sequence_point();
        }
        match self.graph.op(node) {
            Op::Load(..) => self.foldable_load = Some(frame),
            Op::Store(..) | Op::Call(Callee::Direct(_), CallMode::Plain) | Op::GlobalSet(_) => {
                self.foldable_load = None
            }
            _ => {}
        }
        self.builder.set_srcloc(SourceLoc::new(pos.as_u32()));
    }

    /// This has no `_` arm, so that a new operation does not compile until it has a lowering.
    #[inline]
    fn node(&mut self, node: Node) -> Option<Value> {
        match self.graph.op(node) {
            Op::Select => Some(self.select(node)),
            Op::Int(op) => Some(self.integer(node, op)),
            Op::Divide(op) => Some(self.divide(node, op)),
            Op::Compare(cond) => Some(self.compare(node, cond)),
            Op::Float(op) => Some(self.float(node, op)),
            Op::FloatCompare(cond) => Some(self.float_compare(node, cond)),
            Op::Convert(conversion) => Some(self.convert(node, conversion)),
            Op::BlackBox | Op::Hide => Some(self.black_box(node)),
            Op::Vector(op) => Some(self.vector(node, op)),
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
            Op::Text(text) => Some(self.address(self.placement.text(text))),
            Op::Static(object) => Some(self.address(self.placement.static_object(object))),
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

    fn define(&mut self, node: Node, value: Value) {
        if self.graph.ty(node).is_traced() && !self.graph.op(node).is_literal() {
            self.builder.declare_value_needs_stack_map(value);
        }
        self.values[node] = Some(value);
    }

    fn block(&self, block: Block) -> ir::Block {
        self.blocks[block].expect("an edge leads to a reachable block")
    }

    /// A node's value in whatever width it has, which is enough for a condition. A constant is
    /// rematerialized at each use, which is cheaper than keeping it in a register.
    #[inline]
    fn condition(&mut self, node: Node) -> Value {
        let copy = self.copies_from.and_then(|block| self.copies.get(&(block, node)).copied());
        copy.or_else(|| self.reload(node)).unwrap_or_else(|| {
            let bits = self.graph.bits(node).expect("inputs are lowered before their users");
            self.constant(self.graph.ty(node), bits)
        })
    }

    #[inline]
    fn value(&mut self, node: Node) -> Value {
        let value = self.condition(node);
        match (self.graph.ty(node), self.builder.func.dfg.value_type(value)) {
            (Type::I32, types::I8) => self.builder.ins().uextend(types::I32, value),
            (Type::I32, types::I64) => self.builder.ins().ireduce(types::I32, value),
            _ => value,
        }
    }

    #[inline]
    fn input(&mut self, node: Node, index: usize) -> Value {
        self.value(self.graph.input(node, index))
    }

    fn inputs(&mut self, node: Node) -> smallvec::SmallVec<[Value; 8]> {
        self.graph.inputs(node).map(|input| self.value(input)).collect()
    }

    /// Creates a block with the frequency and coldness of the current one.
    fn create_sibling(&mut self) -> ir::Block {
        let block = self.create_taken(1.0);
        if self.is_in_cold_block() {
            self.builder.set_cold_block(block);
        }
        block
    }

    fn is_in_cold_block(&self) -> bool {
        self.builder
            .current_block()
            .is_some_and(|current| self.builder.func.layout.is_cold(current))
    }

    fn create_cold(&mut self) -> ir::Block {
        let block = self.create_taken(0.001);
        self.builder.set_cold_block(block);
        block
    }

    /// Creates a block whose frequency is this fraction of the current one's.
    fn create_taken(&mut self, share: f32) -> ir::Block {
        let block = self.builder.create_block();
        self.frequencies[block] =
            share * self.builder.current_block().map_or(0.0, |current| self.frequencies[current]);
        block
    }

    fn address(&mut self, address: usize) -> Value {
        self.builder.ins().iconst(POINTER, address as i64)
    }

    /// Loads a word of the instance's state.
    fn load_word(&mut self, address: usize) -> Value {
        let address = self.address(address);
        self.load_field(address, 0)
    }

    /// Loads a word from one of the runtime's structures.
    fn load_field(&mut self, base: Value, offset: usize) -> Value {
        self.builder.ins().load(POINTER, TRUSTED, base, offset as i32)
    }

    /// Adds a stack slot that is aligned for any value.
    fn add_slot(&mut self, bytes: u32) -> ir::StackSlot {
        let data = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, bytes, 4);
        self.builder.create_sized_stack_slot(data)
    }
}

#[inline]
fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::I32 => types::I32,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::V128 => types::I8X16,
        _ => types::I64,
    }
}

fn signature(signature: &Signature, call_conv: CallConv) -> ir::Signature {
    let passed = if call_conv == CallConv::Tail { wide::passed_type } else { machine_type };
    let list = |types: &[Type]| types.iter().map(|&ty| AbiParam::new(passed(ty))).collect();
    ir::Signature {
        params: list(signature.params()),
        returns: list(signature.results()),
        call_conv,
    }
}

fn trap_code(kind: TrapKind) -> TrapCode {
    TrapCode::unwrap_user(kind as u8 + 1)
}

pub(crate) fn trap_kind(code: TrapCode) -> TrapKind {
    match code {
        TrapCode::STACK_OVERFLOW => TrapKind::StackOverflow,
        TrapCode::INTEGER_OVERFLOW => TrapKind::IntegerOverflow,
        TrapCode::INTEGER_DIVISION_BY_ZERO => TrapKind::DivideByZero,
        TrapCode::BAD_CONVERSION_TO_INTEGER => TrapKind::InvalidConversion,
        ours => TrapKind::ALL[usize::from(ours.as_raw().get() - 1)],
    }
}
