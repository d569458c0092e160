//! Inline bump allocation. Structs with no safepoint between them share one limit check (allocation
//! folding).

use super::Lowering;
use super::objects::{KIND, stored};
use crate::codegen::low::{self, Exit, Memory, Value};
use std::mem::offset_of;
use tare_ir::{ClassId, Cond, IntOp, Node, Op, Storage, Type};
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

impl Lowering<'_> {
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

        let header = self.low.constant(Type::I64, self.placement.kind(class).into());
        self.low.store(first, Memory::trusted(next as i32 + KIND), header);
        for (&field, input) in self.module.classes[class].fields.iter().zip(self.graph.inputs(node))
        {
            let (field, value) = (&self.module.fields[field], self.value(input));
            self.low.store(first, stored(field.storage, next as u32 + field.offset), value);
        }
        self.low.add_constant(first, next as i64)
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
        if self.low.current().is_cold {
            return ask(self);
        }
        let (slow, size) = (self.create_cold(), self.low.word(bytes + behind));
        let first = self.bump(size, slow);
        self.or_else(first, slow, ask)
    }

    pub(super) fn new_array(&mut self, node: Node, class: ClassId) -> Value {
        let storage = self.module.element(class).expect("the verifier checked that it is an array");
        let kind = self.placement.kind(class);
        let (most, known) =
            (MAX_INLINE_BYTES / storage.bytes(), self.graph.bits(self.graph.input(node, 0)));
        if known.is_some_and(|len| len > most.into()) || self.low.current().is_cold {
            return self.serve(node).expect("it gives the array");
        }
        let (slow, len) = (self.create_cold(), self.input(node, 0));
        if known.is_none() {
            let short = self.create_sibling(&[]);
            let is_long = self.low.compare_with(Cond::GtU, len, most.into());
            self.low.branch(is_long, slow, short);
            self.low.switch_to(short);
        }
        let elements = self.low.int_by(IntOp::Mul, len, storage.bytes().into());
        let extra = HEADER + usize::from(storage == Storage::U8) + 7;
        let unrounded = self.low.add_constant(elements, extra as i64);
        let size = self.low.int_by(IntOp::And, unrounded, 0xfff8);
        let array = self.bump(size, slow);
        self.clear_room(array, size, known.map(|len| Header::array_bytes(storage, len as usize)));
        let length = self.low.int_by(IntOp::Shl, len, 32);
        let header = self.low.int_by(IntOp::Or, length, kind.into());
        self.low.store(array, Memory::trusted(KIND), header);
        self.or_else(array, slow, |this| this.serve(node).expect("it gives the array"))
    }

    /// Zeroes a new object of `size` bytes, and perhaps a word of the free room behind it.
    fn clear_room(&mut self, object: Value, size: Value, known: Option<usize>) {
        /// The chance that the loop goes round again.
        const AGAIN: f32 = 0.75;
        let zeros = self.low.constant(Type::V128, 0);
        if let Some(bytes @ ..=128) = known {
            let offsets = (0..bytes - HEADER).step_by(16);
            return offsets.for_each(|offset| self.store_field(object, offset, zeros));
        }
        let (round, done) = (self.create_sibling(&[Type::I64]), self.create_sibling(&[]));
        self.low.function.blocks[round].frequency /= 1.0 - AGAIN;
        let (start, cleared) = (self.low.word(0), self.low.params(round)[0]);
        self.low.jump(round, &[start]);
        self.low.switch_to(round);
        let address = self.low.add(object, cleared);
        self.low.store(address, Memory::trusted(KIND), zeros);
        let next = self.low.add_constant(cleared, 16);
        let has_more = self.low.compare(Cond::LtU, next, size);
        let edges = [self.low.edge(round, &[next], AGAIN), self.low.edge(done, &[], 1.0 - AGAIN)];
        self.low.exit(Exit::Branch(has_more), edges);
        self.low.switch_to(done);
    }

    /// Moves the heap's top by `size` and gives the reference, or leaves for `slow` if there is no room.
    fn bump(&mut self, size: Value, slow: low::Block) -> Value {
        let (fast, prefix) = (self.create_sibling(&[]), self.placement.prefix());
        let bump = self.low.word(self.placement.bump());
        let top = self.load_field(bump, offset_of!(Bump, top));
        let size = self.low.add_constant(size, prefix as i64);
        let end = self.low.add(top, size);
        let limit = self.load_field(bump, offset_of!(Bump, limit));
        let is_full = self.low.compare(Cond::GtU, end, limit);
        self.low.branch(is_full, slow, fast);
        self.low.switch_to(fast);
        self.store_field(bump, offset_of!(Bump, top), end);
        self.low.add_constant(top, (prefix + HEADER) as i64)
    }

    /// Emits the slow path, in which `ask` has the runtime allocate, and merges its result with the
    /// fast path's `object`.
    fn or_else(
        &mut self,
        object: Value,
        slow: low::Block,
        ask: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let done = self.create_sibling(&[Type::I64]);
        self.low.jump(done, &[object]);
        self.low.switch_to(slow);
        let allocated = ask(self);
        self.low.jump(done, &[allocated]);
        self.low.switch_to(done);
        self.low.params(done)[0]
    }
}
