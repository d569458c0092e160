//! Address modes: sums of a base, a scaled index and a constant.

use super::*;
use tare_ir::IntOp;

/// How deep a sum is searched for its terms.
const MAX_DEPTH: u32 = 3;

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Option<Value>,
    pub index: Option<Value>,
    pub memory: Memory,
}

impl Address {
    pub fn at(area: Area, offset: i32) -> Address {
        Address { base: None, index: None, memory: Memory { area, shift: 0, offset } }
    }
}

/// An address whose values have not been asked for yet.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sum {
    base: Option<low::Value>,
    index: Option<low::Value>,
    memory: Memory,
    /// The additions and shifts that it does.
    pub operations: u8,
}

impl Sum {
    fn new(offset: i32) -> Sum {
        let memory = Memory { area: Area::Absolute, shift: 0, offset };
        Sum { base: None, index: None, memory, operations: 0 }
    }

    pub fn is_same_as(self, other: Sum) -> bool {
        Sum { operations: 0, ..self } == Sum { operations: 0, ..other }
    }

    /// A place in the frame has the stack pointer for its base.
    fn has_base(&self) -> bool {
        self.base.is_some() || self.memory.area != Area::Absolute
    }

    /// Adds a value as it is. False if there is no room.
    #[inline]
    fn add_whole(&mut self, value: low::Value) -> bool {
        let has_room = !self.has_base() || self.index.is_none();
        if has_room {
            *(if self.has_base() { &mut self.index } else { &mut self.base }) = Some(value);
        }
        has_room
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn address(&mut self, value: low::Value, offset: i32) -> Address {
        self.ask_for(self.address_sum(value, offset))
    }

    #[inline]
    pub(super) fn address_sum(&self, value: low::Value, offset: i32) -> Sum {
        let mut sum = Sum::new(offset);
        self.add_term(&mut sum, value, Type::I64, true, MAX_DEPTH);
        sum
    }

    /// An addition as a `lea` would do it, with the nodes that only it uses.
    pub(super) fn arithmetic_sum(&self, node: &low::Node) -> Option<Sum> {
        let mut sum = Sum::new(0);
        self.add_both(&mut sum, node, false, MAX_DEPTH).then_some(sum)
    }

    #[inline]
    pub(super) fn ask_for(&mut self, sum: Sum) -> Address {
        let base = sum.base.map(|base| self.value(base));
        Address { base, index: sum.index.map(|index| self.value(index)), memory: sum.memory }
    }

    /// The node whose register stands for a term. A sum of `i32` ignores the upper half.
    #[inline]
    fn term(&self, value: low::Value) -> low::Value {
        let node = &self.low.nodes[value];
        self.resolve(if matches!(node.op, Op::Convert(Conversion::Wrap)) {
            node.pair().0
        } else {
            value
        })
    }

    /// Adds a value of type `ty` to the sum, in parts if it can. False if there is no room for it.
    fn add_term(
        &self,
        sum: &mut Sum,
        value: low::Value,
        ty: Type,
        is_access: bool,
        depth: u32,
    ) -> bool {
        let node = &self.low.nodes[value];
        let offset_by = |sum: &mut Sum, addend: Option<i32>| {
            let wrapped = addend.map(|addend| sum.memory.offset.overflowing_add(addend));
            let total = wrapped.filter(|&(_, overflows)| !overflows || ty == Type::I32);
            total.map(|(total, _)| sum.memory.offset = total).is_some()
        };
        // An access computes its address for nothing, so it may repeat a sum that others need. What a
        // reference was computed from may point elsewhere after a collection.
        let is_open = || {
            let is_near = self.nodes.contains(&value.as_u32());
            let is_own = self.notes[value].uses == 1;
            let is_cheap = is_near || is_own && self.immediate(node.pair().1).is_some();
            depth > 0
                && node.ty == ty
                && !node.is_root
                && if is_access {
                    is_cheap
                } else {
                    is_near && is_own || self.is_only_offset(value)
                }
        };
        match node.op {
            Op::Const(_) if offset_by(sum, self.immediate(value)) => return true,
            Op::SlotAddress(slot)
                if !sum.has_base() && offset_by(sum, Some(self.slots[slot] as i32)) =>
            {
                sum.memory.area = Area::Locals;
                return true;
            }
            Op::StackPointer if !sum.has_base() => {
                sum.memory.area = Area::Outgoing;
                return true;
            }
            Op::Int(IntOp::Add) if is_open() => {
                let mut longer = *sum;
                if self.add_both(&mut longer, node, is_access, depth - 1) {
                    *sum = longer;
                    return true;
                }
            }
            Op::Int(IntOp::Shl) if sum.index.is_none() && is_open() => {
                if let Some(shift @ 1..=3) = self.immediate(node.pair().1) {
                    // A constant in the index moves to the offset, as in `a[i + 1]`.
                    let (index, scale) =
                        (node.pair().0, |addend: i32| addend.checked_mul(1 << shift));
                    let index = match self.stepped(index, ty).filter(|_| is_access) {
                        Some((inner, addend)) if offset_by(sum, scale(addend)) => inner,
                        _ => index,
                    };
                    (sum.index, sum.memory.shift) = (Some(self.term(index)), shift as u8);
                    sum.operations += 1;
                    return true;
                }
            }
            _ => {}
        }
        sum.add_whole(self.term(value))
    }

    /// Whether a sum of two values is used only with constants added, or as an address. Each user then
    /// does it again for nothing, and it needs no instruction of its own.
    fn is_only_offset(&self, value: low::Value) -> bool {
        let (note, node) = (self.notes[value], &self.low.nodes[value]);
        let is_of_two = node.op == Op::Int(IntOp::Add) && self.immediate(node.pair().1).is_none();
        is_of_two && note.offset_uses == note.uses && note.uses < u8::MAX && {
            // A sum from outside a loop stays there.
            let frequency = |block| self.function.blocks[block].frequency;
            frequency(self.block) <= frequency(note.home)
        }
    }

    /// If a node of this block adds a constant to a value of type `ty`, the two of them.
    fn stepped(&self, value: low::Value, ty: Type) -> Option<(low::Value, i32)> {
        let node = &self.low.nodes[value];
        let is_sum =
            node.op == Op::Int(IntOp::Add) && node.ty == ty && self.nodes.contains(&value.as_u32());
        Some((node.pair().0, self.immediate(node.pair().1).filter(|_| is_sum)?))
    }

    /// If the first term's parts leave no room for the second, it is taken whole.
    fn add_both(&self, sum: &mut Sum, node: &low::Node, is_access: bool, depth: u32) -> bool {
        let (x, y) = node.pair();
        sum.operations += 1;
        let before = *sum;
        [depth, 0].into_iter().any(|first_depth| {
            *sum = before;
            self.add_term(sum, x, node.ty, is_access, first_depth)
                && self.add_term(sum, y, node.ty, is_access, depth)
        })
    }
}
