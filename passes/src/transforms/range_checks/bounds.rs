//! Derives upper and lower bounds of a value from one dominating condition, or from the value's own
//! operation. Values are read as signed, and a [`Sum`] is a mathematical integer that never
//! overflows.

use smallvec::SmallVec;
use tare::ir::{Cond, Conversion, DivOp, Graph, IntOp, Node, Op, Storage, Type};
use tare::pass::facts::{Fact, Operand};

/// A value, or zero, plus a constant.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sum {
    pub value: Option<Node>,
    pub offset: i128,
}

/// The claim that the first is at most the second.
pub(super) type Claim = (Sum, Sum);

/// Which kind of bound is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Upper,
    Lower,
}

/// A limit of a value, which holds if all of `needs` do.
pub(super) struct Bound {
    pub limit: Sum,
    pub needs: SmallVec<[Claim; 3]>,
}

impl Sum {
    pub const ZERO: Sum = Sum { value: None, offset: 0 };

    pub fn of(graph: &Graph, node: Node) -> Sum {
        Operand::of(graph, node).into()
    }

    /// The least and the greatest that it can be, judging by the value's own operation.
    pub fn range(self, graph: &Graph) -> (i128, i128) {
        let (least, most) = self.value.map_or((0, 0), |value| range(graph, value));
        (least + self.offset, most + self.offset)
    }
}

impl From<Operand> for Sum {
    fn from(operand: Operand) -> Sum {
        match operand {
            Operand::Value(node) => Sum { value: Some(node), offset: 0 },
            Operand::Constant(value) => Sum::ZERO + value.into(),
        }
    }
}

impl std::ops::Add<i128> for Sum {
    type Output = Sum;

    fn add(self, more: i128) -> Sum {
        Sum { offset: self.offset + more, ..self }
    }
}

fn limits(ty: Type) -> (i128, i128) {
    let half = 1 << (ty.bits() - 1);
    (-half, half - 1)
}

fn range(graph: &Graph, node: Node) -> (i128, i128) {
    let ty = graph.ty(node);
    let right = || graph.int(graph.input(node, 1));
    match graph.op(node) {
        Op::ArrayLen => (0, i32::MAX.into()),
        Op::Compare(_) | Op::FloatCompare(_) | Op::Test(_) => (0, 1),
        Op::GetElement(Storage::U8) => (0, 255),
        Op::GetElement(Storage::U16) => (0, 65535),
        Op::Int(IntOp::Clz | IntOp::Ctz | IntOp::Popcnt) => (0, ty.bits().into()),
        Op::Int(IntOp::And) => {
            right().filter(|&mask| mask >= 0).map_or(limits(ty), |mask| (0, mask.into()))
        }
        Op::Int(IntOp::ShrU) => match right().map(|count| count as u32 % ty.bits()) {
            Some(count @ 1..) => (0, (1 << (ty.bits() - count)) - 1),
            _ => limits(ty),
        },
        Op::Convert(Conversion::ExtendU) => (0, u32::MAX.into()),
        Op::Convert(Conversion::ExtendS) => limits(Type::I32),
        _ => limits(ty),
    }
}

fn bound(limit: Sum, needs: &[Claim]) -> Bound {
    Bound { limit, needs: needs.into() }
}

/// The claim that adding `addend` to `x` does not wrap past the type's limit on this side.
fn stays_within(x: Sum, addend: i128, ty: Type, side: Side) -> Claim {
    let (least, most) = limits(ty);
    match side {
        Side::Upper => (x + addend, Sum::ZERO + most),
        Side::Lower => (Sum::ZERO + least, x + addend),
    }
}

/// The bound on `node` that a fact about it implies.
pub(super) fn from_fact(graph: &Graph, node: Node, fact: &Fact, side: Side) -> Option<Bound> {
    use {Cond::*, Side::*};
    let (this, other, zero) = (Sum::of(graph, node), Sum::from(fact.other), Sum::ZERO);
    let is_plain = fact.addend == 0;
    let mut found = match (side, fact.cond) {
        (Upper, Eq | LeS) | (Lower, Eq | GeS) => bound(other, &[]),
        (Upper, LtS) => bound(other + -1, &[]),
        (Lower, GtS) => bound(other + 1, &[]),
        (Upper, LtU) => bound(other + -1, &[(zero, other)]),
        (Upper, LeU) => bound(other, &[(zero, other)]),
        (Lower, LtU | LeU) => bound(zero, &[(zero, other)]),
        (Lower, GtU) if is_plain => bound(other + 1, &[(zero, this)]),
        (Lower, GeU) if is_plain => bound(other, &[(zero, this)]),
        (Upper, Ne) if is_plain => bound(other + -1, &[(this, other)]),
        (Lower, Ne) if is_plain => bound(other + 1, &[(other, this)]),
        _ => return None,
    };
    if !is_plain {
        found.limit = found.limit + -i128::from(fact.addend);
        found.needs.push(stays_within(this, fact.addend.into(), graph.ty(node), side));
    }
    Some(found)
}

