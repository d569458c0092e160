//! The table of operations: each one's spelling, immediates and effect. `verify` holds their types.

mod builtin;
mod effect;
mod probe;
mod scalar;
mod trap;
mod vector;

pub use builtin::Builtin;
pub use effect::{Alias, Effect};
pub use probe::{Allocator, Counter, Event, Probes};
pub use scalar::{Access, Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp};
pub use trap::TrapKind;
pub use vector::{Shape, VectorForm, VectorKind, VectorOp};

use crate::text::{FunctionNames, Word};
use crate::*;
use Effect::*;

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $(($($field:ident: $ty:ty),*))? = $word:literal, $effect:expr;)*) => {
        /// What a node does. Its inputs are listed in parentheses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $variant $(($($ty),*))?,)*
        }

        impl Op {
            /// What the operation does besides giving a value.
            #[inline]
            #[allow(unused_variables)]
            pub fn effect(self) -> Effect {
                match self { $(Op::$variant $(($($field),*))? => $effect,)* }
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

operations! {
    /// A constant; see [`Graph::bits`].
    Const = "const", Pure;
    /// A block's parameter. The entry's are the function's.
    Param = "param", Anchor;
    /// A node that was replaced or removed. None is reachable after [`Graph::sweep`].
    Gone = "gone", Anchor;
    /// (condition, if nonzero, if zero)
    Select = "select", Pure;
    /// Integer arithmetic that cannot trap.
    Int(op: IntOp) = "", Pure;
    /// Compares two integers, or two references for identity, giving 0 or 1.
    Compare(cond: Cond) = "", Pure;
    /// Floating-point arithmetic.
    Float(op: FloatOp) = "", Pure;
    /// Compares two floats, giving 0 or 1.
    FloatCompare(cond: FloatCond) = "", Pure;
    /// Converts the input to the node's type.
    Convert(conversion: Conversion) = "", if conversion.can_trap() { Check } else { Pure };
    /// (dividend, divisor)
    Divide(op: DivOp) = "", Check;
    /// A 128-bit vector operation.
    Vector(op: VectorOp) = "", Pure;

    /// (address) Reads linear memory at the address plus the offset; the sum does not wrap.
    Load(access: Access, offset: u32) = "load", Read(Alias::Memory);
    /// (address, value)
    Store(access: Access, offset: u32) = "store", Write(Alias::Memory);
    /// The size of linear memory in pages.
    MemorySize = "memory.size", Read(Alias::MemorySize);
    /// (pages) Gives the old size, or -1.
    MemoryGrow = "memory.grow", Write(Alias::MemorySize);
    /// (to, from, length)
    MemoryCopy = "memory.copy", Write(Alias::Memory);
    /// (to, byte, length)
    MemoryFill = "memory.fill", Write(Alias::Memory);
    /// (to, from, length)
    MemoryInit(data: DataId) = "memory.init", Write(Alias::Memory);
    /// Empties a data segment.
    DataDrop(data: DataId) = "data.drop", Write(Alias::Tables);
    /// Reads a global.
    GlobalGet(global: GlobalId) = "global.get", Read(Alias::Global(global));
    /// (value)
    GlobalSet(global: GlobalId) = "global.set", Write(Alias::Global(global));
    /// A reference to a function.
    FuncRef(function: FuncId) = "func.ref", Pure;
    /// (index)
    TableGet(table: TableId) = "table.get", Read(Alias::Tables);
    /// (index, value)
    TableSet(table: TableId) = "table.set", Write(Alias::Tables);
    /// The number of entries.
    TableSize(table: TableId) = "table.size", Read(Alias::Tables);
    /// (value, count) Gives the old size, or -1.
    TableGrow(table: TableId) = "table.grow", Write(Alias::Tables);
    /// (to, value, count)
    TableFill(table: TableId) = "table.fill", Write(Alias::Tables);
    /// (to, from, count) The first table is the destination.
    TableCopy(to: TableId, from: TableId) = "table.copy", Write(Alias::Tables);
    /// (to, from, count)
    TableInit(table: TableId, elements: ElemId) = "table.init", Write(Alias::Tables);
    /// Empties an element segment.
    ElemDrop(elements: ElemId) = "elem.drop", Write(Alias::Tables);

    /// (each field's initial value) Allocates a struct.
    New(class: ClassId) = "new", Allocate;
    /// (length: i64) Allocates an array of zeros. A negative or huge length traps.
    NewArray(storage: Storage) = "array.new", Allocate;
    /// A string literal: an array of bytes that is never written.
    Text(text: TextId) = "text", Pure;
    /// (reference) Traps on null, else gives the reference. Object operations never take a
    /// reference that may be null; going through this node keeps them below the test.
    Unwrap = "unwrap", Check;
    /// (reference) Gives a reference whose class, or that it is not null, a dominating branch
    /// has proven. It emits no code, and keeps its users below that branch.
    Narrow = "narrow", Anchor;
    /// (object) Gives 1 if the struct is of this class, else 0.
    IsClass(class: ClassId) = "is", Pure;
    /// (object)
    GetField(field: FieldId) = "field.get", Read(Alias::Field(field));
    /// (object, value)
    SetField(field: FieldId) = "field.set", Write(Alias::Field(field));
    /// (array) The length as an `i64`, below 2^31.
    ArrayLen = "array.len", Pure;
    /// (index: i64, length: i64) Traps unless the index, read as unsigned, is below the length.
    BoundsCheck = "bounds_check", Check;
    /// (array, index: i64) Unchecked: it must stay below its bounds check.
    GetElement(storage: Storage) = "array.get", Read(Alias::Element(storage));
    /// (array, index: i64, value) Unchecked.
    SetElement(storage: Storage) = "array.set", Write(Alias::Element(storage));
    /// Like `SetElement`, for a literal's initial values, which profiles do not count as writes.
    InitElement(storage: Storage) = "array.init", Write(Alias::Element(storage));
    /// (value) Gives the value, which no optimizer sees through.
    BlackBox = "black_box", Opaque;
    /// A service of the runtime, with the inputs of its signature.
    Builtin(builtin: Builtin) = "builtin", builtin.effect();
    /// A probe: records that the function was entered.
    Count(counter: Counter, function: FuncId) = "count", Observe;
    /// (index: i32) Adds one to that counter of the branch profile.
    Tally = "tally", Observe;
    /// A probe, with the inputs of its event. An object that it takes escapes.
    Track(event: Event) = "track", Observe;

    /// (arguments)
    Call(function: FuncId) = "call", Opaque;
    /// (arguments, index into the table)
    CallIndirect(table: TableId, signature: SigId) = "call_indirect", Opaque;
    /// (receiver, other arguments)
    CallVirtual(method: MethodId) = "call_virtual", Opaque;
    /// (call) One of several results. Projections directly follow their call.
    Project(index: u32) = "project", Anchor;

    /// Takes the one edge.
    Jump = "jump", Terminate;
    /// (condition: i32) Takes the first edge if nonzero, else the second.
    Branch = "branch", Terminate;
    /// (index: i32) Takes the edge with that unsigned index, or the last.
    Switch = "switch", Terminate;
    /// (results)
    Return = "return", Terminate;
    /// Ends the program with a trap.
    Trap(kind: TrapKind) = "trap", Terminate;
    /// (arguments) A call that takes over the caller's frame.
    TailCall(function: FuncId) = "tail_call", Terminate;
    /// (arguments, index into the table)
    TailCallIndirect(table: TableId, signature: SigId) = "tail_call_indirect", Terminate;
}

impl Op {
    /// Whether the node floats: it is safe anywhere that its inputs are.
    #[inline]
    pub fn is_pure(self) -> bool {
        self.effect() == Pure
    }

    /// Whether the operation can trap. Running out of heap or stack is not counted.
    #[inline]
    pub fn can_trap(self) -> bool {
        match self {
            Op::Load(..) | Op::TableGet(_) | Op::NewArray(_) | Op::Trap(_) => true,
            Op::TailCall(_) | Op::TailCallIndirect(..) => true,
            _ => matches!(self.effect(), Check | Opaque | Write(Alias::Memory | Alias::Tables)),
        }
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

    /// The function that a direct call or tail call names.
    #[inline]
    pub fn callee(self) -> Option<FuncId> {
        match self {
            Op::Call(function) | Op::TailCall(function) => Some(function),
            _ => None,
        }
    }

    /// The signature of what any kind of call reaches.
    pub fn call_signature(self, module: &Module) -> Option<&Signature> {
        let id = match self {
            Op::Call(function) | Op::TailCall(function) => {
                module.functions.get(function)?.signature
            }
            Op::CallIndirect(_, signature) | Op::TailCallIndirect(_, signature) => signature,
            Op::CallVirtual(method) => module.methods.get(method)?.signature,
            _ => return None,
        };
        module.signatures.get(id)
    }
}
