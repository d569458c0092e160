//! Translates the low-level IR to CLIF, node by node. A node's position becomes the source location
//! of its instructions.

use super::types::{POINTER, machine_type, passed_type, signature};
use super::{ROOTS_KEY, trap_code};
use crate::codegen::low::{self, Exit, Memory, Op, Start};
use cranelift_codegen::ir::{
    self, BlockArg, InstBuilder, JumpTableData, MemFlagsData, SourceLoc, StackSlotData, Value,
    types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tare_ir::{Access, EntityRef, FuncId, Pos, Position, Type};

pub(in crate::codegen) fn translate(
    isa: &dyn TargetIsa,
    low: &low::Function,
    positions: &[Position],
) -> ir::Function {
    let params = low.types(low.blocks[low::Function::ENTRY].params);
    let own = signature(low.convention, &params, &low.results);
    let mut clif = ir::Function::with_name_signature(ir::UserFuncName::default(), own);
    // Locations are stored relative to the first, and one just below it would read as none.
    clif.params.ensure_base_srcloc(SourceLoc::new(0));
    let add_slot = |(slot, &bytes): (low::Slot, &u32)| {
        let mut data = StackSlotData::new(ir::StackSlotKind::ExplicitSlot, bytes, 4);
        data.key = (Some(slot) == low.root_slot).then(|| ir::StackSlotKey::new(ROOTS_KEY));
        clif.create_sized_stack_slot(data)
    };
    let slots = low.slots.iter().map(add_slot).collect();
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut clif, &mut context);
    let mut translator = Translator {
        blocks: low.blocks.keys().map(|_| builder.create_block()).collect(),
        builder,
        low,
        positions,
        values: SecondaryMap::with_capacity(low.nodes.len()),
        slots,
        imported: Imported::default(),
        foldable_load: None,
    };
    low.blocks.keys().for_each(|block| translator.declare(block));
    low.order.iter().for_each(|&block| translator.block(block));
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
    clif
}

/// What the function has already declared to Cranelift.
#[derive(Default)]
pub(super) struct Imported {
    pub functions: FxHashMap<FuncId, ir::FuncRef>,
    pub signatures: FxHashMap<ir::Signature, ir::SigRef>,
}

pub(super) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub low: &'a low::Function,
    positions: &'a [Position],
    /// An `i32` may be a byte if it is a comparison, or an `i64` if it has crossed a call.
    values: SecondaryMap<low::Value, Option<Value>>,
    pub blocks: PrimaryMap<low::Block, ir::Block>,
    slots: PrimaryMap<low::Slot, ir::StackSlot>,
    pub imported: Imported,
    /// The call that the last load which can trap was inlined at, while Cranelift may still fold
    /// that load into a later instruction.
    foldable_load: Option<Option<Pos>>,
}

