//! Instruction selection, by matching trees of the low-level IR. O(nodes).
//!
//! It goes backwards, so that all users of a node come before the node. A user either *folds* a node
//! into its own instruction, as an address, a memory operand or a condition, or asks for the node's
//! value. A node gets instructions of its own only if its value was asked for, or if it has an effect.

mod addresses;
mod blocks;
mod calls;
mod conditions;
mod floats;
mod integers;
mod memory;

use super::function::*;
use super::opcode::Opcode;
use crate::codegen::low::{self, Op};
use crate::codegen::x86::{Reg, Test};
use addresses::Address;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use std::ops::Range;
use tare_ir::analysis::SideTable;
use tare_ir::{Conversion, Pos, TrapKind, Type};
use tare_passes::{CodegenOpt, CodegenOpts};

/// The constants that are defined before one loop. Each is live in all its blocks, and more could not
/// stay in registers anyway.
const MAX_HOISTED: usize = 16;

pub(in crate::codegen) fn select(low: &low::Function, opts: CodegenOpts) -> Function {
    let size = low.nodes.len();
    let function = Function {
        insts: Vec::with_capacity(size),
        operands: Vec::with_capacity(2 * size),
        values: cranelift_entity::PrimaryMap::with_capacity(size / 2 + 16),
        vectors: low.vectors.clone(),
        ..Function::default()
    };
    let mut selector = Selector {
        low,
        function,
        is_extension_free: opts.has(CodegenOpt::WideAddresses),
        notes: SideTable::new(size, Note::default()),
        blocks: SideTable::new(low.blocks.len(), Function::ENTRY),
        constants: FxHashMap::default(),
        hoisted: SideTable::new(low.blocks.len(), 0),
        slots: SideTable::new(low.slots.len(), 0),
        own: Default::default(),
        block: Function::ENTRY,
        preheader: None,
        nodes: 0..0,
        at: 0,
        pos: Pos::default(),
    };
    selector.place_slots();
    let order = selector.declare_blocks();
    selector.count_uses(&order);
    selector.declare_params(&order);
    selector.declare_own();
    order.iter().rev().for_each(|&block| selector.block(block));
    selector.finish()
}

struct Selector<'a> {
    low: &'a low::Function,
    /// Its instructions are in reverse until the end.
    function: Function,
    is_extension_free: bool,
    notes: SideTable<low::Value, Note>,
    blocks: SideTable<low::Block, Block>,
    /// By their homes, their bits, and whether they are for vector registers.
    constants: FxHashMap<(Block, u64, bool), Value>,
    /// For each block, how many of them it defines for a loop.
    hoisted: SideTable<Block, usize>,
    /// Each slot's offset among the locals.
    slots: SideTable<low::Slot, u32>,
    own: calls::Own,
    /// The block at hand, the home of the constants that it would keep in registers, and its nodes.
    block: Block,
    preheader: Option<Block>,
    nodes: Range<u32>,
    /// The node at hand, or the block's end, and its position.
    at: u32,
    pos: Pos,
}

/// What is known of a node.
#[derive(Clone, Copy, Default)]
struct Note {
    /// Its value, once that has been asked for.
    value: PackedOption<Value>,
    /// Those by live nodes, up to 255.
    uses: u8,
    /// Those of them that add a constant to it, or access memory at it.
    offset_uses: u8,
    /// The block of an addition.
    home: Block,
    is_folded: bool,
}

/// What stands in an instruction's field [`Field::Rm`].
#[derive(Clone, Copy)]
enum Source {
    Value(Value),
    /// If it can fault, it has the trap and the position of that.
    Memory(Address, Option<(TrapKind, Pos)>),
}

