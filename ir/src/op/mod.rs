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

use crate::text::{FunctionNames, Word};
use crate::*;
use Effect::*;
use effect::{ANYTHING, COLLECTS, Risks, SAFE, TRAPS};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $(($($field:ident: $ty:ty),*))? = $word:literal, $effect:expr, $risks:expr;)*) => {
        /// What a node does. Its inputs are listed in parentheses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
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
                let words = match self {
                    $(Op::$variant $(($($field),*))? => vec![$word.to_string() $($(, $field.spell(module))*)?],)*
                };
                words.join(" ").trim_start().into()
            }

            /// The operation spelled by exactly these words.
            pub(crate) fn read(words: &[&str], names: &FunctionNames) -> Option<Op> {
                $(
                    let attempt = || {
                        let mut words = words.iter();
                        // A family such as `Int` has no mnemonic but its member's name.
                        if !$word.is_empty() && *words.next()? != $word {
                            return None;
                        }
                        let op = Op::$variant $(($(<$ty>::read(words.next()?, names)?),*))?;
                        words.next().is_none().then_some(op)
                    };
                    if let Some(op) = attempt() {
                        return Some(op);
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

    /// (address) Reads linear memory at the address plus the offset; the sum does not wrap.
    Load(access: Access, offset: u32) = "load", Read(Alias::Memory), TRAPS;
    /// (address, value)
    Store(access: Access, offset: u32) = "store", Write(Alias::Memory), TRAPS;
    /// The size of linear memory in pages.
    MemorySize = "memory.size", Read(Alias::MemorySize), SAFE;
    /// (pages) Gives the old size, or -1.
    MemoryGrow = "memory.grow", Write(Alias::MemorySize), SAFE;
    /// (to, from, length)
    MemoryCopy = "memory.copy", Write(Alias::Memory), TRAPS;
    /// (to, byte, length)
    MemoryFill = "memory.fill", Write(Alias::Memory), TRAPS;
    /// (to, from, length)
    MemoryInit(data: DataId) = "memory.init", Write(Alias::Memory), TRAPS;
    /// (address) `Load` for any memory. Addresses and sizes here have that memory's index type.
    LoadFrom(memory: MemoryId, access: Access, offset: u32) = "load_from", Read(Alias::Memory), TRAPS;
    /// (address, value)
    StoreTo(memory: MemoryId, access: Access, offset: u32) = "store_to", Write(Alias::Memory), TRAPS;
    /// `MemorySize` for any memory.
    SizeOf(memory: MemoryId) = "memory.size_of", Read(Alias::MemorySize), SAFE;
    /// (pages)
    GrowOf(memory: MemoryId) = "memory.grow_of", Write(Alias::MemorySize), SAFE;
    /// (to, from, length) The first memory is the destination. The length has the narrower type.
    CopyBetween(to: MemoryId, from: MemoryId) = "memory.copy_between", Write(Alias::Memory), TRAPS;
    /// (to, byte, length)
    FillIn(memory: MemoryId) = "memory.fill_in", Write(Alias::Memory), TRAPS;
    /// (to, from: i32, length: i32)
    InitIn(memory: MemoryId, data: DataId) = "memory.init_in", Write(Alias::Memory), TRAPS;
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
    NewArray(storage: Storage) = "array.new", Allocate, ANYTHING;
    /// (length: i64) The same, for an array that has a class.
    NewArrayOf(class: ClassId) = "array.new_of", Allocate, ANYTHING;
    /// An object that exists from the start.
    Static(object: StaticId) = "static", Pure, SAFE;
    /// A string literal: an array of bytes that is never written.
    Text(text: TextId) = "text", Pure, SAFE;
    /// (reference) Traps on null, else gives the reference. Object operations never take a
    /// reference that may be null; going through this node keeps them below the test.
    Unwrap = "unwrap", Check, TRAPS;
    /// (reference) Gives a reference whose class, or that it is not null, a dominating branch
    /// has proven. It emits no code, and keeps its users below that branch.
    Narrow = "narrow", Anchor, SAFE;
    /// (reference) Gives 1 if it is of this type, else 0. It takes null and `i31`s too.
    Test(target: RefType) = "test", Pure, SAFE;
    /// (reference) Traps unless it is of this type, else gives the reference.
    Cast(target: RefType) = "cast", Check, TRAPS;
    /// (reference) Like `Narrow`, for a reference that is proven to be of this type.
    Refine(proven: RefType) = "refine", Anchor, SAFE;
    /// (i32) Its low 31 bits, as a reference that is no object.
    I31 = "i31", Pure, SAFE;
    /// (reference) The bits of an `i31`, sign-extended.
    I31Value = "i31.value", Pure, SAFE;
    /// (object) Gives 1 if the struct is of exactly this class, else 0.
    IsClass(class: ClassId) = "is", Pure, SAFE;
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
    /// (number) Gives the number, which no optimizer sees through. It leads nowhere, so no state changes.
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

    /// (arguments)
    Call(function: FuncId) = "call", Opaque, ANYTHING;
    /// (arguments, index into the table)
    CallIndirect(table: TableId, signature: SigId) = "call_indirect", Opaque, ANYTHING;
    /// (receiver, other arguments)
    CallVirtual(method: MethodId) = "call_virtual", Opaque, ANYTHING;
    /// (arguments, function) Traps on null. The function is of this signature, or of a subtype.
    CallRef(signature: SigId) = "call_ref", Opaque, ANYTHING;
    /// (arguments) A call that stops an exception. It then gives zeros, and `Caught` the exception.
    TryCall(function: FuncId) = "try_call", Opaque, ANYTHING;
    /// (arguments, index into the table)
    TryCallIndirect(table: TableId, signature: SigId) = "try_call_indirect", Opaque, ANYTHING;
    /// (receiver, other arguments)
    TryCallVirtual(method: MethodId) = "try_call_virtual", Opaque, ANYTHING;
    /// (arguments, function)
    TryCallRef(signature: SigId) = "try_call_ref", Opaque, ANYTHING;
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
    /// (arguments) A call that takes over the caller's frame.
    TailCall(function: FuncId) = "tail_call", Terminate, ANYTHING;
    /// (arguments, index into the table)
    TailCallIndirect(table: TableId, signature: SigId) = "tail_call_indirect", Terminate, ANYTHING;
    /// (arguments, function)
    TailCallRef(signature: SigId) = "tail_call_ref", Terminate, ANYTHING;
    /// (exception) Leaves the function, and every caller up to a `try_call`.
    Throw = "throw", Terminate, TRAPS;
    /// (locals, operands) Ends an entry at a loop, and lets baseline code go on at the loop with this id.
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

    /// Whether it gives its first input again, with something proven about it.
    #[inline]
    pub fn is_alias(self) -> bool {
        matches!(self, Op::Unwrap | Op::Narrow | Op::Cast(_) | Op::Refine(_))
    }

    /// Whether it makes a struct or an array.
    #[inline]
    pub fn is_allocation(self) -> bool {
        matches!(self, Op::New(_) | Op::NewArray(_) | Op::NewArrayOf(_))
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
            Op::Unwrap | Op::Narrow | Op::FuncRef(_) | Op::I31 => true,
            _ => self.is_allocation() || self.is_literal(),
        }
    }

    /// How the array that it makes stores its elements, if it makes one.
    #[inline]
    pub fn new_elements(self, module: &Module) -> Option<Storage> {
        match self {
            Op::NewArray(storage) => Some(storage),
            Op::NewArrayOf(class) => module.element(class),
            _ => None,
        }
    }
}
