//! Linear memory, globals and tables.

use super::Baseline;
use super::assembler::{Alu, R11, RAX, RCX, RDX, Rm, RmImm, SHR, Test};
use super::operands::{Place, is_wide};
use std::mem::offset_of;
use tare_ir::module::Memory;
use tare_ir::{Access, GlobalId, Op, TableId, TrapKind, Type};
use tare_runtime::instance::{Service, TableHeader};

impl Baseline<'_> {
    #[inline]
    pub(super) fn state(&mut self, op: Op, ty: Type, arity: usize) {
        match op {
            Op::Load(access, offset) => self.load(access, ty, offset),
            Op::Store(access, offset) => self.store(access, offset),
            Op::GlobalGet(global) => {
                let (result, global) = (self.push_register(ty), self.global(global));
                self.asm.op(is_wide(ty), &[0x8b], result.0, global);
            }
            Op::GlobalSet(global) => {
                let (value, global) = (self.pop(), self.global(global));
                self.asm.copy(global, value);
            }
            Op::MemorySize => {
                let result = self.push_register(ty);
                let len = self.pointed_to(self.placement.memory_len());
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
            _ => match Service::of(op) {
                Some(service) => self.serve(service, ty, arity),
                None => self.object(op, ty),
            },
        }
    }

    #[inline]
    fn load(&mut self, access: Access, ty: Type, offset: u32) {
        let (index, result) = (self.pop(), self.push_register(ty));
        let address = self.linear_address(index, offset);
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
    fn store(&mut self, access: Access, offset: u32) {
        let (bytes, value, index) = (access.bytes(self.top_type()), self.pop(), self.pop());
        let (value, address) =
            (self.asm.in_register(value, RDX), self.linear_address(index, offset));

        self.may_fault(TrapKind::MemoryOutOfBounds);
        self.asm.store(bytes, address, value);
    }

    #[inline]
    fn linear_address(&mut self, index: RmImm, offset: u32) -> Rm {
        let start = self.placement.memory(tare_ir::MemoryId::FIRST).start + offset as usize;
        if let RmImm::Bits(index) = index {
            return self.asm.at(start + index as usize);
        }
        let index = self.asm.in_register(index, RAX);
        i32::try_from(start).map(|start| Rm::At(index, start)).unwrap_or_else(|_| {
            self.asm.load(R11, RmImm::Bits(start as u64));
            Rm::Indexed(R11, index, 0)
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
        self.asm.load(R11, RmImm::In(Rm::Indexed(R11, index, 3)));
    }
}
