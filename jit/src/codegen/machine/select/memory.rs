//! Loads and stores, and loads that are folded into their users.

use super::*;
use crate::codegen::x86::Alu;
use tare_ir::{Access, IntOp};

/// The most nodes that a load is moved past.
const MAX_DISTANCE: u32 = 32;

impl Selector<'_> {
    pub(super) fn load(&mut self, value: low::Value, node: &low::Node, memory: low::Memory) {
        let (address, result) = (self.address(node.pair().0, memory.offset), self.value(value));
        self.load_from(address, node.ty, memory.access, result).trap(memory.trap);
    }

    pub(super) fn load_from(
        &mut self,
        address: Address,
        ty: Type,
        access: Access,
        result: Value,
    ) -> Emitter<'_> {
        let (op, is_wide) = match (ty, access) {
            (Type::V128, _) => (Opcode::VectorLoad, false),
            (Type::F32 | Type::F64, _) => (Opcode::FloatLoad, is_wide(ty)),
            (_, Access::U32) | (Type::I32, Access::S32) => (Opcode::Load(Access::Whole), false),
            (_, Access::U8 | Access::U16) => (Opcode::Load(access), false),
            _ => (Opcode::Load(access), is_wide(ty)),
        };
        let mut load = self.inst(op, is_wide);
        load.address(address).def(result, Field::Reg);
        load
    }

    pub(super) fn store(&mut self, node: &low::Node, memory: low::Memory) {
        let (address, value) = node.pair();
        if self.update_in_place(address, value, memory).is_none() {
            let address = self.address(address, memory.offset);
            self.store_to(address, value, memory.access.bytes(self.low.ty(value)))
                .trap(memory.trap);
        }
    }

    /// Stores so many bytes. An `i32` can have eight, and is then zero-extended.
    pub(super) fn store_to(
        &mut self,
        address: Address,
        value: low::Value,
        bytes: u32,
    ) -> Emitter<'_> {
        let (ty, is_wide) = (self.low.ty(value), bytes == 8);
        let access = match bytes {
            1 => Access::U8,
            2 => Access::U16,
            _ => Access::Whole,
        };
        let fits = |&bits: &u64| !is_wide || i32::try_from(bits as i64).is_ok();
        if let Some(bits) = self.low.bits(value).filter(fits) {
            let mut store = self.inst(Opcode::StoreImm(access), is_wide);
            store.address(address).immediate(bits as i32);
            return store;
        }
        let op = match ty {
            Type::V128 => Opcode::VectorStore,
            Type::F32 | Type::F64 => Opcode::FloatStore,
            _ => Opcode::Store(access),
        };
        let value = if is_wide { self.value(value) } else { self.operand(value) };
        let mut store = self.inst(op, is_wide);
        store.read(value, Field::Reg).address(address);
        store
    }

    /// Selects a load, an operation and a store to the same place as one instruction, if it can.
    fn update_in_place(
        &mut self,
        address: low::Value,
        value: low::Value,
        store: low::Memory,
    ) -> Option<()> {
        let node = &self.low.nodes[value];
        let Op::Int(op) = node.op else { return None };
        let alu = alu_of(op).filter(|_| node.ty.is_int() && store.access == Access::Whole)?;
        let (sum, (x, y)) = (self.address_sum(address, store.offset), node.pair());
        let is_old = |&(old, _): &(low::Value, low::Value)| {
            self.foldable(old, node.ty.bits() / 8).is_some_and(|(from, load)| {
                (store.trap.is_none() || store.trap == load.trap)
                    && self.address_sum(from, load.offset).is_same_as(sum)
            })
        };
        let orders = [(x, y), (y, x)].into_iter().take(if alu == Alu::Sub { 1 } else { 2 });
        let (old, other) = orders.filter(|_| self.is_private(value)).find(is_old)?;
        let place = self.source(old, node.ty.bits() / 8);
        self.apply_to(alu, is_wide(node.ty), place, other);
        Some(())
    }

    /// `place op= other`, for a place in memory.
    pub(super) fn apply_to(&mut self, op: Alu, is_wide: bool, place: Source, other: low::Value) {
        if let Some(immediate) = self.immediate(other) {
            self.inst(Opcode::AluImm(op), is_wide).source(place).immediate(immediate);
        } else {
            let other = self.operand(other);
            self.inst(Opcode::AluTo(op), is_wide).read(other, Field::Reg).source(place);
        }
    }

    /// If the value is a load of so many bytes that can wait until the node at hand, its address and access.
    /// It cannot pass a write, and one that may trap cannot pass anything else that may.
    #[inline]
    pub(super) fn foldable(
        &self,
        value: low::Value,
        bytes: u32,
    ) -> Option<(low::Value, low::Memory)> {
        let value = self.resolve(value);
        let node = &self.low.nodes[value];
        let Op::Load(memory) = node.op else { return None };
        let is_barrier = |between| {
            let op = self.low.nodes[low::Value::from_u32(between)].op;
            if memory.trap.is_some() { op.has_effect() } else { op.writes() }
        };
        let can_wait = self.is_private(value)
            && memory.access.bytes(node.ty) == bytes
            && self.at - value.as_u32() <= MAX_DISTANCE
            && !(value.as_u32() + 1..self.at).any(is_barrier);
        can_wait.then_some((node.pair().0, memory))
    }

    /// An operand of which an instruction reads so many bytes: in memory if its load can be folded.
    #[inline]
    pub(super) fn source(&mut self, value: low::Value, bytes: u32) -> Source {
        let Some((address, memory)) = self.foldable(value, bytes) else {
            return Source::Value(self.operand(value));
        };
        let load = self.resolve(value);
        self.notes[load].is_folded = true;
        let fault = memory.trap.map(|trap| (trap, self.low.nodes[load].pos));
        Source::Memory(self.address(address, memory.offset), fault)
    }

    /// Puts the operand that is a constant or can be folded second, for an operation that commutes.
    #[inline]
    pub(super) fn commuted(&self, node: &low::Node) -> (low::Value, low::Value) {
        let ((x, y), bytes) = (node.pair(), node.ty.bits() / 8);
        let is_better = self.low.bits(y).is_none()
            && (self.low.bits(x).is_some()
                || self.foldable(x, bytes).is_some() && self.foldable(y, bytes).is_none());
        if is_better { (y, x) } else { (x, y) }
    }
}

pub(super) fn alu_of(op: IntOp) -> Option<Alu> {
    match op {
        IntOp::Add => Some(Alu::Add),
        IntOp::Sub => Some(Alu::Sub),
        IntOp::And => Some(Alu::And),
        IntOp::Or => Some(Alu::Or),
        IntOp::Xor => Some(Alu::Xor),
        _ => None,
    }
}
