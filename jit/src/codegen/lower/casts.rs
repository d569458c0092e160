//! Type tests and casts, in constant time, using supertype displays. A test whose result is used as
//! a value is branchless: if the reference has no header, as null has none, it is replaced by the
//! address of a word that yields the right answer.

use super::Lowering;
use super::objects::KIND;
use crate::codegen::low::{self, Memory, Value};
use std::mem::offset_of;
use tare_ir::{Cond, HeapType, IntOp, Node, RefType, TrapKind, Type};
use tare_runtime::instance::{Entry, KindTest};

impl Lowering<'_> {
    pub(super) fn cast_to(&mut self, node: Node, target: RefType) -> Value {
        let (input, reference) = (self.graph.input(node, 0), self.input(node, 0));
        let may_be_null = self.reads_kind(target) && !self.graph.op(input).is_never_null();
        let done = (may_be_null && target.is_nullable()).then(|| {
            let done = self.create_sibling(&[]);
            let if_null = self.low.edge(done, &[], 0.1);
            self.leave_if(reference, true, if_null);
            done
        });
        // Null faults, since nothing is mapped just below address 0.
        let header = Memory::trusted(KIND).with_trap(Some(TrapKind::CastFailure));
        let passes = match may_be_null {
            true => self.has_kind(reference, header, target),
            false => self.test(input, target),
        };
        self.low.pos = self.graph.pos(node);
        self.low.trap_unless(passes, TrapKind::CastFailure);
        if let Some(done) = done {
            self.low.jump(done, &[]);
            self.low.switch_to(done);
        }
        reference
    }

    /// Branches to `if_null` if the tested reference is null, and returns the result of the test
    /// for the non-null case.
    pub(super) fn test_past_null(
        &mut self,
        test: Node,
        target: RefType,
        if_null: low::Edge,
    ) -> Value {
        let reference = self.input(test, 0);
        self.leave_if(reference, true, if_null);
        self.has_kind(reference, Memory::trusted(KIND), target)
    }

    pub(super) fn test(&mut self, input: Node, target: RefType) -> Value {
        let (reference, heap) = (self.value(input), target.heap());
        let is_boxed = match heap {
            _ if heap.is_top() || heap.is_bottom() => {
                self.low.constant(Type::I32, heap.is_top().into())
            }
            HeapType::I31 | HeapType::Eq => {
                let (mask, cond, tag) =
                    if heap == HeapType::I31 { (1, Cond::Ne, 0) } else { (3, Cond::Ne, 2) };
                let tag_bits = self.low.int_by(IntOp::And, reference, mask);
                self.low.compare_with(cond, tag_bits, tag)
            }
            _ => return self.test_kind(input, reference, target),
        };
        let null_passes = self.low.constant(Type::I32, target.is_nullable().into());
        self.low.select(reference, is_boxed, null_passes)
    }

    /// Whether a test for `target` of a reference that is not null starts by reading through it.
    pub(super) fn reads_kind(&self, target: RefType) -> bool {
        matches!(target.heap(), HeapType::Class(_)) && !self.module.has_unboxed()
    }

    fn test_kind(&mut self, input: Node, mut reference: Value, target: RefType) -> Value {
        let offset =
            if target.ty() == Type::FuncRef { offset_of!(Entry, signature) as i32 } else { KIND };
        let [fails, passes] =
            [self.placement.zero(), self.placement.kind_test(self.module, target.heap()).witness]
                .map(|word| word.wrapping_add_signed(-offset as isize));
        let original = reference;
        if !self.graph.op(input).is_never_null() {
            let stand_in = self.low.word(if target.is_nullable() { passes } else { fails });
            reference = self.low.select(original, original, stand_in);
        }
        if target.ty() == Type::Ref && self.module.has_unboxed() {
            let (tag, stand_in) = (self.low.int_by(IntOp::And, original, 3), self.low.word(fails));
            reference = self.low.select(tag, stand_in, reference);
        }
        let header = self.checking(input, Memory::trusted(offset));
        self.has_kind(reference, header, target)
    }

    fn has_kind(&mut self, reference: Value, header: Memory, target: RefType) -> Value {
        let kind = self.low.load(Type::I32, reference, header);
        match target.heap() {
            HeapType::Class(class) if target.is_exact() => {
                self.low.compare_with(Cond::Eq, kind, self.placement.kind(class).into())
            }
            heap => self.kind_is_below(kind, heap),
        }
    }

    pub(super) fn kind_is_below(&mut self, mut kind: Value, target: HeapType) -> Value {
        let KindTest { kind: wanted, display, .. } = self.placement.kind_test(self.module, target);
        if let Some(display) = display {
            let (first, index) = (self.low.word(display), self.low.widen(kind));
            let word = self.element_address(first, index, 4);
            kind = self.low.load(Type::I32, word, Memory::trusted(0));
        }
        self.low.compare_with(Cond::Eq, kind, wanted.into())
    }
}
