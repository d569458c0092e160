//! Builds slices. A slice is a heap object that holds an array, a start and a length. Escape
//! analysis removes most of these allocations.

use super::declarations::storage;
use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{Bounds, Expr};
use crate::lang::types::Type;
use tare_ir::{self as ir, Builtin, ClassId, Cond, EntityRef, IntOp, Node, Op, Storage, TrapKind};

pub const FIELDS: [(&str, Storage); 3] =
    [("array", Storage::Ref), ("start", Storage::I64), ("len", Storage::I64)];

/// The elements of an array, a `str` or a slice.
#[derive(Clone, Copy)]
pub struct View {
    pub array: Node,
    /// Only a slice has one.
    start: Option<Node>,
    pub len: Node,
}

impl FunctionBuilder<'_> {
    pub fn view(&mut self, sequence: Node, ty: Type, span: Span) -> View {
        if !matches!(ty, Type::Slice(..)) {
            return View {
                array: sequence,
                start: None,
                len: self.emit(span, Op::ArrayLen, Type::I64, &[sequence]),
            };
        }
        self.graph.at(span.start);
        let fields = &self.module.classes[self.slice_class()].fields;
        let [array, start, len] = [0, 1, 2]
            .map(|at| self.graph.emit(Op::GetField(fields[at]), FIELDS[at].1.ty(), &[sequence]));
        View { array, start: Some(start), len }
    }

    /// Where an element of the view is in its array.
    pub fn index_in(&mut self, view: View, index: Node) -> Node {
        view.start.map_or(index, |start| {
            self.graph.emit(Op::Int(IntOp::Add), ir::Type::I64, &[start, index])
        })
    }

    pub fn slice(&mut self, sequence: Node, ty: Type, bounds: &Bounds<Expr>, span: Span) -> Node {
        let [start, end] =
            [&bounds.start, &bounds.end].map(|bound| bound.as_ref().map(|it| self.index(it)));
        let mut view = self.view(sequence, ty, span);
        if let Some(end) = end {
            self.require_order(if bounds.inclusive { Cond::LtU } else { Cond::LeU }, end, view.len);
            view.len = if bounds.inclusive { self.int_with(IntOp::Add, end, 1) } else { end };
        }
        if let Some(start) = start {
            self.require_order(Cond::LeU, start, view.len);
            view.len = self.graph.emit(Op::Int(IntOp::Sub), ir::Type::I64, &[view.len, start]);
            view.start = Some(self.index_in(view, start));
        }
        if ty != Type::Str {
            return self.new_slice(view);
        }
        let is_whole = self.on_bytes(Builtin::IsUtf8, view);
        self.graph.emit(Op::Guard(TrapKind::SplitCharacter), ir::Type::None, &[is_whole]);
        self.on_bytes(Builtin::TextFrom, view)
    }

    pub fn new_slice(&mut self, view: View) -> Node {
        let parts = self.parts(view);
        self.graph.emit(Op::New(self.slice_class()), ir::Type::Ref, &parts)
    }

    pub fn copy_of(&mut self, view: View, element: Type) -> Node {
        let ([array, start, len], zero) = (self.parts(view), self.graph.int(ir::Type::I64, 0));
        let copy = self.graph.emit(self.new_array(storage(element)), ir::Type::Ref, &[len]);
        self.graph.emit(
            Op::ArrayCopy(storage(element)),
            ir::Type::None,
            &[copy, zero, array, start, len],
        );
        copy
    }

    /// The bytes as a `str`, or `None`.
    pub fn text_if_valid(&mut self, view: View) -> Node {
        let (valid, join) = (self.graph.new_block(&[]), self.join(Type::Str));
        let (is_valid, none) =
            (self.on_bytes(Builtin::IsUtf8, view), self.graph.constant(ir::Type::Ref, 0));
        self.graph.terminate(Op::Branch, &[is_valid], &[(valid, &[]), (join, &[none])]);
        self.graph.switch_to(valid);
        let text = self.on_bytes(Builtin::TextFrom, view);
        self.jump_with(join, text);
        self.arrive(join)
    }

    pub fn on_bytes(&mut self, builtin: Builtin, view: View) -> Node {
        let parts = self.parts(view);
        self.builtin(builtin, &parts)
    }

    fn parts(&mut self, view: View) -> [Node; 3] {
        [view.array, view.start.unwrap_or_else(|| self.graph.int(ir::Type::I64, 0)), view.len]
    }

    fn require_order(&mut self, cond: Cond, low: Node, high: Node) {
        let holds = self.graph.emit(Op::Compare(cond), ir::Type::I32, &[low, high]);
        self.graph.emit(Op::Guard(TrapKind::IndexOutOfBounds), ir::Type::None, &[holds]);
    }

    /// The class of all slices, which is declared right after the program's own structs.
    fn slice_class(&self) -> ClassId {
        ClassId::new(self.program.structs.len())
    }
}
