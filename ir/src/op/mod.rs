//! The table of operations: each one's spelling, immediates and effect. `verify` holds their types.

mod allocator;
mod builtin;
mod call;
mod effect;
mod probe;
mod scalar;
mod trap;
mod vector;

pub use allocator::Allocator;
pub use builtin::Builtin;
pub use call::{CallMode, Callee};
pub use effect::{Alias, Effect};
pub use probe::{Counter, Event, Probes};
pub use scalar::{Access, Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp};
pub use trap::TrapKind;
pub use vector::{Shape, VectorForm, VectorKind, VectorOp};

use crate::text::{FunctionNames, Immediates, Words};
use crate::*;
use Effect::*;
use effect::{ANYTHING, COLLECTS, Risks, SAFE, TRAPS};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $(($($field:ident: $ty:ty),*))? = $word:literal, $effect:expr, $risks:expr;)*) => {
        /// What a node does. Its inputs are listed in parentheses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $variant $(($($ty),*))?,)*
        }

        impl Op {
            /// The first word of each operation in the text form. It is empty for a family such as
            /// `Int`, whose members have words of their own.
            pub const MNEMONICS: &[&str] = &[$($word),*];

            /// What the operation does besides giving a value.
            #[inline]
            #[allow(unused_variables)]
            pub fn effect(self) -> Effect {
                match self { $(Op::$variant $(($($field),*))? => $effect,)* }
            }

            #[inline]
            #[allow(unused_variables)]
            fn risks(self) -> Risks {
                match self { $(Op::$variant $(($($field),*))? => $risks,)* }
            }

            /// The mnemonic and the immediates, as the text form has them.
            pub fn spell(self, module: &Module) -> String {
                let (word, immediates) = match self {
                    $(Op::$variant $(($($field),*))? => ($word, ($($($field,)*)?).spell(module)),)*
                };
                format!("{word} {}", immediates.join(" ")).trim().into()
            }

            /// The operation that these words start with, and the words after it.
            pub(crate) fn read<'a>(words: Words<'a>, names: &FunctionNames) -> Option<(Op, Words<'a>)> {
                $(
                    let mut rest = words;
                    // A family such as `Int` has no mnemonic but its member's name.
                    if ($word.is_empty() || rest.split_off_first().is_some_and(|first| first.1 == $word))
                        && let Some(($($($field,)*)?)) = <($($($ty,)*)?)>::read(&mut rest, names)
                    {
                        return Some((Op::$variant $(($($field),*))?, rest));
                    }
                )*
                None
            }
}
    };
}

