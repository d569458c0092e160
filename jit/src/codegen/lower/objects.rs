//! Accesses to garbage-collected objects. An interior pointer is computed at each access and never
//! kept, because a collection may move the object at any call.

use super::Lowering;
use crate::codegen::low::{Memory, Value};
use tare_ir::{Access, Cond, Conversion, IntOp, Node, Op, Storage, TrapKind, Type};
use tare_passes::CodegenOpt;
use tare_runtime::heap::HEADER;
use tare_runtime::instance::Routine;

pub(super) const KIND: i32 = -(HEADER as i32);
const LENGTH: i32 = KIND + 4;
/// Nothing is mapped this near to address 0.
const NULL_PAGE: u32 = 4096 - 16;

impl Lowering<'_> {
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
                self.low.trap_unless(first, self.module.null_trap());
                Some(first)
            }
            Op::Guard(kind) => {
                self.low.trap_unless(first, kind);
                None
            }
            Op::I31 => {
                let doubled = self.low.add(first, first);
                let odd = self.low.add_constant(doubled, 1);
                Some(self.low.widen(odd))
            }
            Op::I31Value => {
                let odd = self.low.convert(Conversion::Wrap, Type::I32, first);
                Some(self.low.int_by(IntOp::ShrS, odd, 1))
            }
            Op::ArrayLen => {
                let length = self.checking(object, Memory::trusted(LENGTH));
                Some(self.low.load(self.graph.ty(node), first, length.with_access(Access::U32)))
            }
            Op::BoundsCheck => {
                let len = self.input(node, 1);
                let is_beyond = self.low.compare(Cond::GeU, first, len);
                self.low.trap_if(is_beyond, TrapKind::IndexOutOfBounds);
                None
            }
            Op::GetField(field) => {
                let (storage, offset) = (fields[field].storage, fields[field].offset);
                let place = self.checking(object, stored(storage, offset));
                Some(self.low.load(storage.ty(), first, place))
            }
            Op::SetField(field) => {
                let (value, offset) = (self.input(node, 1), fields[field].offset);
                let place = self.checking(object, stored(fields[field].storage, offset));
                self.low.store(first, place, value);
                self.note_write(first, offset, node);
                None
            }
            Op::GetElement(storage) => {
                let address = self.element(node, 0, storage);
                Some(self.low.load(storage.ty(), address, stored(storage, 0)))
            }
            Op::SetElement(storage) | Op::InitElement(storage) => {
                let (address, value) = (self.element(node, 0, storage), self.input(node, 2));
                self.low.store(address, stored(storage, 0), value);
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
        let bytes = self.low.int_by(IntOp::Mul, count, storage.bytes().into());
        if storage.ty().is_traced() {
            let bump = self.low.word(self.placement.bump());
            self.call_routine(Routine::MoveReferences, &[to, from, bytes, bump]);
        } else {
            self.call_routine(Routine::Move, &[to, from, bytes]);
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

    /// An access to `object`. If it performs a pending implicit null check, it gets that check's
    /// trap and position.
    pub(super) fn checking(&mut self, object: Node, access: Memory) -> Memory {
        let Some(check) = self.unchecked.take_if(|check| *check == object) else { return access };
        self.low.pos = self.graph.pos(check);
        access.with_trap(Some(self.module.null_trap()))
    }

    /// The kind in the object's header, as an index.
    pub(super) fn kind_of(&mut self, object: Value) -> Value {
        self.low.load(Type::I64, object, Memory::trusted(KIND).with_access(Access::U32))
    }
}

/// The access to a field or an element.
pub(super) fn stored(storage: Storage, offset: u32) -> Memory {
    Memory::trusted(offset as i32).with_access(match storage {
        Storage::U8 => Access::U8,
        Storage::U16 => Access::U16,
        _ => Access::Whole,
    })
}
