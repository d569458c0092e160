//! Calls. A [`Callee`] says how the target is found, and a [`CallMode`] how control returns.

use crate::{FuncId, HeapType, MethodId, Module, Op, SigId, Signature, TableId};

/// How a call finds its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// The call names its function.
    Direct(FuncId),
    /// Its last input is an index into the table.
    Indirect(TableId, SigId),
    /// The call dispatches on the class of its first input. It is never a tail call.
    Virtual(MethodId),
    /// Its last input is the function.
    Ref(SigId),
}

/// How control returns from a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallMode {
    /// The call returns its results, and an exception propagates to the caller.
    Plain,
    /// The call catches any exception. Its results are then zeros, and [`Op::Caught`] gives the
    /// exception.
    Try,
    /// The call does not return, because the callee replaces the caller's frame.
    Tail,
}

impl Callee {
    /// Whether the call has an input after its arguments.
    pub fn has_operand(self) -> bool {
        matches!(self, Callee::Indirect(..) | Callee::Ref(_))
    }

    /// Whether its first argument is an object, or null, whose class may decide what is called.
    pub fn has_receiver(self, module: &Module) -> bool {
        let first =
            |id: SigId| module.signatures[id].params().first().and_then(|_| module.declared(id, 0));
        matches!(self, Callee::Ref(id) if first(id).is_some_and(|ty| matches!(ty.heap(), HeapType::Class(_) | HeapType::Struct)))
    }

    /// The signature that it is called with.
    pub fn signature(self, module: &Module) -> Option<SigId> {
        Some(match self {
            Callee::Direct(function) => module.functions.get(function)?.signature,
            Callee::Indirect(_, signature) | Callee::Ref(signature) => signature,
            Callee::Virtual(method) => module.methods.get(method)?.signature,
        })
    }
}

impl Op {
    /// What it calls and how, if it is a call.
    #[inline]
    pub fn as_call(self) -> Option<(Callee, CallMode)> {
        if let Op::Call(callee, mode) = self { Some((callee, mode)) } else { None }
    }

    /// The function that a direct call of any kind names.
    #[inline]
    pub fn callee(self) -> Option<FuncId> {
        if let Op::Call(Callee::Direct(function), _) = self { Some(function) } else { None }
    }

    /// Whether it is a call of any kind.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(..))
    }

    /// Whether it is a call that stops an exception.
    #[inline]
    pub fn is_try(self) -> bool {
        matches!(self, Op::Call(_, CallMode::Try))
    }

    /// The signature of what any kind of call reaches.
    pub fn call_signature(self, module: &Module) -> Option<&Signature> {
        module.signatures.get(self.as_call()?.0.signature(module)?)
    }
}
