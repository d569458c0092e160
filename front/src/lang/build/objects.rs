//! Structs, arrays and assignment.

use tare_ir::{self as ir, ClassId, EntityRef, FieldId, Node, Op, Storage};

use super::declarations::{bits, storage};
use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{BinaryOp, Constant, Expr, Kind, Place, PlaceKind};
use crate::lang::types::Type;

impl FunctionBuilder<'_> {
    pub fn new_struct(&mut self, structure: usize, fields: &[(usize, Expr)], span: Span) -> Node {
        let mut values = vec![self.nothing; fields.len()];
        for (field, value) in fields {
            values[*field] = self.expr(value);
        }
        self.emit(span, Op::New(ClassId::new(structure)), Type::Struct(structure), &values)
    }

    pub fn field(&self, owner: Type, field: usize) -> FieldId {
        let Type::Struct(structure) = owner else { unreachable!("only a struct has fields") };
        self.module.classes[ClassId::new(structure)].fields[field]
    }

    /// A reference that a dominating test has found not to be null.
    pub fn non_null(&mut self, reference: Node) -> Node {
        self.graph.emit(Op::refine_non_null(ir::Type::Ref), ir::Type::Ref, &[reference])
    }

    /// The operation that makes an array with this storage.
    pub fn new_array(&self, storage: Storage) -> Op {
        let class =
            self.module.classes.keys().rfind(|&class| self.module.element(class) == Some(storage));
        Op::NewArray(class.expect("the storage of each element type has a class"))
    }

    pub fn array(&mut self, elements: &[Expr], ty: Type, span: Span) -> Node {
        // Like a struct, the array is made after its contents.
        let values: Vec<_> = elements.iter().map(|element| self.expr(element)).collect();
        let storage = storage(self.element_type(ty));
        let length = self.graph.int(ir::Type::I64, values.len() as i64);
        let array = self.emit(span, self.new_array(storage), ty, &[length]);
        for (value, index) in values.into_iter().zip(0..) {
            let index = self.graph.int(ir::Type::I64, index);
            self.graph.emit(Op::InitElement(storage), ir::Type::None, &[array, index, value]);
        }
        array
    }

    pub fn repeat(&mut self, element: &Expr, count: &Expr, ty: Type, span: Span) -> Node {
        let storage = storage(self.element_type(ty));
        let length = self.index(count);
        let array = self.emit(span, self.new_array(storage), ty, &[length]);
        if !is_zero(element, storage) {
            self.for_each_index(length, span, |builder, index| {
                let value = builder.expr(element);
                builder.emit(span, Op::InitElement(storage), Type::Unit, &[array, index, value]);
            });
        }
        array
    }

    pub fn element_type(&self, sequence: Type) -> Type {
        self.program.types.element(sequence).expect("the checker saw a sequence")
    }

    /// Evaluates an integer of any type as an `i64`.
    pub fn index(&mut self, index: &Expr) -> Node {
        let value = self.expr(index);
        self.graph.at(index.span.start);
        self.cast(value, index.ty, Type::I64)
    }

    /// Checks the index, and gives the array and the index in that.
    fn checked(&mut self, sequence: Node, ty: Type, index: Node, span: Span) -> [Node; 2] {
        let view = self.view(sequence, ty, span);
        self.graph.emit(Op::BoundsCheck, ir::Type::None, &[index, view.len]);
        [view.array, self.index_in(view, index)]
    }

    pub fn element(&mut self, sequence: Node, ty: Type, index: &Expr, span: Span) -> Node {
        let (index, element) = (self.index(index), self.element_type(ty));
        let inputs = self.checked(sequence, ty, index, span);
        self.emit(span, Op::GetElement(storage(element)), element, &inputs)
    }

    /// From left to right: the place's parts, its old value if there is an operator, then the right side.
    pub fn assign(&mut self, place: &Place, op: Option<(BinaryOp, Span)>, right: &Expr) -> Node {
        let (ty, span) = (place.ty, place.span);
        let (get, set, mut inputs) = match &place.kind {
            &PlaceKind::Local(local) => {
                let value = self.assigned(op, ty, right, |builder| builder.local(local));
                self.set_local(local, value);
                return self.nothing;
            }
            PlaceKind::Pointee(pointer) => {
                let pointer = self.expr(pointer);
                let value = self.assigned(op, ty, right, |builder| builder.peek(pointer, ty, span));
                self.poke(pointer, value, ty, span);
                return self.nothing;
            }
            &PlaceKind::Static(index) => {
                let global = EntityRef::new(index);
                (Op::GlobalGet(global), Op::GlobalSet(global), Vec::new())
            }
            PlaceKind::Field(owner, field) => {
                let field = self.field(owner.ty, *field);
                (Op::GetField(field), Op::SetField(field), vec![self.expr(owner)])
            }
            PlaceKind::Element(array, index) => (
                Op::GetElement(storage(ty)),
                Op::SetElement(storage(ty)),
                vec![self.expr(array), self.index(index)],
            ),
        };
        let check = |builder: &mut Self, inputs: &mut Vec<Node>| {
            if let PlaceKind::Element(sequence, _) = &place.kind {
                *inputs = builder.checked(inputs[0], sequence.ty, inputs[1], span).into();
            }
        };
        let value = self.assigned(op, ty, right, |builder| {
            check(builder, &mut inputs);
            builder.emit(span, get, ty, &inputs)
        });
        if op.is_none() {
            check(self, &mut inputs);
        }
        inputs.push(value);
        self.emit(span, set, Type::Unit, &inputs);
        self.nothing
    }

    fn assigned(
        &mut self,
        op: Option<(BinaryOp, Span)>,
        ty: Type,
        right: &Expr,
        old: impl FnOnce(&mut Self) -> Node,
    ) -> Node {
        let Some((op, span)) = op else { return self.expr(right) };
        let old = old(self);
        self.binary(op, old, ty, right, span)
    }
}

/// Whether a new array already holds this value.
fn is_zero(element: &Expr, storage: Storage) -> bool {
    match *element.kind {
        Kind::Constant(Constant::Text(_)) => false,
        Kind::Constant(constant) => bits(constant, storage.ty()) == 0,
        _ => false,
    }
}
