//! Type tests and casts, in constant time, using supertype displays. A test whose result is used as
//! a value is branchless: if the reference has no header, as null has none, it is replaced by the
//! address of a word that yields the right answer.

use super::objects::KIND;
use super::{Lowering, POINTER, TRUSTED, trap_code};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, SourceLoc, Value, types};
use std::mem::offset_of;
use tare_ir::{Edge, HeapType, Node, RefType, TrapKind, Type};
use tare_runtime::instance::{Entry, KindTest};

impl Lowering<'_, '_> {
    pub(super) fn cast_to(&mut self, node: Node, target: RefType) -> Value {
        let (input, reference) = (self.graph.input(node, 0), self.input(node, 0));
        let may_be_null = self.reads_kind(target) && !self.graph.op(input).is_never_null();
        let done = (may_be_null && target.is_nullable()).then(|| {
            let (check, done) = (self.create_sibling(), self.create_sibling());
            self.builder.ins().brif(reference, check, &[], done, &[]);
            self.builder.switch_to_block(check);
            done
        });
        let passes = match may_be_null {
            // Null faults here, since nothing is mapped just below address 0.
            true => self.has_kind(
                TRUSTED.with_trap_code(Some(trap_code(TrapKind::CastFailure))),
                reference,
                KIND,
                target,
            ),
            false => self.test(input, target),
        };
        self.builder.set_srcloc(SourceLoc::new(self.graph.pos(node).as_u32()));
        self.builder.ins().trapz(passes, trap_code(TrapKind::CastFailure));
        if let Some(done) = done {
            self.builder.ins().jump(done, &[]);
            self.builder.switch_to_block(done);
        }
        reference
    }

    /// Branches to `if_null` if the tested reference is null, and returns the result of the test
    /// for the non-null case.
    pub(super) fn test_past_null(&mut self, test: Node, target: RefType, if_null: Edge) -> Value {
        let (reference, object, (other, args)) =
            (self.input(test, 0), self.create_sibling(), self.edge(if_null));
        self.builder.ins().brif(reference, object, &[], other, &args);
        self.builder.switch_to_block(object);
        self.has_kind(TRUSTED, reference, KIND, target)
    }

    pub(super) fn test(&mut self, input: Node, target: RefType) -> Value {
        let (reference, heap) = (self.value(input), target.heap());
        let is_boxed = match heap {
            _ if heap.is_top() => self.builder.ins().iconst(types::I8, 1),
            _ if heap.is_bottom() => self.builder.ins().iconst(types::I8, 0),
            HeapType::I31 | HeapType::Eq => {
                let (mask, cond, tag) = if heap == HeapType::I31 {
                    (1, IntCC::Equal, 1)
                } else {
                    (3, IntCC::NotEqual, 2)
                };
                let low = self.builder.ins().band_imm_u(reference, mask);
                self.builder.ins().icmp_imm_u(cond, low, tag)
            }
            _ => return self.test_kind(input, reference, target),
        };
        let null_passes = self.builder.ins().iconst(types::I8, i64::from(target.is_nullable()));
        self.builder.ins().select(reference, is_boxed, null_passes)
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
            let stand_in = self.address(if target.is_nullable() { passes } else { fails });
            reference = self.builder.ins().select(original, original, stand_in);
        }
        if target.ty() == Type::Ref && self.module.has_unboxed() {
            let (tag, stand_in) = (self.builder.ins().band_imm_u(original, 3), self.address(fails));
            reference = self.builder.ins().select(tag, stand_in, reference);
        }
        let flags = self.access_flags(input);
        self.has_kind(flags, reference, offset, target)
    }

    fn has_kind(
        &mut self,
        flags: MemFlagsData,
        reference: Value,
        offset: i32,
        target: RefType,
    ) -> Value {
        let kind = self.builder.ins().load(types::I32, flags, reference, offset);
        match target.heap() {
            HeapType::Class(class) if target.is_exact() => self.builder.ins().icmp_imm_u(
                IntCC::Equal,
                kind,
                i64::from(self.placement.kind(class)),
            ),
            heap => self.kind_is_below(kind, heap),
        }
    }

    pub(super) fn kind_is_below(&mut self, mut kind: Value, target: HeapType) -> Value {
        let KindTest { kind: wanted, display, .. } = self.placement.kind_test(self.module, target);
        if let Some(display) = display {
            let (first, index) = (self.address(display), self.builder.ins().uextend(POINTER, kind));
            let word = self.element_address(first, index, 4);
            kind = self.builder.ins().load(types::I32, TRUSTED, word, 0);
        }
        self.builder.ins().icmp_imm_u(IntCC::Equal, kind, i64::from(wanted))
    }
}
