//! Collected objects. An address inside one is formed at each access and never kept, since a
//! collection may move the object at any call.

use super::{Lowering, TRUSTED, machine_type, trap_code};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use std::mem::offset_of;
use tare_ir::{Node, Op, Storage, TrapKind, Type};
use tare_runtime::heap::{Bump, HEADER, Header};

pub(super) const KIND: i32 = -(HEADER as i32);
const LENGTH: i32 = KIND + 4;

impl Lowering<'_, '_> {
    pub(super) fn object(&mut self, node: Node) -> Option<Value> {
        let first = match self.graph.op(node) {
            Op::New(class) => return Some(self.new_struct(node, class)),
            Op::Text(text) => return Some(self.address(self.placement.text(text))),
            _ => self.input(node, 0),
        };
        match self.graph.op(node) {
            Op::Narrow => Some(first),
            Op::Unwrap => {
                self.builder.ins().trapz(first, trap_code(TrapKind::UnwrapNone));
                Some(first)
            }
            Op::IsClass(class) => {
                let kind = self.builder.ins().load(types::I32, TRUSTED, first, KIND);
                Some(self.builder.ins().icmp_imm_u(
                    IntCC::Equal,
                    kind,
                    Header::of_class(class).0 as i64,
                ))
            }
            Op::ArrayLen => Some(self.builder.ins().uload32(TRUSTED, first, LENGTH)),
            Op::BoundsCheck => {
                let len = self.input(node, 1);
                let is_beyond =
                    self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, first, len);
                self.builder.ins().trapnz(is_beyond, trap_code(TrapKind::IndexOutOfBounds));
                None
            }
            Op::GetField(field) => Some(self.read(
                self.module.fields[field].storage,
                first,
                self.module.fields[field].offset,
            )),
            Op::SetField(field) => {
                self.note_write(first, self.graph.input(node, 1));
                let value = self.input(node, 1);
                self.write(
                    self.module.fields[field].storage,
                    value,
                    first,
                    self.module.fields[field].offset,
                );
                None
            }
            Op::GetElement(storage) => {
                let index = self.input(node, 1);
                let address = self.element_address(first, index, storage.bytes());
                Some(self.read(storage, address, 0))
            }
            Op::SetElement(storage) | Op::InitElement(storage) => {
                self.note_write(first, self.graph.input(node, 2));
                let (index, value) = (self.input(node, 1), self.input(node, 2));
                let address = self.element_address(first, index, storage.bytes());
                self.write(storage, value, address, 0);
                None
            }
            other => unreachable!("{other:?} has no lowering"),
        }
    }

    /// The kind in the object's header, as an index.
    pub(super) fn kind_of(&mut self, object: Value) -> Value {
        self.builder.ins().uload32(TRUSTED, object, KIND)
    }

    /// The write barrier, [`Bump::note_write`], if `stored` may be a young object.
    fn note_write(&mut self, object: Value, stored: Node) {
        if self.graph.ty(stored) != Type::Ref
            || matches!(self.graph.op(stored), Op::Const | Op::Text(_))
        {
            return;
        }
        let (lower, done) = (self.builder.create_block(), self.builder.create_block());
        let address = self.placement.bump() + offset_of!(Bump, lowest_written);
        let lowest = self.load_word(address);
        let is_lower = self.builder.ins().icmp(IntCC::UnsignedLessThan, object, lowest);
        self.builder.ins().brif(is_lower, lower, &[], done, &[]);

        if self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block))
        {
            self.builder.set_cold_block(done);
        }
        self.builder.set_cold_block(lower);
        self.builder.switch_to_block(lower);
        let address = self.address(address);
        self.builder.ins().store(TRUSTED, object, address, 0);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }

    fn read(&mut self, storage: Storage, base: Value, offset: u32) -> Value {
        match storage {
            Storage::U8 => self.builder.ins().uload8(types::I32, TRUSTED, base, offset as i32),
            _ => self.builder.ins().load(machine_type(storage.ty()), TRUSTED, base, offset as i32),
        }
    }

    pub(super) fn write(&mut self, storage: Storage, value: Value, base: Value, offset: u32) {
        match storage {
            Storage::U8 => self.builder.ins().istore8(TRUSTED, value, base, offset as i32),
            _ => self.builder.ins().store(TRUSTED, value, base, offset as i32),
        };
    }
}
