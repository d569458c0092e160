//! Accesses to garbage-collected objects. An interior pointer is computed at each access and never
//! kept, because a collection may move the object at any call.

use super::{Lowering, TRUSTED, machine_type, trap_code};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, SourceLoc, Value, types};
use tare_ir::{Node, Op, Storage, TrapKind, Type};
use tare_passes::CodegenOpt;
use tare_runtime::heap::HEADER;
use tare_runtime::instance::Routine;

pub(super) const KIND: i32 = -(HEADER as i32);
const LENGTH: i32 = KIND + 4;
/// Nothing is mapped this near to address 0.
const NULL_PAGE: u32 = 4096 - 16;

impl Lowering<'_, '_> {
    pub(super) fn object(&mut self, node: Node) -> Option<Value> {
        let object = self.graph.input(node, 0);
        let (first, fields) = (self.value(object), &self.module.fields);
        match self.graph.op(node) {
            Op::Refine(_) => Some(first),
            Op::Unwrap if self.is_checked_by_access(node) => {
                self.unchecked = Some(node);
                Some(first)
            }
            Op::Unwrap => {
                self.builder.ins().trapz(first, trap_code(self.module.null_trap()));
                Some(first)
            }
            Op::Guard(kind) => {
                let condition = self.condition(object);
                self.builder.ins().trapz(condition, trap_code(kind));
                None
            }
            Op::I31 => {
                let doubled = self.builder.ins().iadd(first, first);
                let odd = self.builder.ins().iadd_imm_u(doubled, 1);
                Some(self.builder.ins().uextend(types::I64, odd))
            }
            Op::I31Value => {
                let odd = self.builder.ins().ireduce(types::I32, first);
                Some(self.builder.ins().sshr_imm_u(odd, 1))
            }
            Op::ArrayLen => {
                let flags = self.access_flags(object);
                Some(self.builder.ins().uload32(flags, first, LENGTH))
            }
            Op::BoundsCheck => {
                let len = self.input(node, 1);
                let is_beyond =
                    self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, first, len);
                self.builder.ins().trapnz(is_beyond, trap_code(TrapKind::IndexOutOfBounds));
                None
            }
            Op::GetField(field) => {
                let flags = self.access_flags(object);
                Some(self.read(fields[field].storage, flags, first, fields[field].offset))
            }
            Op::SetField(field) => {
                let (value, flags) = (self.input(node, 1), self.access_flags(object));
                self.write(fields[field].storage, flags, value, first, fields[field].offset);
                self.note_write(first, fields[field].offset, node);
                None
            }
            Op::GetElement(storage) => {
                let address = self.element(node, 0, storage);
                Some(self.read(storage, TRUSTED, address, 0))
            }
            Op::SetElement(storage) | Op::InitElement(storage) => {
                let (address, value) = (self.element(node, 0, storage), self.input(node, 2));
                self.write(storage, TRUSTED, value, address, 0);
                self.note_write(address, 0, node);
                None
            }
            other => unreachable!("{other:?} is not an access to an object"),
        }
    }

    /// The address of the element that two inputs name, from the one with this index on.
    fn element(&mut self, node: Node, input: usize, storage: Storage) -> Value {
        let (array, index) = (self.input(node, input), self.input(node, input + 1));
        self.element_address(array, index, storage.bytes())
    }

    pub(super) fn copy_array(&mut self, node: Node, storage: Storage) -> Option<Value> {
        let (to, from, count) =
            (self.element(node, 0, storage), self.element(node, 2, storage), self.input(node, 4));
        let bytes = self.builder.ins().imul_imm_u(count, i64::from(storage.bytes()));
        if storage.ty().is_traced() {
            let bump = self.address(self.placement.bump());
            self.call_c(Routine::MoveReferences, &[to, from, bytes, bump]);
        } else {
            self.call_c(Routine::Move, &[to, from, bytes]);
        }
        None
    }

    /// Whether a null check can be implicit: the next observable operation accesses the object at a
    /// small offset, and so faults on null.
    fn is_checked_by_access(&self, check: Node) -> bool {
        let graph = self.graph;
        let is_next = |&&node: &&Node| {
            !graph.op(node).is_pure() || graph.inputs(node).any(|input| input == check)
        };
        let Some(&next) = self.rest_of_block.iter().take(8).find(is_next) else { return false };
        let faults = match graph.op(next) {
            Op::GetField(field) | Op::SetField(field) => {
                self.module.fields[field].offset < NULL_PAGE
            }
            Op::Test(target) | Op::Cast(target) => self.reads_kind(target),
            op => op == Op::ArrayLen,
        };
        self.opts.has(CodegenOpt::ImplicitNulls) && faults && graph.input(next, 0) == check
    }

    /// The flags for an access to `object`. If the access performs a pending implicit null check,
    /// it gets that check's trap code and position.
    pub(super) fn access_flags(&mut self, object: Node) -> MemFlagsData {
        let Some(check) = self.unchecked.take_if(|check| *check == object) else { return TRUSTED };
        let pos = self.graph.pos(check);
        self.builder.set_srcloc(SourceLoc::new(pos.as_u32()));
        self.foldable_load = Some(self.graph.positions()[pos.as_u32() as usize].inlined_at());
        TRUSTED.with_trap_code(Some(trap_code(self.module.null_trap())))
    }

    /// The kind in the object's header, as an index.
    pub(super) fn kind_of(&mut self, object: Value) -> Value {
        self.builder.ins().uload32(TRUSTED, object, KIND)
    }

    fn read(&mut self, storage: Storage, flags: MemFlagsData, base: Value, offset: u32) -> Value {
        let (ins, offset) = (self.builder.ins(), offset as i32);
        match storage {
            Storage::U8 => ins.uload8(types::I32, flags, base, offset),
            Storage::U16 => ins.uload16(types::I32, flags, base, offset),
            _ => ins.load(machine_type(storage.ty()), aligned_for(storage, flags), base, offset),
        }
    }

    pub(super) fn write(
        &mut self,
        storage: Storage,
        flags: MemFlagsData,
        value: Value,
        base: Value,
        offset: u32,
    ) {
        let (ins, offset) = (self.builder.ins(), offset as i32);
        match storage {
            Storage::U8 => ins.istore8(flags, value, base, offset),
            Storage::U16 => ins.istore16(flags, value, base, offset),
            _ => ins.store(aligned_for(storage, flags), value, base, offset),
        };
    }
}

/// A vector in an object is aligned to eight bytes only.
pub(super) fn aligned_for(storage: Storage, flags: MemFlagsData) -> MemFlagsData {
    if storage.ty() == Type::V128 {
        MemFlagsData::new().with_trap_code(flags.trap_code())
    } else {
        flags
    }
}
