//! Linear memory, globals and tables.

use super::{Lowering, TRUSTED, machine_type, trap_code};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
use std::mem::offset_of;
use tare_ir::module::Memory;
use tare_ir::{Access, GlobalId, MemoryId, Node, Op, TableId, TrapKind, Type};
use tare_passes::CodegenOpt;
use tare_runtime::instance::{Routine, TableHeader};

/// The longest copy or fill of constant length that is expanded inline.
const MAX_INLINE: u128 = 128;

/// The flags for an access to linear memory, which may be unaligned and traps by faulting.
fn guarded() -> MemFlagsData {
    MemFlagsData::new().with_trap_code(Some(trap_code(TrapKind::MemoryOutOfBounds)))
}

impl Lowering<'_, '_> {
    pub(super) fn memory_size(&mut self, memory: MemoryId) -> Value {
        let len = self.load_word(self.placement.memory_len(memory));
        let bytes = self.load_field(len, 0);
        let pages = self.builder.ins().ushr_imm_u(bytes, i64::from(Memory::PAGE.ilog2()));
        match self.module.memories[memory].index {
            Type::I32 => self.builder.ins().ireduce(types::I32, pages),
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
        let (index, ty) = (self.wide_input(node, 0), machine_type(self.graph.ty(node)));
        let kept = self.kept_type(node);
        let (base, offset) = self.linear_address(memory, index, offset.into());
        let ins = self.builder.ins();
        match access {
            Access::S8 => ins.sload8(ty, guarded(), base, offset),
            Access::U8 => ins.uload8(kept, guarded(), base, offset),
            Access::S16 => ins.sload16(ty, guarded(), base, offset),
            Access::U16 => ins.uload16(kept, guarded(), base, offset),
            Access::S32 => ins.sload32(guarded(), base, offset),
            Access::U32 => ins.uload32(guarded(), base, offset),
            Access::Whole if kept != ty => ins.uload32(guarded(), base, offset),
            Access::Whole => ins.load(ty, guarded(), base, offset),
        }
    }

    #[inline]
    pub(super) fn store(&mut self, node: Node, memory: MemoryId, access: Access, offset: u32) {
        let (index, value) = (self.wide_input(node, 0), self.input(node, 1));
        let (base, offset) = self.linear_address(memory, index, offset.into());
        let ins = self.builder.ins();
        match access {
            Access::U8 => ins.istore8(guarded(), value, base, offset),
            Access::U16 => ins.istore16(guarded(), value, base, offset),
            Access::U32 => ins.istore32(guarded(), value, base, offset),
            _ => ins.store(guarded(), value, base, offset),
        };
    }

    /// Moves the widest pieces that fit; the last may overlap the one before. All are read first,
    /// since the ranges may overlap, and the last is written first, so that a trap changes nothing.
    fn short_bulk(&mut self, node: Node, to: MemoryId, from: Option<MemoryId>, len: u32) {
        let width = 1 << len.ilog2().min(4);
        let ty = ir::Type::int_with_byte_size(width as u16)
            .filter(|_| width < 16)
            .unwrap_or(types::I8X16);
        let starts =
            (0..len.div_ceil(width)).rev().map(|piece| i64::from((piece * width).min(len - width)));
        let pieces: Vec<_> = match from {
            None => {
                let filling = self.filling(node, ty);
                starts.map(|start| (start, filling)).collect()
            }
            Some(from) => starts
                .map(|start| {
                    let address = self.wide_input(node, 1);
                    let (base, offset) = self.linear_address(from, address, start);
                    (start, self.builder.ins().load(ty, guarded(), base, offset))
                })
                .collect(),
        };
        let address = self.wide_input(node, 0);
        for (start, piece) in pieces {
            let (base, offset) = self.linear_address(to, address, start);
            self.builder.ins().store(guarded(), piece, base, offset);
        }
    }

    /// A fill's byte, repeated.
    fn filling(&mut self, node: Node, ty: ir::Type) -> Value {
        let value = self.input(node, 1);
        let byte = self.builder.ins().ireduce(types::I8, value);
        match ty {
            types::I8 => byte,
            types::I8X16 => self.builder.ins().splat(ty, byte),
            _ => {
                let wide = self.builder.ins().uextend(ty, byte);
                self.builder.ins().imul_imm_u(wide, ((u64::MAX / 0xff) >> (64 - ty.bits())) as i64)
            }
        }
    }

    /// Checks each range by reading the byte before its end, then calls the C library.
    fn bulk(&mut self, node: Node, to: MemoryId, from: Option<MemoryId>) {
        let len = self.wide_input(node, 2);
        let mut checked_start = |memory, input| {
            let start = self.wide_input(node, input);
            let end = self.builder.ins().iadd(start, len);
            let (base, offset) = self.linear_address(memory, end, -1);
            self.builder.ins().uload8(types::I32, guarded(), base, offset);
            self.builder.ins().iadd_imm_u(start, self.placement.memory(memory).start as i64)
        };
        let to = checked_start(to, 0);
        let (routine, second) = match from {
            Some(from) => (Routine::Move, checked_start(from, 1)),
            None => (Routine::Fill, self.wide_input(node, 1)),
        };
        self.call_c(routine, &[to, second, len]);
    }

    /// An `i32` input, zero-extended.
    #[inline]
    fn wide_input(&mut self, node: Node, index: usize) -> Value {
        self.wide(self.graph.input(node, index))
    }

    /// A base and a displacement. If memory lies low, its address is all in the displacement.
    #[inline]
    fn linear_address(
        &mut self,
        memory: MemoryId,
        mut index: Value,
        mut offset: i64,
    ) -> (Value, i32) {
        let place = self.placement.memory(memory);
        if let Some(capacity) = place.capacity {
            // One byte into the guard, so that an offset of -1 stays there too.
            let guard = self.constant(Type::I64, capacity as u128 + 1);
            index = self.builder.ins().umin(index, guard);
            if offset > Memory::PAGE as i64 / 2 {
                let sum = self.builder.ins().iadd_imm_u(index, std::mem::take(&mut offset));
                index = self.builder.ins().umin(sum, guard);
            }
        }
        let memory = place.start as i64;
        match (i32::try_from(memory + offset), i32::try_from(offset)) {
            (Ok(displacement), _) => (index, displacement),
            (_, Ok(displacement)) => (self.builder.ins().iadd_imm_u(index, memory), displacement),
            _ => (self.builder.ins().iadd_imm_u(index, memory + offset), 0),
        }
    }

    pub(super) fn state(&mut self, node: Node) -> Option<Value> {
        Some(match self.graph.op(node) {
            Op::GlobalGet(global) => {
                let address = self.global_address(global);
                self.builder.ins().load(machine_type(self.graph.ty(node)), TRUSTED, address, 0)
            }
            Op::GlobalSet(global) => {
                let (address, value) = (self.global_address(global), self.input(node, 0));
                self.builder.ins().store(TRUSTED, value, address, 0);
                return None;
            }
            Op::FuncRef(function) => self.address(self.placement.entry(function)),
            Op::TableGet(table) => {
                let index = self.wide_input(node, 0);
                self.table_entry(table, index, TrapKind::TableOutOfBounds)
            }
            Op::TableSize(table) => self.table_bounds(table).1,
            other => unreachable!("{other:?} is not about globals or tables"),
        })
    }

    fn global_address(&mut self, global: GlobalId) -> Value {
        let slot = self.placement.global(global);
        if self.module.globals[global].import.is_some() {
            self.load_word(slot)
        } else {
            self.address(slot)
        }
    }

    /// The address of the first entry, and the number of entries, wide.
    fn table_bounds(&mut self, table: TableId) -> (Value, Value) {
        if let Some(len) = self.module.tables[table].fixed_size() {
            return (
                self.address(self.placement.table(table)),
                self.constant(Type::I64, len.into()),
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
        let is_beyond = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, len);
        self.builder.ins().trapnz(is_beyond, trap_code(out_of_bounds));
        let address = self.element_address(entries, index, 8);
        self.load_field(address, 0)
    }

    pub(super) fn element_address(&mut self, first: Value, index: Value, bytes: u32) -> Value {
        let offset = if bytes == 1 {
            index
        } else {
            self.builder.ins().ishl_imm_u(index, i64::from(bytes.ilog2()))
        };
        self.builder.ins().iadd(first, offset)
    }
}
