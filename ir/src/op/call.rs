//! Calls: what each reaches, and how it comes back.

use crate::{FuncId, HeapType, MethodId, Module, Op, SigId, Signature, TableId};

/// How a call finds its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// It names one.
    Direct(FuncId),
    /// Its last input is an index into the table.
    Indirect(TableId, SigId),
    /// Its first input's class decides.
    Virtual(MethodId),
    /// Its last input is the function.
    Ref(SigId),
}

/// How a call comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallMode {
    /// With its results; an exception goes on to the caller.
    Plain,
    /// With its results or with an exception.
    Try,
    /// Not at all.
    Tail,
}

impl Callee {
    /// The operation that calls it so. A virtual call is never a tail call.
    pub fn called(self, mode: CallMode) -> Op {
        use {CallMode::*, Callee::*};
        match (self, mode) {
            (Direct(function), Plain) => Op::Call(function),
            (Direct(function), Try) => Op::TryCall(function),
            (Direct(function), Tail) => Op::TailCall(function),
            (Indirect(table, signature), Plain) => Op::CallIndirect(table, signature),
            (Indirect(table, signature), Try) => Op::TryCallIndirect(table, signature),
            (Indirect(table, signature), Tail) => Op::TailCallIndirect(table, signature),
            (Virtual(method), Plain | Tail) => Op::CallVirtual(method),
            (Virtual(method), Try) => Op::TryCallVirtual(method),
            (Ref(signature), Plain) => Op::CallRef(signature),
            (Ref(signature), Try) => Op::TryCallRef(signature),
            (Ref(signature), Tail) => Op::TailCallRef(signature),
        }
    }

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
        use {CallMode::*, Callee::*};
        Some(match self {
            Op::Call(function) => (Direct(function), Plain),
            Op::TryCall(function) => (Direct(function), Try),
            Op::TailCall(function) => (Direct(function), Tail),
            Op::CallIndirect(table, signature) => (Indirect(table, signature), Plain),
            Op::TryCallIndirect(table, signature) => (Indirect(table, signature), Try),
            Op::TailCallIndirect(table, signature) => (Indirect(table, signature), Tail),
            Op::CallVirtual(method) => (Virtual(method), Plain),
            Op::TryCallVirtual(method) => (Virtual(method), Try),
            Op::CallRef(signature) => (Ref(signature), Plain),
            Op::TryCallRef(signature) => (Ref(signature), Try),
            Op::TailCallRef(signature) => (Ref(signature), Tail),
            _ => return None,
        })
    }

    /// The function that a direct call of any kind names.
    #[inline]
    pub fn callee(self) -> Option<FuncId> {
        match self {
            Op::Call(function) | Op::TryCall(function) | Op::TailCall(function) => Some(function),
            _ => None,
        }
    }

    /// Whether it is a call of any kind.
    #[inline]
    pub fn is_call(self) -> bool {
        self.as_call().is_some()
    }

    /// Whether it is a call that stops an exception.
    #[inline]
    pub fn is_try(self) -> bool {
        matches!(self.as_call(), Some((_, CallMode::Try)))
    }

    /// The signature of what any kind of call reaches.
    pub fn call_signature(self, module: &Module) -> Option<&Signature> {
        module.signatures.get(self.as_call()?.0.signature(module)?)
    }
}