// A row states the spelling, the effect and the risks.
operations! {
    /// A constant; see [`Graph::bits`].
    Const = "const", Pure, SAFE;
    /// A block's parameter. The entry's are the function's.
    Param = "param", Anchor, SAFE;
    /// A node that was replaced or removed. None is reachable after [`Graph::sweep`].
    Gone = "gone", Anchor, SAFE;
    /// (condition, if nonzero, if zero)
    Select = "select", Pure, SAFE;
    /// Integer arithmetic that cannot trap.
    Int(op: IntOp) = "", Pure, SAFE;
    /// Compares two integers, or two references for identity, giving 0 or 1.
    Compare(cond: Cond) = "", Pure, SAFE;
    /// Floating-point arithmetic.
    Float(op: FloatOp) = "", Pure, SAFE;
    /// Compares two floats, giving 0 or 1.
    FloatCompare(cond: FloatCond) = "", Pure, SAFE;
    /// Converts the input to the node's type.
    Convert(conversion: Conversion) = "", if conversion.can_trap() { Check } else { Pure }, if conversion.can_trap() { TRAPS } else { SAFE };
    /// (dividend, divisor)
    Divide(op: DivOp) = "", Check, TRAPS;
    /// A 128-bit vector operation.
    Vector(op: VectorOp) = "", Pure, SAFE;

    /// (address) Reads a linear memory at the address plus the offset; the sum does not wrap.
    /// Addresses and sizes have that memory's [index type](module::Memory::index).
    Load(memory: MemoryId, access: Access, offset: u32) = "load", Read(Alias::Memory), TRAPS;
    /// (address, value)
    Store(memory: MemoryId, access: Access, offset: u32) = "store", Write(Alias::Memory), TRAPS;
    /// The size of a linear memory in pages.
    MemorySize(memory: MemoryId) = "memory.size", Read(Alias::MemorySize), SAFE;
    /// (pages) Gives the old size, or -1.
    MemoryGrow(memory: MemoryId) = "memory.grow", Write(Alias::MemorySize), SAFE;
    /// (to, from, length) The length has the narrower of the two index types.
    MemoryCopy(to: MemoryId, from: MemoryId) = "memory.copy", Write(Alias::Memory), TRAPS;
    /// (to, byte, length)
    MemoryFill(memory: MemoryId) = "memory.fill", Write(Alias::Memory), TRAPS;
    /// (to, from: i32, length: i32)
    MemoryInit(memory: MemoryId, data: DataId) = "memory.init", Write(Alias::Memory), TRAPS;
    /// The bytes in a data segment, as an `i64`.
    DataLen(data: DataId) = "data.len", Read(Alias::Tables), SAFE;
    /// Empties a data segment.
    DataDrop(data: DataId) = "data.drop", Write(Alias::Tables), TRAPS;
    /// Reads a global.
    GlobalGet(global: GlobalId) = "global.get", Read(Alias::Global(global)), SAFE;
    /// (value)
    GlobalSet(global: GlobalId) = "global.set", Write(Alias::Global(global)), SAFE;
    /// A reference to a function.
    FuncRef(function: FuncId) = "func.ref", Pure, SAFE;
    /// (index)
    TableGet(table: TableId) = "table.get", Read(Alias::Tables), TRAPS;
    /// (index, value)
    TableSet(table: TableId) = "table.set", Write(Alias::Tables), TRAPS;
    /// The number of entries.
    TableSize(table: TableId) = "table.size", Read(Alias::Tables), SAFE;
    /// (value, count) Gives the old size, or -1.
    TableGrow(table: TableId) = "table.grow", Write(Alias::Tables), TRAPS;
    /// (to, value, count)
    TableFill(table: TableId) = "table.fill", Write(Alias::Tables), TRAPS;
    /// (to, from, count) The first table is the destination.
    TableCopy(to: TableId, from: TableId) = "table.copy", Write(Alias::Tables), TRAPS;
    /// (to, from, count)
    TableInit(table: TableId, elements: ElemId) = "table.init", Write(Alias::Tables), TRAPS;
    /// The references in an element segment, as an `i64`.
    ElemLen(elements: ElemId) = "elem.len", Read(Alias::Tables), SAFE;
    /// Empties an element segment.
    ElemDrop(elements: ElemId) = "elem.drop", Write(Alias::Tables), TRAPS;

    /// (each field's initial value) Allocates a struct.
    New(class: ClassId) = "new", Allocate, COLLECTS;
    /// (length: i64) Allocates an array of zeros. A negative or huge length traps.
    NewArray(class: ClassId) = "array.new", Allocate, ANYTHING;
    /// An object that exists from the start.
    Static(object: StaticId) = "static", Pure, SAFE;
    /// A string literal: an array of bytes that is never written.
    Text(text: TextId) = "text", Pure, SAFE;
    /// (reference) Traps on null, else gives the reference. Object operations never take a
    /// reference that may be null; going through this node keeps them below the test.
    Unwrap = "unwrap", Check, TRAPS;
    /// (reference) Gives 1 if it is of this type, else 0. It takes null and `i31`s too.
    Test(target: RefType) = "test", Pure, SAFE;
    /// (reference) Traps unless it is of this type, else gives the reference.
    Cast(target: RefType) = "cast", Check, TRAPS;
    /// (reference) Gives a reference that a dominating branch has proven to be of this type. It emits
    /// no code, and keeps its users below that branch.
    Refine(proven: RefType) = "refine", Anchor, SAFE;
    /// (i32) Its low 31 bits, as a reference that is no object.
    I31 = "i31", Pure, SAFE;
    /// (reference) The bits of an `i31`, sign-extended.
    I31Value = "i31.value", Pure, SAFE;
    /// (object)
    GetField(field: FieldId) = "field.get", Read(Alias::Field(field)), SAFE;
    /// (object, value)
    SetField(field: FieldId) = "field.set", Write(Alias::Field(field)), SAFE;
    /// (array) The length as an `i64`, below 2^31.
    ArrayLen = "array.len", Pure, SAFE;
    /// (index: i64, length: i64) Traps unless the index, read as unsigned, is below the length.
    BoundsCheck = "bounds_check", Check, TRAPS;
    /// (condition: i32) Traps if it is zero.
    Guard(kind: TrapKind) = "guard", Check, TRAPS;
    /// (array, index: i64) Unchecked: it must stay below its bounds check.
    GetElement(storage: Storage) = "array.get", Read(Alias::Element(storage)), SAFE;
    /// (array, index: i64, value) Unchecked.
    SetElement(storage: Storage) = "array.set", Write(Alias::Element(storage)), SAFE;
    /// Like `SetElement`, for a literal's initial values, which profiles do not count as writes.
    InitElement(storage: Storage) = "array.init", Write(Alias::Element(storage)), SAFE;
    /// (array, index: i64, value, count: i64) Unchecked, as are the next three.
    ArrayFill(storage: Storage) = "array.fill", Write(Alias::Element(storage)), SAFE;
    /// (to, index: i64, from, index: i64, count: i64) The ranges may overlap.
    ArrayCopy(storage: Storage) = "array.copy", Write(Alias::Element(storage)), SAFE;
    /// (array, index: i64, offset in the segment: i64, count: i64)
    ArrayFromData(storage: Storage, data: DataId) = "array.from_data", Opaque, TRAPS;
    /// (array, index: i64, index in the segment: i64, count: i64)
    ArrayFromElem(storage: Storage, elements: ElemId) = "array.from_elem", Opaque, TRAPS;
    /// (value) Gives the value, which no optimizer sees through. Unknown code might have read or written
    /// whatever a reference leads to.
    BlackBox = "black_box", Opaque, ANYTHING;
    /// (number) Gives the number, which no optimizer sees through. Unlike `BlackBox`, it clobbers
    /// no state.
    Hide = "hide", Observe, SAFE;
    /// A service of the runtime, with the inputs of its signature.
    Builtin(builtin: Builtin) = "builtin", builtin.effect(), if builtin.effect() == Opaque { ANYTHING } else { COLLECTS };
    /// A probe: records that the function was entered.
    Count(counter: Counter, function: FuncId) = "count", Observe, SAFE;
    /// (index: i32) Adds one to that counter of the branch profile.
    Tally = "tally", Observe, SAFE;
    /// (index: i32, function, receiver) Counts a call by reference in the cells from that counter on.
    TallyReached = "tally_reached", Observe, COLLECTS;
    /// (index or function, receiver) Tells the adaptive tier of a call that feedback did not expect.
    Miss = "miss", Observe, COLLECTS;
    /// A probe, with the inputs of its event. An object that it takes escapes.
    Track(event: Event) = "track", Observe, COLLECTS;

    /// (arguments, and the operand that a [`Callee`] names) A tail call ends its block.
    Call(callee: Callee, mode: CallMode) = "", if mode == CallMode::Tail { Terminate } else { Opaque }, ANYTHING;
    /// (call) The exception that a `try_call` stopped, or null. A branch on that is the call's edge
    /// to its handler. A call has one at most, in its own block.
    Caught = "caught", Anchor, SAFE;
    /// (call) One of several results. Projections directly follow their call.
    Project(index: u32) = "project", Anchor, SAFE;

    /// Takes the one edge.
    Jump = "jump", Terminate, SAFE;
    /// (condition: i32) Takes the first edge if nonzero, else the second.
    Branch = "branch", Terminate, SAFE;
    /// (index: i32) Takes the edge with that unsigned index, or the last.
    Switch = "switch", Terminate, SAFE;
    /// (results)
    Return = "return", Terminate, SAFE;
    /// Ends the program with a trap.
    Trap(kind: TrapKind) = "trap", Terminate, TRAPS;
    /// (exception) Leaves the function, and every caller up to a `try_call`.
    Throw = "throw", Terminate, TRAPS;
    /// (locals, operands) Leaves an entry for on-stack replacement. Baseline code continues with
    /// these values at the loop with this id.
    HandBack(at: u32) = "hand_back", Terminate, SAFE;
}

