//! Linear memory, globals and tables.

use super::Baseline;
use super::operands::{Place, is_wide};
use crate::codegen::x86::{Alu, R11, RAX, RCX, RDX, Rm, RmImm, SHR, SPARE_XMM, Test};
use std::mem::offset_of;
use tare_ir::module::Memory;
use tare_ir::{Access, GlobalId, MemoryId, Op, TableId, TrapKind, Type};
use tare_runtime::instance::{Service, TableHeader};

impl Baseline<'_> {
    #[inline]
    pub(super) fn state(&mut self, op: Op, ty: Type, arity: usize) {
        match op {
            Op::Load(memory, access, offset) => self.load(memory, access, ty, offset),
            Op::Store(memory, access, offset) => self.store(memory, access, offset),
            Op::Vector(vector) => self.vector(vector, ty),
            Op::GlobalGet(global) if ty == Type::V128 => {
                let global = self.global(global);
                self.push_copy(ty, RmImm::In(global));
            }

            Op::GlobalGet(global) => {
                let (result, global) = (self.push_register(ty), self.global(global));
                self.asm.op(is_wide(ty), &[0x8b], result.0, global);
            }
            Op::GlobalSet(global) => {
                let (ty, value, global) = (self.top_type(), self.pop(), self.global(global));
                self.asm.copy_as(ty, global, value);
            }
            Op::MemorySize(memory) => {
                let result = self.push_register(ty);
                let len = self.pointed_to(self.placement.memory_len(memory));
                self.asm.load(result, RmImm::In(len));
                self.asm.shift(true, SHR, result, Memory::PAGE.ilog2());
            }
            Op::FuncRef(function) => {
                self.push(ty, Place::Const(self.placement.entry(function) as u64))
            }
            Op::TableSize(table) => {
                let (result, len) = (self.push_register(ty), self.table_bounds(table).1);
                self.asm.load(result, len);
            }
            Op::TableGet(table) => {
                let index = self.pop();
                self.table_entry(table, index, TrapKind::TableOutOfBounds);
                let result = self.push_register(ty);
                self.asm.load(result, R11.into());
            }
            Op::Count(counter, function) => self.count_entry(counter, function),
            Op::Tally => self.tally(),
            _ => match Service::of(op) {
                Some(service) => self.serve(service, ty, arity),
                None => self.object(op, ty),
            },
        }
    }

    #[inline]
    fn load(&mut self, memory: MemoryId, access: Access, ty: Type, offset: u32) {
        let index = self.pop();
        if ty == Type::V128 {
            let address = self.linear_address(memory, index, offset);
            self.may_fault(TrapKind::MemoryOutOfBounds);
            return self.push_copy(ty, RmImm::In(address));
        }
        let (result, address) =
            (self.push_register(ty), self.linear_address(memory, index, offset));
        let opcode: &[u8] = match access {
            Access::S8 => &[0x0f, 0xbe],
            Access::U8 => &[0x0f, 0xb6],
            Access::S16 => &[0x0f, 0xbf],
            Access::U16 => &[0x0f, 0xb7],
            Access::S32 => &[0x63],
            _ => &[0x8b],
        };
        self.may_fault(TrapKind::MemoryOutOfBounds);
        self.asm.op(is_wide(ty) && access != Access::U32, opcode, result.0, address);
    }

    #[inline]
    fn store(&mut self, memory: MemoryId, access: Access, offset: u32) {
        let (ty, value, index) = (self.top_type(), self.pop(), self.pop());
        if let (Type::V128, RmImm::In(value)) = (ty, value) {
            self.asm.load_vector(SPARE_XMM, value);
            let address = self.linear_address(memory, index, offset);
            self.may_fault(TrapKind::MemoryOutOfBounds);
            return self.asm.store_vector(address, SPARE_XMM);
        }
        let (value, address) =
            (self.asm.in_register(value, RDX), self.linear_address(memory, index, offset));
        self.may_fault(TrapKind::MemoryOutOfBounds);
        self.asm.store(access.bytes(ty), address, value);
    }

    /// Adds the offset in `rax`. A sum that wraps or passes `capacity` becomes that.
    fn clamp(&mut self, index: RmImm, offset: u64, capacity: usize) {
        self.asm.load(RAX, index);
        self.asm.load(RCX, RmImm::Bits(offset));
        self.asm.alu(true, Alu::Add, Rm::Reg(RAX), RCX.into());
        self.asm.load(RCX, RmImm::Bits(capacity as u64));
        // cmovc, and then cmova
        self.asm.op(true, &[0x0f, 0x42], RAX.0, Rm::Reg(RCX));
        self.asm.alu(true, Alu::Compare, Rm::Reg(RAX), RCX.into());
        self.asm.op(true, &[0x0f, 0x47], RAX.0, Rm::Reg(RCX));
    }

    #[inline]
    fn linear_address(&mut self, memory: MemoryId, mut index: RmImm, mut offset: u32) -> Rm {
        let place = self.placement.memory(memory);
        if let Some(capacity) = place.capacity {
            let far = u64::from(std::mem::take(&mut self.far_offset)) << 32;
            self.clamp(index, far | u64::from(std::mem::take(&mut offset)), capacity);
            index = RAX.into();
        }
        let start = place.start + offset as usize;
        if let RmImm::Bits(index) = index {
            return self.asm.at(start + index as usize);
        }
        let index = self.asm.in_register(index, RAX);
        i32::try_from(start).map(|start| Rm::At(index, start)).unwrap_or_else(|_| {
            self.asm.load(R11, RmImm::Bits(start as u64));
            Rm::indexed(R11, index, 0)
        })
    }

    fn global(&mut self, global: GlobalId) -> Rm {
        let slot = self.placement.global(global);
        if self.module.globals[global].import.is_some() {
            self.pointed_to(slot)
        } else {
            self.asm.at(slot)
        }
    }

    /// What a word of the instance's state points to, through `r11`.
    fn pointed_to(&mut self, pointer: usize) -> Rm {
        let pointer = self.asm.at(pointer);
        self.asm.load(R11, RmImm::In(pointer));
        Rm::At(R11, 0)
    }

    /// The address of the first entry, and the number of entries.
    fn table_bounds(&mut self, table: TableId) -> (RmImm, RmImm) {
        let address = self.placement.table(table);
        if let Some(len) = self.module.tables[table].fixed_size() {
            return (RmImm::Bits(address as u64), RmImm::Bits(len.into()));
        }
        self.pointed_to(address);
        let field = |offset: usize| RmImm::In(Rm::At(R11, offset as i32));
        (field(offset_of!(TableHeader, entries)), field(offset_of!(TableHeader, len)))
    }

    /// Reads a table into `r11`.
    pub(super) fn table_entry(&mut self, table: TableId, index: RmImm, out_of_bounds: TrapKind) {
        let (index, (entries, len)) = (self.asm.in_register(index, RCX), self.table_bounds(table));
        self.asm.alu(true, Alu::Compare, Rm::Reg(index), len);
        self.trap_unless(Test::BELOW, out_of_bounds);
        self.asm.load(R11, entries);
        self.asm.load(R11, RmImm::In(Rm::indexed(R11, index, 3)));
    }
}