impl Selector<'_> {
    fn place_slots(&mut self) {
        let frame = &mut self.function.frame;
        for (slot, &bytes) in &self.low.slots {
            self.slots[slot] = frame.locals;
            if Some(slot) == self.low.root_slot {
                frame.root_area = frame.locals..frame.locals + bytes;
            }
            frame.locals += bytes.next_multiple_of(16);
        }
    }

    /// Runs `select`, whose instructions come in their order, and puts those in reverse.
    #[inline]
    fn in_reverse(&mut self, select: impl FnOnce(&mut Self)) {
        let start = self.function.insts.len();
        select(self);
        self.function.insts[start..].reverse();
    }

    /// This has no `_` arm, so that a new operation does not compile until it can be selected.
    #[inline]
    fn node(&mut self, value: low::Value, node: &low::Node) {
        match node.op {
            Op::Int(op) if node.ty.is_int() => self.integer(value, node, op),
            Op::Int(_) => self.xor_vectors(value, node),
            Op::Divide(op) => self.divide(value, node, op),
            Op::Compare(_) | Op::FloatCompare(_) => {
                let (test, result) = (self.comparison(value, true), self.value(value));
                self.inst(Opcode::Set(test), false).def(result, Field::Rm);
            }
            Op::Select => self.choice(value, node),
            Op::Float(op) => self.float(value, node, op),
            Op::Convert(conversion) => self.convert(value, node, conversion),
            Op::VectorConst(index) => self.vector_constant(value, index),
            Op::RepeatByte => self.repeat_byte(value, node),
            Op::SlotAddress(_) | Op::StackPointer => {
                let (address, result) = (self.address(value, 0), self.value(value));
                self.inst(Opcode::Lea, true).address(address).def(result, Field::Reg);
            }
            Op::Load(memory) => self.load(value, node, memory),
            Op::Store(memory) => self.store(node, memory),
            Op::Check { trap, if_zero } => {
                let test = self.condition(node.inputs()[0]);
                self.check(if if_zero { test.negated() } else { test }, trap);
            }
            Op::Call(call) => {
                self.call(call, false);
                self.receive_from_memory(call);
            }
            Op::Const(_) | Op::Param(..) | Op::Result => {}
            Op::Vector(_) => unreachable!("Cranelift takes the functions that have one"),
        }
    }

    fn check(&mut self, test: Test, trap: TrapKind) {
        self.inst(Opcode::Check(test), false).trap(Some(trap));
    }

    /// The node whose value is the same bits. A zero extension is no instruction.
    #[inline]
    fn resolve(&self, value: low::Value) -> low::Value {
        let node = &self.low.nodes[value];
        let is_extension = matches!(node.op, Op::Convert(Conversion::ExtendU));
        if is_extension && self.is_extension_free { node.pair().0 } else { value }
    }

    /// Asks for a node's value.
    #[inline]
    fn value(&mut self, value: low::Value) -> Value {
        let value = self.resolve(value);
        match self.notes[value].value.expand() {
            Some(known) => known,
            None => self.first_request(value),
        }
    }

    fn first_request(&mut self, value: low::Value) -> Value {
        let node = &self.low.nodes[value];
        if let Op::Const(bits) = node.op {
            return self.constant(bits, is_vector(node.ty));
        }
        let made = self.temporary(is_vector(node.ty));
        self.function.values[made].is_root = node.is_root;
        self.notes[value].value = made.into();
        made
    }

    /// The same for an instruction that reads no more than the bits of the node's type.
    #[inline]
    fn operand(&mut self, value: low::Value) -> Value {
        let node = &self.low.nodes[value];
        let is_wrap = matches!(node.op, Op::Convert(Conversion::Wrap));
        self.value(if is_wrap { node.pair().0 } else { value })
    }

    /// The same for a value that has to be moved to its place anyway, where keeping a constant in a
    /// register would gain nothing.
    fn passed(&mut self, value: low::Value) -> Value {
        match self.low.bits(value) {
            Some(bits) => self.constant_in(self.block, bits, is_vector(self.low.ty(value))),
            None => self.value(value),
        }
    }

    /// A constant in a loop is defined before it, so that it can stay in a register.
    fn constant(&mut self, bits: u64, is_vector: bool) -> Value {
        let has_room = |&home: &Block| {
            self.hoisted[home] < MAX_HOISTED
                || self.constants.contains_key(&(home, bits, is_vector))
        };
        let Some(home) = self.preheader.filter(has_room) else {
            return self.constant_in(self.block, bits, is_vector);
        };
        let known = self.constants.len();
        let constant = self.constant_in(home, bits, is_vector);
        self.hoisted[home] += self.constants.len() - known;
        constant
    }

    fn constant_in(&mut self, home: Block, bits: u64, is_vector: bool) -> Value {
        let values = &mut self.function.values;
        *self.constants.entry((home, bits, is_vector)).or_insert_with(|| {
            let (origin, slot) = (Origin::Constant(bits), values.next_key());
            values.push(ValueData { home, origin, is_vector, is_root: false, slot })
        })
    }

    /// A new value, for an instruction to define.
    #[inline]
    fn temporary(&mut self, is_vector: bool) -> Value {
        let (origin, slot) = (Origin::Inst(u32::MAX), self.function.values.next_key());
        self.function.values.push(ValueData {
            home: self.block,
            origin,
            is_vector,
            is_root: false,
            slot,
        })
    }

    /// The constant, if an instruction of its type can hold it.
    #[inline]
    fn immediate(&self, value: low::Value) -> Option<i32> {
        match self.low.nodes[value] {
            low::Node { op: Op::Const(bits), ty: Type::I32, .. } => Some(bits as i32),
            low::Node { op: Op::Const(bits), ty: Type::I64, .. } => i32::try_from(bits as i64).ok(),
            _ => None,
        }
    }

    /// Whether a node of this block has one user, which has not asked for its value.
    #[inline]
    fn is_private(&self, value: low::Value) -> bool {
        let note = self.notes[value];
        note.uses == 1 && note.value.is_none() && self.nodes.contains(&value.as_u32())
    }

    /// Starts an instruction, whose operands are then added in order.
    #[inline]
    fn inst(&mut self, op: Opcode, is_wide: bool) -> Emitter<'_> {
        let start = self.function.operands.len() as u32;
        let inst = Inst { is_wide, operands: start..start, ..Inst::new(op, self.pos) };
        Emitter { inst: self.function.insts.push_mut(inst), operands: &mut self.function.operands }
    }
}