impl Op {
    /// Whether the node floats: it is safe anywhere that its inputs are.
    #[inline]
    pub fn is_pure(self) -> bool {
        self.effect() == Pure
    }

    /// Whether the operation can trap or throw. Running out of heap or stack is not counted.
    #[inline]
    pub fn can_trap(self) -> bool {
        self.risks().traps
    }

    /// Whether objects may move while it runs: it is a safepoint.
    #[inline]
    pub fn may_collect(self) -> bool {
        self.risks().collects
    }

    /// Whether the node can be dropped if nothing uses its value.
    #[inline]
    pub fn is_removable(self) -> bool {
        matches!(self.effect(), Pure | Anchor | Read(_) | Allocate) && !self.can_trap()
    }

    /// Whether the two inputs can be swapped.
    #[inline]
    pub fn is_commutative(self) -> bool {
        use IntOp::*;
        matches!(
            self,
            Op::Int(Add | Mul | MulHighS | MulHighU | And | Or | Xor)
                | Op::Compare(Cond::Eq | Cond::Ne)
        )
    }

    /// Whether it returns its first input with a narrower type, as a cast or a null check does.
    #[inline]
    pub fn is_alias(self) -> bool {
        matches!(self, Op::Unwrap | Op::Cast(_) | Op::Refine(_))
    }