/// The bound on the sum `x + step` that follows from a fact of the form `step <= end - x`,
/// unsigned.
pub(super) fn from_room(graph: &Graph, sum: Node, fact: &Fact, side: Side) -> Option<Bound> {
    let (Cond::LeU | Cond::LtU, 0, Operand::Value(room)) = (fact.cond, fact.addend, fact.other)
    else {
        return None;
    };
    let is_room =
        graph.op(room) == Op::Int(IntOp::Sub) && graph.input(room, 1) == graph.input(sum, 0);
    is_room.then(|| {
        let [end, x] = [0, 1].map(|index| Sum::of(graph, graph.input(room, index)));
        let upper = end + -i128::from(fact.cond == Cond::LtU);
        bound(if side == Side::Upper { upper } else { x }, &[(Sum::ZERO, x), (x, end)])
    })
}

/// The bounds on `node` that follow from its operation.
pub(super) fn from_operation(graph: &Graph, node: Node, side: Side) -> SmallVec<[Bound; 2]> {
    use Side::*;
    let (zero, ty) = (Sum::ZERO, graph.ty(node));
    let input = |index| Sum::of(graph, graph.input(node, index));
    let mut found = SmallVec::new();
    let mut add = |limit, needs: &[Claim]| found.push(bound(limit, needs));
    // For a result between zero and `limit`, if `x` is not negative.
    let up_to = |limit| if side == Upper { limit } else { zero };
    match (graph.op(node), side) {
        (Op::Int(IntOp::Add), _) => {
            for (x, y) in [(input(0), input(1)), (input(1), input(0))] {
                let (least, most) = y.range(graph);
                let half = zero + limits(ty).1 / 2;
                match side {
                    _ if x.value.is_none() && y.value.is_some() => {}
                    Upper if most < limits(ty).1 => {
                        add(x + most, &[stays_within(x, least, ty, Lower)])
                    }
                    Lower if least > limits(ty).0 => {
                        add(x + least, &[stays_within(x, most, ty, Upper)])
                    }
                    Lower => add(x, &[(zero, y), (y, half), (x, half)]),
                    Upper => {}
                }
            }
        }
        (Op::Int(IntOp::Sub), _) => {
            let (x, y) = (input(0), input(1));
            for gap in [0, 1] {
                match side {
                    Upper => add(x + -gap, &[(zero + gap, y), (zero + -1, x)]),
                    Lower => add(zero + gap, &[(y + gap, x), (zero, y)]),
                }
            }
        }
        (Op::Int(IntOp::And), _) => {
            [input(1), input(0)].into_iter().for_each(|x| add(up_to(x), &[(zero, x)]));
        }
        (Op::Int(IntOp::ShrS | IntOp::ShrU), _) => add(up_to(input(0)), &[(zero, input(0))]),
        (Op::Divide(DivOp::RemU), _) | (Op::Divide(DivOp::RemS), Upper) => {
            add(up_to(input(1) + -1), &[(zero, input(1))]);
        }
        (Op::Divide(DivOp::RemS), Lower) => add(zero, &[(zero, input(0))]),
        (Op::Convert(Conversion::ExtendS), _) => add(input(0), &[]),
        (Op::Convert(Conversion::ExtendU), _) => add(input(0), &[(zero, input(0))]),
        (Op::Convert(Conversion::Wrap), _) => {
            add(input(0), &[Upper, Lower].map(|side| stays_within(input(0), 0, ty, side)));
        }
        (Op::Select, _) if limited_by_both_arms(graph, node) == Some(side) => {
            [1, 2].into_iter().for_each(|arm| add(input(arm), &[]));
        }
        _ => {}
    }
    found
}

/// The arms of a minimum are its upper bounds, and those of a maximum its lower ones.
fn limited_by_both_arms(graph: &Graph, select: Node) -> Option<Side> {
    let condition = graph.input(select, 0);
    let Op::Compare(cond) = graph.op(condition) else { return None };
    let [x, y] = [0, 1].map(|index| Operand::of(graph, graph.input(condition, index)));
    let arms = [1, 2].map(|index| Operand::of(graph, graph.input(select, index)));
    let first_arm_if =
        if arms == [x, y] { cond } else { (arms == [y, x]).then(|| cond.swapped())? };
    match first_arm_if {
        Cond::LtS | Cond::LeS => Some(Side::Upper),
        Cond::GtS | Cond::GeS => Some(Side::Lower),
        _ => None,
    }
}
