//! Inline bump allocation. Structs with no safepoint between them share one limit check (allocation
//! folding).

use super::objects::{KIND, aligned_for};
use super::{Lowering, POINTER, TRUSTED};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value};
use std::mem::offset_of;
use tare_ir::{ClassId, Node, Op, Storage, Type};
use tare_passes::CodegenOpt;
use tare_runtime::heap::{Bump, HEADER, Header};
use tare_runtime::instance::Service;

/// The most bytes of elements that compiled code clears by itself.
const MAX_INLINE_BYTES: u32 = 512;

/// Space that has been reserved for the following structs. Its address is in no stack map, so it
/// must be used up before the next safepoint.
pub(super) struct Room {
    first: Value,
    /// Where the next struct and the end of the room are, from the first struct.
    next: usize,
    end: usize,
}

impl Lowering<'_, '_> {
    pub(super) fn new_struct(&mut self, node: Node, class: ClassId) -> Value {
        let bytes = Header::struct_bytes(self.module, class);
        let Room { first, next, end } = self.room.take().unwrap_or_else(|| {
            let behind = if self.opts.has(CodegenOpt::FoldAllocs) && self.placement.prefix() == 0 {
                self.bytes_behind()
            } else {
                0
            };
            Room { first: self.take_room(class, bytes, behind), next: 0, end: bytes + behind }
        });
        self.room = (next + bytes < end).then_some(Room { first, next: next + bytes, end });

        let header = self.constant(Type::I64, self.placement.kind(class).into());
        self.builder.ins().store(TRUSTED, header, first, next as i32 + KIND);
        for (&field, input) in self.module.classes[class].fields.iter().zip(self.graph.inputs(node))
        {
            let (field, value) = (&self.module.fields[field], self.value(input));
            self.write(field.storage, TRUSTED, value, first, next as u32 + field.offset);
        }
        // Cranelift reloads a value in a stack map at each use. Only this copy is put in one.
        self.builder.ins().iadd_imm_u(first, next as i64)
    }

    /// The bytes of the structs that follow in this block before anything else may collect.
    fn bytes_behind(&self) -> usize {
        let mut behind = 0;
        for &node in self.rest_of_block.iter().filter(|&&node| self.graph.op(node).may_collect()) {
            let Op::New(class) = self.graph.op(node) else { break };
            let bytes = Header::struct_bytes(self.module, class);
            if behind + bytes > Bump::MAX_FOLDED_BYTES {
                break;
            }
            behind += bytes;
        }
        behind
    }

    fn take_room(&mut self, class: ClassId, bytes: usize, behind: usize) -> Value {
        let ask = |this: &mut Self| {
            this.service(Service::NewStruct, [class.as_u32(), behind as u32], &[], &[Type::Ref])[0]
        };
        if self.is_in_cold_block() {
            return ask(self);
        }
        let (slow, size) = (self.create_cold(), self.address(bytes + behind));
        let first = self.bump(size, slow);
        self.or_else(first, slow, ask)
    }

    pub(super) fn new_array(&mut self, node: Node, class: ClassId) -> Value {
        let storage = self.module.element(class).expect("the verifier checked that it is an array");
        let kind = self.placement.kind(class);
        let (most, known) =
            (MAX_INLINE_BYTES / storage.bytes(), self.graph.bits(self.graph.input(node, 0)));
        if known.is_some_and(|len| len > most.into()) || self.is_in_cold_block() {
            return self.serve(node).expect("it gives the array");
        }
        let (slow, short, len) = (self.create_cold(), self.create_sibling(), self.input(node, 0));
        let is_long =
            self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, len, i64::from(most));
        self.builder.ins().brif(is_long, slow, &[], short, &[]);
        self.builder.switch_to_block(short);
        let elements = self.builder.ins().imul_imm_u(len, i64::from(storage.bytes()));
        let unrounded = self
            .builder
            .ins()
            .iadd_imm_u(elements, (HEADER + usize::from(storage == Storage::U8) + 7) as i64);
        let size = self.builder.ins().band_imm_u(unrounded, 0xfff8);
        let array = self.bump(size, slow);
        self.clear_room(array, size, known.map(|len| Header::array_bytes(storage, len as usize)));
        let length = self.builder.ins().ishl_imm_u(len, 32);
        let header = self.builder.ins().bor_imm_u(length, i64::from(kind));
        self.builder.ins().store(TRUSTED, header, array, KIND);
        self.or_else(array, slow, |this| this.serve(node).expect("it gives the array"))
    }

    /// Zeroes a new object of `size` bytes, and perhaps a word of the free room behind it.
    fn clear_room(&mut self, object: Value, size: Value, known: Option<usize>) {
        let (zeros, flags) = (self.constant(Type::V128, 0), aligned_for(Storage::V128, TRUSTED));
        if let Some(bytes @ ..=128) = known {
            return (0..(bytes - HEADER) as i32)
                .step_by(16)
                .for_each(|offset| _ = self.builder.ins().store(flags, zeros, object, offset));
        }
        let (round, done, start) = (self.create_sibling(), self.create_sibling(), self.address(0));
        let cleared = self.builder.append_block_param(round, POINTER);
        self.builder.ins().jump(round, &[start.into()]);
        self.builder.switch_to_block(round);
        let address = self.builder.ins().iadd(object, cleared);
        self.builder.ins().store(flags, zeros, address, KIND);
        let next = self.builder.ins().iadd_imm_u(cleared, 16);
        let has_more = self.builder.ins().icmp(IntCC::UnsignedLessThan, next, size);
        self.builder.ins().brif(has_more, round, &[next.into()], done, &[]);
        self.builder.switch_to_block(done);
    }

    /// Moves the heap's top by `size` and gives the reference, or leaves for `slow` if there is no room.
    fn bump(&mut self, size: Value, slow: ir::Block) -> Value {
        let (fast, bump, prefix) =
            (self.create_sibling(), self.address(self.placement.bump()), self.placement.prefix());
        let top = self.load_field(bump, offset_of!(Bump, top));
        let size = self.builder.ins().iadd_imm_u(size, prefix as i64);
        let end = self.builder.ins().iadd(top, size);
        let limit = self.load_field(bump, offset_of!(Bump, limit));
        let is_full = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, end, limit);
        self.builder.ins().brif(is_full, slow, &[], fast, &[]);
        self.builder.switch_to_block(fast);
        self.builder.ins().store(TRUSTED, end, bump, offset_of!(Bump, top) as i32);
        self.builder.ins().iadd_imm_u(top, (prefix + HEADER) as i64)
    }

    /// Emits the slow path, in which `ask` has the runtime allocate, and merges its result with the
    /// fast path's `object`.
    fn or_else(
        &mut self,
        object: Value,
        slow: ir::Block,
        ask: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let done = self.create_sibling();
        let either = self.builder.append_block_param(done, POINTER);
        self.builder.ins().jump(done, &[object.into()]);
        self.builder.switch_to_block(slow);
        let allocated = ask(self);
        self.builder.ins().jump(done, &[allocated.into()]);
        self.builder.switch_to_block(done);
        either
    }
}
