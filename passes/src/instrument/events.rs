//! Says which [`Event`]s the object profiler records after an operation. Graphs and bytecode both get
//! their probes from this, so every tier counts alike.

use smallvec::{SmallVec, smallvec};
use tare_ir::module::Form;
use tare_ir::{Builtin, Event, MemoryId, Module, Op, Site, Type};

/// An input of an event, in terms of the operation that it follows.
#[derive(Clone, Copy)]
pub(super) enum Input {
    /// The operand with this index.
    Operand(usize),
    Result,
    Const(Type, u64),
    /// The first operand plus this offset. The sum cannot wrap, or the access would have trapped.
    Address(u64),
    /// The operand with this index, or 0 if the third operand, a length, is 0. A bulk operation counts as
    /// one access to its first byte, and address 0 is in no heap block.
    StartOfRange(usize),
}

pub(super) type Events = SmallVec<[(Event, SmallVec<[Input; 3]>); 2]>;

/// The events of an operation on garbage-collected objects, which has `arity` operands. With
/// `is_initializing`, it gives an array that was just made its first values, which is not a write.
pub(super) fn of_objects(
    module: &Module,
    op: Op,
    arity: usize,
    site: Site,
    is_initializing: impl FnOnce() -> bool,
) -> Events {
    use Input::*;
    let is_exception = |class| matches!(module.form(class), Form::Exception(..));
    let field = |id| Const(Type::I64, module.fields[id].index.into());
    let made = [site.function().as_u32(), site.offset()].map(|n| Const(Type::I32, n.into()));
    let made = smallvec![Result, made[0], made[1]];
    let event = match op {
        // Exceptions are implemented as objects, but the program did not ask for them.
        Op::New(class) if is_exception(class) => return Events::new(),
        Op::GetField(id) if is_exception(module.fields[id].class) => return Events::new(),
        Op::ArrayFill(_) | Op::ArrayCopy(_) | Op::ArrayFromData(..) | Op::ArrayFromElem(..) => {
            let read = matches!(op, Op::ArrayCopy(_))
                .then(|| (Event::ReadMany, [2, 3, 4].map(Operand).into()));
            let written = (!is_initializing())
                .then(|| (Event::WriteMany, [0, 1, arity - 1].map(Operand).into()));
            return read.into_iter().chain(written).collect();
        }
        Op::New(_) | Op::NewArray(_) | Op::Builtin(Builtin::Args) => (Event::New, made),
        Op::Builtin(builtin) if builtin.makes_text() => (Event::NewText, made),
        Op::GetField(id) => (Event::Read, smallvec![Operand(0), field(id)]),
        Op::SetField(id) => (Event::Write, smallvec![Operand(0), field(id)]),
        Op::GetElement(_) => (Event::Read, smallvec![Operand(0), Operand(1)]),
        Op::SetElement(_) => (Event::Write, smallvec![Operand(0), Operand(1)]),
        _ => return Events::new(),
    };
    smallvec![event]
}

/// The events of an access to `heap`, the linear memory whose blocks are tracked. `far` is the upper half
/// of a load's or a store's offset.
pub(super) fn of_memory(heap: MemoryId, op: Op, far: u32) -> Events {
    let single = |offset: u32| match u64::from(far) << 32 | u64::from(offset) {
        0 => Input::Operand(0),
        offset => Input::Address(offset),
    };
    let accesses: &[_] = match op {
        Op::Load(memory, _, offset) => &[(memory, Event::Load, single(offset))],
        Op::Store(memory, _, offset) => &[(memory, Event::Store, single(offset))],
        Op::MemoryCopy(to, from) => &[
            (from, Event::Load, Input::StartOfRange(1)),
            (to, Event::Store, Input::StartOfRange(0)),
        ],
        Op::MemoryFill(memory) | Op::MemoryInit(memory, _) => {
            &[(memory, Event::Store, Input::StartOfRange(0))]
        }
        _ => &[],
    };
    let tracked = accesses.iter().filter(|access| access.0 == heap);
    tracked.map(|&(_, event, input)| (event, smallvec![input])).collect()
}
