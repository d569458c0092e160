//! Builds the interface to C: values that C returns, accesses through raw pointers, and callbacks.

use super::declarations::{storage, value_type};
use super::function::FunctionBuilder;
use crate::lang::diagnostics::{Errors, Span};
use crate::lang::tree::Expr;
use crate::lang::types::{Int, Type};
use std::collections::BTreeSet;
use tare_ir::{
    self as ir, Builtin, Callee, Conversion, Effect, EntityRef, FuncId, IntOp, Module, Node, Op,
};

impl FunctionBuilder<'_> {
    /// Normalizes a value that comes from C, which leaves the upper bits of a narrow value
    /// undefined.
    pub fn cleaned(&mut self, value: Node, ty: Type) -> Node {
        if ty != Type::Bool {
            return self.wrapped(value, ty);
        }
        let byte = self.wrapped(value, Type::U8);
        self.compare_with(ir::Cond::Ne, byte, 0)
    }

    pub fn callback(&mut self, function: usize, span: Span) -> Node {
        self.graph.at(span.start);
        let reference = self.graph.emit(Op::FuncRef(FuncId::new(function)), ir::Type::FuncRef, &[]);
        self.builtin(Builtin::Callback, &[reference])
    }

    pub fn offset(&mut self, pointer: Node, ty: Type, count: &Expr, span: Span) -> Node {
        let Type::Pointer(pointee, _) = ty else { unreachable!("the checker saw a pointer") };
        let size = match self.program.types.inner(pointee) {
            Type::Unit => 1,
            pointee => storage(pointee).bytes(),
        };
        let count = self.index(count);
        self.graph.at(span.start);
        let distance = self.int_with(IntOp::Mul, count, size.into());
        self.graph.emit(Op::Int(IntOp::Add), ir::Type::I64, &[pointer, distance])
    }

    pub fn peek(&mut self, pointer: Node, ty: Type, span: Span) -> Node {
        let size = self.graph.int(ir::Type::I32, storage(ty).bytes().into());
        let word = self.emit(span, Op::Builtin(Builtin::Peek), Type::I64, &[pointer, size]);
        let bits = self.cast(word, Type::I64, bits_type(ty));
        let value = self.reinterpreted(bits, ty);
        self.cleaned(value, ty)
    }

    pub fn poke(&mut self, pointer: Node, value: Node, ty: Type, span: Span) {
        self.graph.at(span.start);
        let (size, bits) = (
            self.graph.int(ir::Type::I32, storage(ty).bytes().into()),
            self.reinterpreted(value, bits_type(ty)),
        );
        let word = self.cast(bits, bits_type(ty), Type::I64);
        self.builtin(Builtin::Poke, &[pointer, size, word]);
    }

    /// The same bits as a `ty`, which is as wide.
    fn reinterpreted(&mut self, value: Node, ty: Type) -> Node {
        if self.graph.graph().ty(value) == value_type(ty) {
            return value;
        }
        self.graph.emit(Op::Convert(Conversion::Reinterpret), value_type(ty), &[value])
    }
}

fn bits_type(ty: Type) -> Type {
    if storage(ty).bytes() == 8 { Type::I64 } else { Type::Int(Int::U32) }
}

/// Reports each allocation that a callback can reach in the call graph. C holds raw pointers to
/// objects while it calls back, so a collection must not move them. Each function is visited once.
pub fn check_callbacks(module: &Module, callbacks: BTreeSet<usize>) -> Errors {
    let (mut errors, mut seen, mut seen_methods) =
        (Errors::default(), BTreeSet::new(), BTreeSet::new());
    for callback in callbacks.into_iter().map(FuncId::new) {
        let mut waiting = vec![callback];
        while let Some(function) = waiting.pop() {
            if module.functions[function].kind != ir::module::FunctionKind::Defined
                || !seen.insert(function)
            {
                continue;
            }
            let graph = module.build(function);
            for node in graph.nodes_inputs_first() {
                let op = graph.op(node);
                waiting.extend(op.callee());
                if let Op::Call(Callee::Virtual(method), _) = op
                    && seen_methods.insert(method)
                {
                    waiting.extend(module.methods[method].implementers.iter().map(|it| it.1));
                }
                let is_made =
                    matches!(op, Op::Builtin(it) if it.makes_text() || it == Builtin::Args);
                if is_made || op.effect() == Effect::Allocate {
                    let (start, name) =
                        (graph.site(graph.pos(node)).offset(), &module.functions[callback].name);
                    let message =
                        format!("this makes an object, and the callback `{name}` reaches it");
                    let help = "objects cannot move while C is running; make it beforehand, and keep it in a `static`";
                    errors.add(Span { start, end: start }, message).help(help);
                }
            }
        }
    }
    errors
}
