//! The write barrier, [`Bump::note_write`], inline.

use super::Lowering;
use crate::codegen::low::Value;
use std::mem::offset_of;
use tare_ir::{Cond, IntOp, Node, Op};
use tare_runtime::heap::Bump;

impl Lowering<'_> {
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
        let (old, done) = (self.create_cold(), self.create_sibling(&[]));
        let bump = self.low.word(self.placement.bump());
        let nursery = self.load_field(bump, offset_of!(Bump, nursery));
        let is_old = self.low.compare(Cond::LtU, base, nursery);
        self.low.branch(is_old, old, done);

        self.low.switch_to(old);
        let slot = self.low.add_constant(base, offset.into());
        let card = self.low.int_by(IntOp::ShrU, slot, Bump::CARD.ilog2().into());
        let cards = self.load_field(bump, offset_of!(Bump, cards));
        let place = self.element_address(cards, card, 8);
        let (bits, one) = (self.load_field(place, 0), self.low.word(1));
        let word = self.low.int_by(IntOp::ShrU, slot, 3);
        let bit = self.low.int(IntOp::Shl, one, word);
        let more = self.low.int(IntOp::Or, bit, bits);
        self.store_field(place, 0, more);
        // The card is always put at the list's end, which moves on only if the card is new.
        let end = self.load_field(bump, offset_of!(Bump, written));
        self.store_field(end, 0, card);
        let next = self.low.add_constant(end, 8);
        let end = self.low.select(bits, end, next);
        self.store_field(bump, offset_of!(Bump, written), end);
        self.low.jump(done, &[]);
        self.low.switch_to(done);
    }
}
