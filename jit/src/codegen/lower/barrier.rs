//! The write barrier, [`Bump::note_write`], inline.

use super::{Lowering, TRUSTED};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use std::mem::offset_of;
use tare_ir::{Node, Op};
use tare_runtime::heap::Bump;

impl Lowering<'_, '_> {
    /// Notes what `write` has stored at `base + offset`, unless an old object cannot have got a young one.
    pub(super) fn note_write(&mut self, base: Value, offset: u32, write: Node) {
        let stored = self.graph.inputs(write).next_back().expect("a write ends with its value");
        let (op, object) = (
            self.graph.op(self.graph.identity(stored)),
            self.graph.identity(self.graph.input(write, 0)),
        );
        if self.fresh == Some(object)
            || !self.graph.ty(stored).is_traced()
            || op.is_literal()
            || matches!(op, Op::Const | Op::I31)
        {
            return;
        }
        let (old, done) = (self.create_cold(), self.create_sibling());
        let nursery = self.load_word(self.placement.bump() + offset_of!(Bump, nursery));
        let is_old = self.builder.ins().icmp(IntCC::UnsignedLessThan, base, nursery);
        self.builder.ins().brif(is_old, old, &[], done, &[]);

        self.builder.switch_to_block(old);
        let slot = self.builder.ins().iadd_imm_u(base, i64::from(offset));
        let card = self.builder.ins().ushr_imm_u(slot, i64::from(Bump::CARD.ilog2()));
        let cards = self.load_word(self.placement.bump() + offset_of!(Bump, cards));
        let place = self.element_address(cards, card, 8);
        let (bits, one) = (self.load_field(place, 0), self.address(1));
        let word = self.builder.ins().ushr_imm_u(slot, 3);
        let bit = self.builder.ins().ishl(one, word);
        let more = self.builder.ins().bor(bits, bit);
        self.builder.ins().store(TRUSTED, more, place, 0);
        // The card is always put at the list's end, which moves on only if the card is new.
        let end_address = self.placement.bump() + offset_of!(Bump, written);
        let end = self.load_word(end_address);
        self.builder.ins().store(TRUSTED, card, end, 0);
        let next = self.builder.ins().iadd_imm_u(end, 8);
        let (end, end_address) =
            (self.builder.ins().select(bits, end, next), self.address(end_address));
        self.builder.ins().store(TRUSTED, end, end_address, 0);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }
}
