//! Operations on garbage-collected objects. No reference stays in a register across a call, because
//! the collector would not find it there.

use super::Baseline;
use super::operands::Place;
use crate::codegen::x86::{
    Alu, Label, R11, RAX, RBP, RCX, RDX, Reg, Rm, RmImm, SAR, SHL, SHR, Test,
};
use std::mem::offset_of;
use tare_ir::{ClassId, HeapType, Op, RefType, Storage, TrapKind, Type};
use tare_runtime::heap::{Bump, HEADER, Header};
use tare_runtime::instance::{Entry, KindTest, Service};

pub(super) const KIND: i32 = -(HEADER as i32);

impl Baseline<'_> {
    pub(super) fn object(&mut self, op: Op, ty: Type) {
        let fields = &self.module.fields;
        match op {
            Op::New(class) => self.new_struct(class),
            Op::Static(object) => {
                self.push(ty, Place::Const(self.placement.static_object(object) as u64))
            }
            Op::GetField(field) => {
                let object = self.pop_into(RAX);
                self.read(fields[field].storage, Rm::At(object, fields[field].offset as i32));
            }
            Op::SetField(field) => {
                let (value, object) = (self.pop_to_write(), self.pop_into(RAX));
                self.write_to_old(
                    fields[field].storage,
                    Rm::At(object, fields[field].offset as i32),
                    value,
                );
            }
            Op::GetElement(storage) => {
                let element = self.pop_element(storage);
                self.read(storage, element);
            }
            Op::SetElement(storage) | Op::InitElement(storage) => {
                let (value, element) = (self.pop_to_write(), self.pop_element(storage));
                self.write_to_old(storage, element, value);
            }
            Op::ArrayLen => {
                let (array, len) = (self.pop_into(RAX), self.push_register(ty));
                self.asm.op(false, &[0x8b], len.0, Rm::At(array, KIND + 4));
            }
            Op::BoundsCheck => {
                let (len, index) = (self.pop(), self.pop_into(RCX));
                self.asm.alu(true, Alu::Compare, Rm::Reg(index), len);
                self.trap_unless(Test::BELOW, TrapKind::IndexOutOfBounds);
            }
            Op::Guard(kind) => {
                let holds = self.pop_condition();
                self.trap_unless(holds, kind);
            }
            Op::I31 | Op::I31Value => {
                let value = self.change_top(ty);
                self.asm.shift(false, if op == Op::I31 { SHL } else { SAR }, value, 1);
                self.asm.alu(false, Alu::Or, Rm::Reg(value), RmImm::Bits((op == Op::I31).into()));
            }
            Op::Test(target) => {
                self.test(target);
                self.stack.pop();
                self.push_outcome(Test::EQUAL);
            }
            Op::Cast(target) => {
                self.test(target);
                self.trap_unless(Test::EQUAL, TrapKind::CastFailure);
            }
            other => unreachable!("bytecode has no {other:?}"),
        }
    }

    pub(super) fn unwrap(&mut self) {
        let reference = self.top();
        let reference = self.asm.in_place(reference, RAX);
        self.asm.alu(true, Alu::Compare, reference, RmImm::Bits(0));
        self.trap_unless(Test::NOT_EQUAL, self.module.null_trap());
    }

    /// Pops into whatever register holds the top, or else into `scratch`.
    fn pop_into(&mut self, scratch: Reg) -> Reg {
        let value = self.pop();
        self.asm.in_register(value, scratch)
    }

    /// Pops an index and an array.
    fn pop_element(&mut self, storage: Storage) -> Rm {
        let (index, array) = (self.pop_into(RCX), self.pop_into(RAX));
        if storage == Storage::V128 {
            // An address scales its index by eight at most.
            self.asm.load_address(RCX, Rm::indexed(index, index, 0));
            return Rm::indexed(array, RCX, 3);
        }
        Rm::indexed(array, index, storage.bytes().ilog2() as u8)
    }

    fn read(&mut self, storage: Storage, from: Rm) {
        if storage == Storage::V128 {
            return self.push_copy(Type::V128, RmImm::In(from));
        }
        let result = self.push_register(storage.ty());
        let opcode: &[u8] = match storage {
            Storage::U8 => &[0x0f, 0xb6],
            Storage::U16 => &[0x0f, 0xb7],
            _ => &[0x8b],
        };
        self.asm.op(storage.bytes() == 8, opcode, result.0, from);
    }

    fn pop_to_write(&mut self) -> RmImm {
        if self.top_type() == Type::V128 { self.pop() } else { self.pop_into(RDX).into() }
    }

    fn write(&mut self, storage: Storage, to: Rm, value: RmImm) {
        match value {
            RmImm::In(Rm::Reg(value)) => self.asm.store(storage.bytes(), to, value),
            _ => self.asm.copy_as(Type::V128, to, value),
        }
    }

    /// Writes to an object that may be in the old space, with the write barrier of
    /// [`Bump::note_write`].
    fn write_to_old(&mut self, storage: Storage, to: Rm, value: RmImm) {
        self.write(storage, to, value);
        if !storage.ty().is_traced() {
            return;
        }
        let (listed, done, field) =
            (self.asm.label(), self.asm.label(), |offset: usize| Rm::At(R11, offset as i32));
        let asm = &mut self.asm;
        asm.load_address(RAX, to);
        asm.load(R11, RmImm::Bits(self.placement.bump() as u64));
        asm.alu(true, Alu::Compare, Rm::Reg(RAX), RmImm::In(field(offset_of!(Bump, nursery))));
        asm.jump_if(Test::NOT_BELOW, done);
        asm.load(RCX, RAX.into());
        asm.shift(true, SHR, RCX, Bump::CARD.ilog2());
        asm.load(RDX, RmImm::In(field(offset_of!(Bump, written))));
        asm.copy(Rm::At(RDX, 0), RCX.into());
        asm.shift(true, SHL, RCX, 3);
        asm.alu(true, Alu::Add, Rm::Reg(RCX), RmImm::In(field(offset_of!(Bump, cards))));
        asm.load(RDX, RmImm::In(Rm::At(RCX, 0)));
        asm.alu(true, Alu::Compare, Rm::Reg(RDX), RmImm::Bits(0));
        asm.jump_if(Test::NOT_EQUAL, listed);
        asm.alu(true, Alu::Add, field(offset_of!(Bump, written)), RmImm::Bits(8));
        asm.bind(listed);
        asm.shift(true, SHR, RAX, 3);
        // bts
        asm.op(true, &[0x0f, 0xab], RAX.0, Rm::Reg(RDX));
        asm.copy(Rm::At(RCX, 0), RDX.into());
        asm.bind(done);
    }

    fn new_struct(&mut self, class: ClassId) {
        self.spill_where(|place| place == Place::Register);
        let (prefix, fast, made) = (self.placement.prefix(), self.asm.label(), self.asm.label());
        let [top, limit] = [offset_of!(Bump, top), offset_of!(Bump, limit)]
            .map(|offset| Rm::At(R11, offset as i32));
        self.asm.load(R11, RmImm::Bits(self.placement.bump() as u64));
        self.asm.load(RAX, RmImm::In(top));
        self.asm.load_address(
            RCX,
            Rm::At(RAX, (prefix + Header::struct_bytes(self.module, class)) as i32),
        );
        self.asm.alu(true, Alu::Compare, limit, RCX.into());
        self.asm.jump_if(Test::NOT_BELOW, fast);
        self.ask(Service::NewStruct, [class.as_u32(), 0], &[]);
        self.asm.jump(made);
        self.asm.bind(fast);
        self.asm.copy(top, RCX.into());
        self.asm.alu(true, Alu::Add, Rm::Reg(RAX), RmImm::Bits((prefix + HEADER) as u64));
        self.asm.copy(Rm::At(RAX, KIND), RmImm::Bits(self.placement.kind(class).into()));
        self.asm.bind(made);
        for &field in self.module.classes[class].fields.iter().rev() {
            let (field, value) = (&self.module.fields[field], self.pop_to_write());
            self.write(field.storage, Rm::At(RAX, field.offset as i32), value);
        }
        self.push_rax(Type::Ref);
    }

    /// Sets the flags to equal if the top, which stays, is of the type.
    fn test(&mut self, target: RefType) {
        let (reference, heap, done) = (self.top(), target.heap(), self.asm.label());
        self.asm.load(RCX, reference);
        let decide = |this: &mut Self, test: Test, passes: bool, done: Label| {
            let undecided = this.asm.label();
            this.asm.jump_if(test.negated(), undecided);
            // A word is equal to itself, and the frame pointer is not 0.
            let other = if passes { RBP.into() } else { RmImm::Bits(0) };
            this.asm.alu(true, Alu::Compare, Rm::Reg(RBP), other);
            this.asm.jump(done);
            this.asm.bind(undecided);
        };
        self.asm.alu(true, Alu::Compare, Rm::Reg(RCX), RmImm::Bits(0));
        decide(self, Test::EQUAL, target.is_nullable(), done);
        if target.ty() == Type::Ref && !heap.is_top() && self.module.has_unboxed() {
            for (bit, passes) in [(1, matches!(heap, HeapType::I31 | HeapType::Eq)), (2, false)] {
                // test cl
                self.asm.raw(&[0xf6, 0xc1, bit]);
                decide(self, Test::NOT_EQUAL, passes, done);
            }
        }
        match heap {
            HeapType::Class(_) | HeapType::Struct | HeapType::Array => {
                self.compare_kind(Rm::At(RCX, KIND), heap)
            }
            HeapType::Signature(_) => {
                self.compare_kind(Rm::At(RCX, offset_of!(Entry, signature) as i32), heap)
            }
            _ if heap.is_top() || heap == HeapType::Eq => {
                self.asm.alu(true, Alu::Compare, Rm::Reg(RCX), RCX.into())
            }
            _ => self.asm.alu(true, Alu::Compare, Rm::Reg(RCX), RmImm::Bits(0)),
        }
        self.asm.bind(done);
    }

    /// Sets the flags to equal if the kind is below `target`. Its first instruction reads the kind.
    pub(super) fn compare_kind(&mut self, mut kind: Rm, target: HeapType) {
        let KindTest { kind: wanted, display, .. } = self.placement.kind_test(self.module, target);
        if let Some(display) = display {
            self.asm.op(false, &[0x8b], RCX.0, kind);
            self.asm.load(RDX, RmImm::Bits(display as u64));
            kind = Rm::indexed(RDX, RCX, 2);
        }
        self.asm.alu(false, Alu::Compare, kind, RmImm::Bits(wanted.into()));
    }
}