impl Translator<'_> {
    fn declare(&mut self, block: low::Block) {
        let (low, data) = (self.low, &self.low.blocks[block]);
        if data.is_cold {
            self.builder.set_cold_block(self.blocks[block]);
        }
        let (params, convention) = match &data.start {
            Start::Edges => (low.list(data.params), (block.index() == 0).then_some(low.convention)),
            &Start::Returned(call) => {
                (low.list(low.calls[call].results), Some(low.calls[call].convention))
            }
            Start::Caught(exception) => (std::slice::from_ref(exception), None),
        };
        for &param in params {
            let ty = convention.map_or(machine_type(low.ty(param)), |convention| {
                passed_type(convention, low.ty(param))
            });
            let value = self.builder.append_block_param(self.blocks[block], ty);
            self.define(param, value);
        }
    }

    fn block(&mut self, block: low::Block) {
        self.builder.switch_to_block(self.blocks[block]);
        self.foldable_load = None;
        for value in self.low.nodes_of(block) {
            let node = &self.low.nodes[value];
            if matches!(node.op, Op::Const(_) | Op::Param(..) | Op::Result) {
                continue;
            }
            let frame = self.locate(node.pos);
            if let Some(result) = self.node(node) {
                self.define(value, result);
            }
            match node.op {
                Op::Load(Memory { trap: Some(_), .. }) => self.foldable_load = Some(frame),
                op if op.writes() => self.foldable_load = None,
                _ => {}
            }
        }
        self.locate(self.low.blocks[block].exit_pos);
        self.exit(block);
    }

    /// Gives the next instructions a position, and returns the call that this was inlined at. A load that
    /// is folded into its user traps with the user's position, so folding must not cross from one
    /// inlined frame to another.
    fn locate(&mut self, pos: Pos) -> Option<Pos> {
        let frame = self.positions.get(pos.index()).and_then(|position| position.inlined_at());
        if self.foldable_load.take_if(|loaded_in| *loaded_in != frame).is_some() {
            self.builder.ins().sequence_point();
        }
        self.builder.set_srcloc(SourceLoc::new(pos.as_u32()));
        frame
    }

    fn node(&mut self, node: &low::Node) -> Option<Value> {
        let (ty, (x, y)) = (machine_type(node.ty), node.pair());
        Some(match node.op {
            Op::VectorConst(index) => self.vector_constant(ty, self.low.vectors[index as usize]),
            Op::Int(op) => self.integer(node, op),
            Op::Divide(op) => self.divide(node, op),
            Op::Compare(cond) => self.compare(node, cond),
            Op::Float(op) => {
                let [x, y] = self.pair(node);
                self.float_arithmetic(op, x, y)
            }
            Op::FloatCompare(cond) => self.float_compare(node, cond),
            Op::Convert(conversion) => self.convert(node, conversion),
            Op::Select => {
                let [yes, no] = [y, node.inputs()[2]].map(|arm| self.value(arm));
                let condition = self.condition(x);
                self.builder.ins().select(condition, yes, no)
            }
            Op::Vector(op) => self.vector(node, op),
            Op::RepeatByte => {
                let value = self.value(x);
                let byte = self.builder.ins().ireduce(types::I8, value);
                self.builder.ins().splat(ty, byte)
            }
            Op::SlotAddress(slot) => self.builder.ins().stack_addr(POINTER, self.slots[slot], 0),
            Op::StackPointer => self.builder.ins().get_stack_pointer(POINTER),
            Op::Load(memory) => self.load(ty, x, memory),
            Op::Store(memory) => {
                self.store(node, memory);
                return None;
            }
            Op::Check { trap, if_zero } => {
                let condition = self.condition(x);
                match if_zero {
                    true => self.builder.ins().trapz(condition, trap_code(trap)),
                    false => self.builder.ins().trapnz(condition, trap_code(trap)),
                };
                return None;
            }
            Op::Call(call) => {
                self.call(call);
                return None;
            }
            Op::Const(_) | Op::Param(..) | Op::Result => return None,
        })
    }

    fn load(&mut self, ty: ir::Type, address: low::Value, memory: Memory) -> Value {
        let (base, flags, offset) = (self.value(address), flags(memory), memory.offset);
        let ins = self.builder.ins();
        match memory.access {
            Access::S8 => ins.sload8(ty, flags, base, offset),
            Access::U8 => ins.uload8(ty, flags, base, offset),
            Access::S16 => ins.sload16(ty, flags, base, offset),
            Access::U16 => ins.uload16(ty, flags, base, offset),
            Access::S32 if ty == POINTER => ins.sload32(flags, base, offset),
            Access::U32 if ty == POINTER => ins.uload32(flags, base, offset),
            Access::Whole | Access::S32 | Access::U32 => ins.load(ty, flags, base, offset),
        }
    }

    fn store(&mut self, node: &low::Node, memory: Memory) {
        let ([base, value], flags, offset) = (self.pair(node), flags(memory), memory.offset);
        let ins = self.builder.ins();
        match memory.access {
            Access::U8 => ins.istore8(flags, value, base, offset),
            Access::U16 => ins.istore16(flags, value, base, offset),
            Access::U32 => ins.istore32(flags, value, base, offset),
            _ => ins.store(flags, value, base, offset),
        };
    }

    fn exit(&mut self, block: low::Block) {
        let edges = self.low.edges_of(block);
        match self.low.blocks[block].exit {
            Exit::Jump => {
                let (target, args) = self.edge(&edges[0]);
                self.builder.ins().jump(target, &args);
            }
            Exit::Branch(condition) => {
                let condition = self.condition(condition);
                let [(yes, yes_args), (no, no_args)] = [0, 1].map(|index| self.edge(&edges[index]));
                self.builder.ins().brif(condition, yes, &yes_args, no, &no_args);
            }
            Exit::Switch(index, ref table) => {
                let case = |&edge: &u32| {
                    let (target, args) = self.edge(&edges[edge as usize]);
                    self.builder.func.dfg.block_call(target, &args)
                };
                let mut cases: Vec<_> = table.iter().map(case).collect();
                // The index is in the table, so its last entry can be Cranelift's default.
                let last = cases.pop().expect("a table has an entry");
                let table = self.builder.create_jump_table(JumpTableData::new(last, &cases));
                let index = self.value(index);
                self.builder.ins().br_table(index, table);
            }
            Exit::Try(call) => self.try_call(call, [0, 1].map(|index| edges[index].target)),
            Exit::TailCall(call) => self.tail_call(call),
            Exit::Return(results) => {
                let results = self.passed(self.low.convention, results);
                self.builder.ins().return_(&results);
            }
            Exit::Trap(kind) => {
                // Cranelift would fold a bare trap into the branch to it, and give it the branch's position.
                self.builder.ins().sequence_point();
                self.builder.ins().trap(trap_code(kind));
            }
        }
    }

    fn edge(&mut self, edge: &low::Edge) -> (ir::Block, SmallVec<[BlockArg; 8]>) {
        let args = self.low.list(edge.args).iter();
        (self.blocks[edge.target], args.map(|&arg| self.value(arg).into()).collect())
    }

    pub fn define(&mut self, value: low::Value, result: Value) {
        if self.low.nodes[value].is_root {
            self.builder.declare_value_needs_stack_map(result);
        }
        self.values[value] = Some(result);
    }

    /// A value in whatever width it has, which is enough for a condition. A constant is made anew at
    /// each use, which is cheaper than keeping it in a register.
    pub fn condition(&mut self, value: low::Value) -> Value {
        match self.low.bits(value) {
            Some(bits) => self.constant(self.low.ty(value), bits),
            None => self.values[value].expect("a value is defined before it is used"),
        }
    }

    pub fn value(&mut self, value: low::Value) -> Value {
        let found = self.condition(value);
        match (self.low.ty(value), self.builder.func.dfg.value_type(found)) {
            (Type::I32, types::I8) => self.builder.ins().uextend(types::I32, found),
            (Type::I32, types::I64) => self.builder.ins().ireduce(types::I32, found),
            _ => found,
        }
    }

    pub fn pair(&mut self, node: &low::Node) -> [Value; 2] {
        let (x, y) = node.pair();
        let first = self.value(x);
        [first, if x == y { first } else { self.value(y) }]
    }

    /// The value, zero-extended if it is an `i32`.
    pub fn wide(&mut self, value: low::Value) -> Value {
        if let (Type::I32, Some(bits)) = (self.low.ty(value), self.low.bits(value)) {
            return self.constant(Type::I64, bits);
        }
        let found = self.condition(value);
        if self.low.ty(value) != Type::I32 || self.builder.func.dfg.value_type(found) == POINTER {
            return found;
        }
        let wide = self.builder.ins().uextend(POINTER, found);
        // Cranelift makes one instruction of a load and this, which must trap as the load.
        if matches!(self.low.nodes[value].op, Op::Load(_)) {
            let extend = self.builder.func.dfg.value_def(wide).unwrap_inst();
            self.builder
                .func
                .set_srcloc(extend, SourceLoc::new(self.low.nodes[value].pos.as_u32()));
        }
        wide
    }
}

fn flags(memory: Memory) -> MemFlagsData {
    MemFlagsData::new().with_trap_code(memory.trap.map(trap_code))
}
