//! Linear memory, globals and tables.

use super::Lowering;
use crate::codegen::low::{self, Memory, Value};
use std::mem::offset_of;
use tare_ir::{
    Access, Cond, Conversion, GlobalId, IntOp, MemoryId, Node, Op, TableId, TrapKind, Type,
};
use tare_passes::CodegenOpt;
use tare_runtime::instance::{Routine, TableHeader};

const PAGE: i64 = tare_ir::module::Memory::PAGE as i64;
/// The longest copy or fill of constant length that is expanded inline.
const MAX_INLINE: u128 = 128;

impl Lowering<'_> {
    pub(super) fn memory_size(&mut self, memory: MemoryId) -> Value {
        let len = self.load_word(self.placement.memory_len(memory));
        let bytes = self.load_field(len, 0);
        let pages = self.low.int_by(IntOp::ShrU, bytes, PAGE.ilog2().into());
        match self.module.memories[memory].index {
            Type::I32 => self.low.convert(Conversion::Wrap, Type::I32, pages),
            _ => pages,
        }
    }

    /// Copies from one memory to another, or fills one if there is no source.
    pub(super) fn copy_or_fill(
        &mut self,
        node: Node,
        to: MemoryId,
        from: Option<MemoryId>,
    ) -> Option<Value> {
        let has_wide_input = self.graph.inputs(node).any(|input| self.graph.ty(input) == Type::I64);
        match self.graph.bits(self.graph.input(node, 2)) {
            Some(len @ 1..=MAX_INLINE) if self.opts.has(CodegenOpt::ShortCopies) => {
                self.short_bulk(node, to, from, len as u32)
            }
            // The end of a 64-bit range can wrap around, which the runtime checks for.
            _ if has_wide_input => return self.serve(node),
            _ => self.bulk(node, to, from),
        }
        None
    }

    #[inline]
    pub(super) fn load(
        &mut self,
        node: Node,
        memory: MemoryId,
        access: Access,
        offset: u32,
    ) -> Value {
        let index = self.wide_input(node, 0);
        let (base, place) = self.linear_address(memory, index, offset.into());
        self.low.load(self.graph.ty(node), base, place.with_access(access))
    }

    #[inline]
    pub(super) fn store(&mut self, node: Node, memory: MemoryId, access: Access, offset: u32) {
        let (index, value) = (self.wide_input(node, 0), self.input(node, 1));
        let (base, place) = self.linear_address(memory, index, offset.into());
        self.store_linear(base, place.with_access(access), value);
    }

    /// A store that traps must change nothing. If the processor may write the part of it that is in bounds,
    /// a load of the same bytes traps first.
    #[inline]
    fn store_linear(&mut self, base: Value, place: Memory, value: Value) {
        if self.probes_stores && !matches!(place.access, Access::U8 | Access::S8) {
            self.low.load(self.low.function.ty(value), base, place);
        }
        self.low.store(base, place, value);
    }

    /// Moves the widest pieces that fit; the last may overlap the one before. All are read first,
    /// since the ranges may overlap, and the last is written first, so that a trap changes nothing.
    fn short_bulk(&mut self, node: Node, to: MemoryId, from: Option<MemoryId>, len: u32) {
        let width = 1 << len.ilog2().min(4);
        let (ty, access) = match width {
            1 => (Type::I32, Access::U8),
            2 => (Type::I32, Access::U16),
            4 => (Type::I32, Access::Whole),
            8 => (Type::I64, Access::Whole),
            _ => (Type::V128, Access::Whole),
        };
        let starts =
            (0..len.div_ceil(width)).rev().map(|piece| i64::from((piece * width).min(len - width)));
        let pieces: Vec<_> = match from {
            None => {
                let filling = self.filling(node, ty, width);
                starts.map(|start| (start, filling)).collect()
            }
            Some(from) => {
                let address = self.wide_input(node, 1);
                let load = |start| {
                    let (base, place) = self.linear_address(from, address, start);
                    (start, self.low.load(ty, base, place.with_access(access)))
                };
                starts.map(load).collect()
            }
        };
        let address = self.wide_input(node, 0);
        for (start, piece) in pieces {
            let (base, place) = self.linear_address(to, address, start);
            self.store_linear(base, place.with_access(access), piece);
        }
    }

    /// A fill's byte, repeated over `width` bytes.
    fn filling(&mut self, node: Node, ty: Type, width: u32) -> Value {
        let (value, ones) = (self.input(node, 1), u128::MAX / 0xff);
        match self.low.function.bits(value) {
            Some(bits) => self.low.constant(ty, u128::from(bits as u8) * ones),
            None if width == 1 => value,
            None if ty == Type::V128 => self.low.node(low::Op::RepeatByte, ty, &[value]),
            None => {
                let byte = self.low.int_by(IntOp::And, value, 0xff);
                let byte = if ty == Type::I64 { self.low.widen(byte) } else { byte };
                self.low.int_by(IntOp::Mul, byte, ones as i64)
            }
        }
    }

    /// Checks each range by reading the byte before its end, then calls the C library.
    fn bulk(&mut self, node: Node, to: MemoryId, from: Option<MemoryId>) {
        let len = self.wide_input(node, 2);
        let mut checked_start = |memory, input| {
            let start = self.wide_input(node, input);
            let end = self.low.add(start, len);
            let (base, place) = self.linear_address(memory, end, -1);
            self.low.load(Type::I32, base, place.with_access(Access::U8));
            self.low.add_constant(start, self.placement.memory(memory).start as i64)
        };
        let to = checked_start(to, 0);
        let (routine, second) = match from {
            Some(from) => (Routine::Move, checked_start(from, 1)),
            None => (Routine::Fill, self.wide_input(node, 1)),
        };
        self.call_routine(routine, &[to, second, len]);
    }

    /// A base, and an access at an offset from it that traps by faulting. If memory lies low, its
    /// address is all in the offset.
    #[inline]
    fn linear_address(
        &mut self,
        memory: MemoryId,
        mut index: Value,
        mut offset: i64,
    ) -> (Value, Memory) {
        let place = self.placement.memory(memory);
        if let Some(capacity) = place.capacity {
            // One byte into the guard, so that an offset of -1 stays there too.
            let guard = self.low.constant(Type::I64, capacity as u128 + 1);
            index = self.low.min(index, guard);
            if offset > PAGE / 2 {
                let sum = self.low.add_constant(index, std::mem::take(&mut offset));
                index = self.low.min(sum, guard);
            }
        }
        let memory = place.start as i64;
        let (base, offset) = match (i32::try_from(memory + offset), i32::try_from(offset)) {
            (Ok(displacement), _) => (index, displacement),
            (_, Ok(displacement)) => (self.low.add_constant(index, memory), displacement),
            _ => (self.low.add_constant(index, memory + offset), 0),
        };
        (base, Memory::trusted(offset).with_trap(Some(TrapKind::MemoryOutOfBounds)))
    }

    pub(super) fn state(&mut self, node: Node) -> Option<Value> {
        Some(match self.graph.op(node) {
            Op::GlobalGet(global) => {
                let address = self.global_address(global);
                self.low.load(self.graph.ty(node), address, Memory::trusted(0))
            }
            Op::GlobalSet(global) => {
                let (address, value) = (self.global_address(global), self.input(node, 0));
                self.store_field(address, 0, value);
                return None;
            }
            Op::FuncRef(function) => self.low.word(self.placement.entry(function)),
            Op::TableGet(table) => {
                let index = self.wide_input(node, 0);
                self.table_entry(table, index, TrapKind::TableOutOfBounds)
            }
            Op::TableSize(table) => match (self.table_bounds(table).1, self.graph.ty(node)) {
                (len, Type::I32) => self.low.convert(Conversion::Wrap, Type::I32, len),
                (len, _) => len,
            },
            other => unreachable!("{other:?} is not about globals or tables"),
        })
    }

    fn global_address(&mut self, global: GlobalId) -> Value {
        let slot = self.placement.global(global);
        if self.module.globals[global].import.is_some() {
            self.load_word(slot)
        } else {
            self.low.word(slot)
        }
    }

    /// The address of the first entry, and the number of entries as an `i64`.
    fn table_bounds(&mut self, table: TableId) -> (Value, Value) {
        if let Some(len) = self.module.tables[table].fixed_size() {
            return (
                self.low.word(self.placement.table(table)),
                self.low.constant(Type::I64, len.into()),
            );
        }
        let header = self.load_word(self.placement.table(table));
        let entries = self.load_field(header, offset_of!(TableHeader, entries));
        (entries, self.load_field(header, offset_of!(TableHeader, len)))
    }

    pub(super) fn table_entry(
        &mut self,
        table: TableId,
        index: Value,
        out_of_bounds: TrapKind,
    ) -> Value {
        let (entries, len) = self.table_bounds(table);
        let is_beyond = self.low.compare(Cond::GeU, index, len);
        self.low.trap_if(is_beyond, out_of_bounds);
        let address = self.element_address(entries, index, 8);
        self.load_field(address, 0)
    }

    pub(super) fn element_address(&mut self, first: Value, index: Value, bytes: u32) -> Value {
        let offset = self.low.int_by(IntOp::Mul, index, bytes.into());
        self.low.add(first, offset)
    }
}
