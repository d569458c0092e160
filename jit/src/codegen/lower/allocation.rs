//! New structs. Those with no collection between them take their room together.

use super::objects::KIND;
use super::{Lowering, POINTER, TRUSTED};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use std::mem::offset_of;
use tare_ir::{ClassId, Node, Op, Type};
use tare_passes::Switch;
use tare_runtime::heap::{Bump, HEADER, Header};
use tare_runtime::instance::Service;

/// Room that was taken for the next structs. It is in no stack map, so it must be used up before
/// anything that may collect.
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
            let behind =
                if self.switches.has(Switch::FoldAllocs) { self.bytes_behind() } else { 0 };
            Room { first: self.take_room(class, bytes, behind), next: 0, end: bytes + behind }
        });
        self.room = (next + bytes < end).then_some(Room { first, next: next + bytes, end });

        let header = self.constant(Type::I64, Header::of_class(class).0.into());
        self.builder.ins().store(TRUSTED, header, first, next as i32 + KIND);
        for (&field, input) in self.module.classes[class].fields.iter().zip(self.graph.inputs(node))
        {
            let (field, value) = (&self.module.fields[field], self.value(input));
            self.write(field.storage, value, first, next as u32 + field.offset);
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

    /// Bumps the heap's top, or on a cold path lets the runtime collect and allocate.
    fn take_room(&mut self, class: ClassId, bytes: usize, behind: usize) -> Value {
        let [fast, slow, done] = [(); 3].map(|()| self.builder.create_block());
        let first = self.builder.append_block_param(done, POINTER);
        let bump = self.address(self.placement.bump());
        let top = self.builder.ins().load(POINTER, TRUSTED, bump, offset_of!(Bump, top) as i32);
        let end = self.builder.ins().iadd_imm_u(top, (bytes + behind) as i64);
        let limit = self.builder.ins().load(POINTER, TRUSTED, bump, offset_of!(Bump, limit) as i32);
        let is_full = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, end, limit);
        self.builder.ins().brif(is_full, slow, &[], fast, &[]);

        self.builder.switch_to_block(fast);
        self.builder.ins().store(TRUSTED, end, bump, offset_of!(Bump, top) as i32);
        let bumped = self.builder.ins().iadd_imm_u(top, HEADER as i64);
        self.builder.ins().jump(done, &[bumped.into()]);

        self.builder.set_cold_block(slow);
        self.builder.switch_to_block(slow);
        let immediates = [class.as_u32(), behind as u32];
        let allocated = self.service(Service::NewStruct, immediates, &[], &[Type::Ref])[0];
        self.builder.ins().jump(done, &[allocated.into()]);

        self.builder.switch_to_block(done);
        first
    }
}