    /// Whether it makes a struct or an array.
    #[inline]
    pub fn is_allocation(self) -> bool {
        matches!(self, Op::New(_) | Op::NewArray(_))
    }

    /// Whether it gives an object that is there from the start, and never moves.
    #[inline]
    pub fn is_literal(self) -> bool {
        matches!(self, Op::Text(_) | Op::Static(_))
    }

    /// Whether it gives a reference that is not null, whatever its inputs are.
    #[inline]
    pub fn is_never_null(self) -> bool {
        match self {
            Op::Cast(target) | Op::Refine(target) => !target.is_nullable(),
            Op::Unwrap | Op::FuncRef(_) | Op::I31 => true,
            _ => self.is_allocation() || self.is_literal(),
        }
    }

    /// The exact class of the object that it gives, if the operation alone shows that.
    #[inline]
    pub fn class_given(self, module: &Module) -> Option<ClassId> {
        match self {
            Op::New(class) | Op::NewArray(class) => Some(class),
            Op::Static(object) => Some(module.statics[object].class),
            Op::Cast(ty) | Op::Refine(ty) => match ty.heap() {
                heap @ HeapType::Class(class) if ty.is_exact() || module.is_leaf(heap) => {
                    Some(class)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// How the array that it makes stores its elements, if it makes one.
    #[inline]
    pub fn new_elements(self, module: &Module) -> Option<Storage> {
        if let Op::NewArray(class) = self { module.element(class) } else { None }
    }

    /// The `Refine` which says only that a reference of this type is not null.
    pub fn refine_non_null(ty: Type) -> Op {
        Op::Refine(RefType::all_of(ty).expect("it is a reference").non_null())
    }
}