#[inline]
fn is_vector(ty: Type) -> bool {
    !ty.is_int()
}

#[inline]
fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::I64 | Type::F64)
}

struct Emitter<'a> {
    inst: &'a mut Inst,
    operands: &'a mut Vec<Operand>,
}

impl Emitter<'_> {
    #[inline]
    fn add(&mut self, value: Value, role: Role, field: Field) -> &mut Self {
        self.operands.push(Operand::new(value, role, field));
        self.inst.operands.end += 1;
        self.inst.is_constrained |= matches!(field, Field::Fixed(_));
        self
    }

    #[inline]
    fn read(&mut self, value: Value, field: Field) -> &mut Self {
        self.add(value, Role::Use, field)
    }

    #[inline]
    fn def(&mut self, value: Value, field: Field) -> &mut Self {
        self.add(value, Role::Def, field)
    }

    /// Defines a value in place of the first operand.
    #[inline]
    fn tied(&mut self, value: Value) -> &mut Self {
        let field = self.operands[self.inst.operands.start as usize].field;
        self.add(value, Role::Tied, field)
    }

    fn fixed(&mut self, role: Role, operands: &[(Value, Reg)]) -> &mut Self {
        operands.iter().for_each(|&(value, reg)| _ = self.add(value, role, Field::Fixed(reg)));
        self
    }

    #[inline]
    fn address(&mut self, Address { base, index, memory }: Address) -> &mut Self {
        self.inst.memory = Some(memory);
        base.inspect(|&base| _ = self.read(base, Field::Base));
        index.inspect(|&index| _ = self.read(index, Field::Index));
        self
    }

    #[inline]
    fn source(&mut self, source: Source) -> &mut Self {
        match source {
            Source::Value(value) => self.read(value, Field::Rm),
            Source::Memory(address, fault) => {
                if let Some((trap, pos)) = fault {
                    (self.inst.trap, self.inst.pos) = (Some(trap), pos);
                }
                self.address(address)
            }
        }
    }

    #[inline]
    fn immediate(&mut self, immediate: i32) -> &mut Self {
        self.inst.immediate = immediate;
        self
    }

    fn trap(&mut self, trap: Option<TrapKind>) -> &mut Self {
        self.inst.trap = trap;
        self
    }
}
