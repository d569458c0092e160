//! Whole-program analysis: which classes are instantiated, and which fields and globals are never
//! written.
//!
//! This is flow-insensitive, like rapid type analysis. A front end records each allocation and each
//! write while it scans the bodies. Other modules could allocate or write objects too, so the facts
//! about objects are used only if the module is [closed](Module::is_closed).

use super::{ConstExpr, ConstOp, Form, Item};
use crate::{
    Alias, ClassId, FieldId, GlobalId, Graph, HeapType, Module, Node, Op, RefType, SecondaryMap,
    Storage, Type,
};
use rustc_hash::FxHashSet;

/// A query gives up if it would have to look at more classes than this.
const MAX_CLASSES: usize = 64;

#[derive(Default)]
pub(crate) struct WholeProgram {
    /// Whether every body has been noted.
    pub is_scanned: bool,
    /// Whether a dump says that its original program was not closed. The dump alone might look
    /// closed.
    pub is_open: bool,
    /// For each instantiated class, each field's initial value, if all allocations use the same
    /// constant.
    pub first_values: SecondaryMap<ClassId, Option<Vec<Option<ConstOp>>>>,
    pub written: FxHashSet<Alias>,
    /// The instantiated classes, in preorder of the class hierarchy. `runs` has the start and the
    /// length of each class's subtree in this list.
    made: Vec<ClassId>,
    runs: SecondaryMap<ClassId, (u32, u32)>,
}

impl Module {
    /// Records an allocation. For a struct, `values` has each field's initial value if that is a
    /// constant.
    pub fn note_made(&mut self, class: ClassId, values: impl IntoIterator<Item = Option<ConstOp>>) {
        let fields = self.classes[class].fields.iter().map(|&field| self.fields[field].storage);
        let stored = fields.zip(values).map(|(storage, value)| Some(value?.stored_in(storage)));
        match &mut self.whole.first_values[class] {
            Some(known) => known
                .iter_mut()
                .zip(stored)
                .for_each(|(known, value)| *known = known.filter(|_| *known == value)),
            first => *first = Some(stored.collect()),
        }
    }

    /// Notes a write to a field or a global.
    pub fn note_written(&mut self, place: Alias) {
        self.whole.written.insert(place);
    }

    /// Says that every body has been noted.
    pub fn note_scanned(&mut self) {
        self.whole.is_scanned = true;
    }

    pub(super) fn note_node(&mut self, graph: &Graph, node: Node) {
        match graph.op(node) {
            Op::New(class) | Op::NewArray(class) => self.note_made(
                class,
                graph.inputs(node).map(|input| graph.as_constant(graph.identity(input))),
            ),
            Op::SetField(field) => self.note_written(Alias::Field(field)),
            Op::GlobalSet(global) => self.note_written(Alias::Global(global)),
            _ => {}
        }
    }

    /// Adds what constant expressions make, and orders the classes. O(classes + expressions).
    pub(super) fn finish_whole_program(&mut self) {
        if !self.whole.is_scanned {
            return;
        }
        let statics = std::mem::take(&mut self.statics);
        for object in statics.values() {
            self.note_made(object.class, object.values.iter().copied().map(Some));
        }
        self.statics = statics;
        let long: Vec<ConstExpr> = self
            .const_exprs()
            .filter(|expr| {
                expr.len() > 1 || matches!(expr[..], [ConstOp::New(_) | ConstOp::NewFixed(..)])
            })
            .cloned()
            .collect();
        long.iter().for_each(|expr| self.note_expression(expr));
        for (_, item) in &self.exports {
            if let Item::Global(global) = *item {
                self.whole.written.insert(Alias::Global(global));
            }
        }
        self.order_classes();
    }

    fn note_expression(&mut self, expr: &ConstExpr) {
        let mut stack = Vec::new();
        for &step in expr {
            let (class, operands) = match step {
                ConstOp::New(class) => (Some(class), self.classes[class].fields.len()),
                ConstOp::NewFilled(class) => (Some(class), 2),
                ConstOp::NewFixed(class, len) => (Some(class), len as usize),
                ConstOp::Int(..) => (None, 2),
                ConstOp::I31 | ConstOp::Reinterpret(_) => (None, 1),
                _ => (None, 0),
            };
            let values = stack.split_off(stack.len() - operands);
            class.inspect(|&class| self.note_made(class, values));
            stack.push(step.is_constant().then_some(step));
        }
    }

    /// Fills `made` and `runs`. A parent has a lower id than its subclasses, so a backward sweep
    /// sizes each subtree and a forward sweep places it.
    fn order_classes(&mut self) {
        let parents: Vec<_> = self
            .classes
            .keys()
            .map(|class| match self.parent(HeapType::Class(class)) {
                HeapType::Class(parent) => (class, Some(parent)),
                _ => (class, None),
            })
            .collect();
        let WholeProgram { first_values, made, runs, .. } = &mut self.whole;
        for &(class, parent) in parents.iter().rev() {
            runs[class].1 += u32::from(first_values[class].is_some());
            parent.inspect(|&parent| runs[parent].1 += runs[class].1);
        }
        let (mut next_in, mut total) = (SecondaryMap::<ClassId, u32>::new(), 0);
        for (class, parent) in parents {
            let next = parent.map_or(&mut total, |parent| &mut next_in[parent]);
            runs[class].0 = std::mem::replace(next, *next + runs[class].1);
            next_in[class] = runs[class].0 + u32::from(first_values[class].is_some());
            made.resize(total as usize, class);
            if first_values[class].is_some() {
                made[runs[class].0 as usize] = class;
            }
        }
    }

    /// The instantiated classes that a reference of this type can point to, if those are known.
    pub fn made_as(&self, ty: RefType) -> Option<&[ClassId]> {
        let HeapType::Class(class) = ty.heap() else { return None };
        if !self.whole.is_scanned
            || !self.is_closed()
            || matches!(self.form(class), Form::Exception(..))
        {
            return None;
        }
        let (start, all) = self.whole.runs[class];
        let count =
            if ty.is_exact() { self.whole.first_values[class].is_some().into() } else { all };
        Some(&self.whole.made[start as usize..(start + count) as usize])
    }

    /// Whether a field keeps its initial value, because it is declared immutable or is never
    /// written.
    pub fn is_constant_field(&self, field: FieldId) -> bool {
        let is_own = || self.made_as(RefType::exact(self.fields[field].class)).is_some();
        !self.member(field).is_mutable
            || is_own() && !self.whole.written.contains(&Alias::Field(field))
    }

    /// The value that a field has in every object of a type, if there is one.
    pub fn constant_in(&self, ty: RefType, field: FieldId) -> Option<ConstOp> {
        let classes = self
            .made_as(ty)
            .filter(|classes| classes.len() <= MAX_CLASSES && self.is_constant_field(field))?;
        let index = self.fields[field].index as usize;
        let value = |&class: &ClassId| {
            self.classes[class].fields.get(index).filter(|&&own| own == field)?;
            self.whole.first_values[class].as_ref()?[index]
        };
        let first = value(classes.first()?)?;
        classes[1..].iter().all(|class| value(class) == Some(first)).then_some(first)
    }

    /// Whether a global keeps its initial value, because it is declared immutable or is never
    /// written.
    pub fn is_constant_global(&self, id: GlobalId) -> bool {
        let global = &self.globals[id];
        !global.mutable
            || self.whole.is_scanned
                && global.import.is_none()
                && !self.whole.written.contains(&Alias::Global(id))
    }
}

impl ConstOp {
    /// Whether a graph can hold it as one node.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, ConstOp::Value(..) | ConstOp::Function(_) | ConstOp::Static(_))
    }

    /// The value as it reads back from a field or an element with this storage.
    #[must_use]
    pub fn stored_in(self, storage: Storage) -> ConstOp {
        match (self, storage) {
            (ConstOp::Value(ty, bits), Storage::U8) => ConstOp::Value(ty, bits & 0xff),
            (ConstOp::Value(ty, bits), Storage::U16) => ConstOp::Value(ty, bits & 0xffff),
            _ => self,
        }
    }
}

impl Graph {
    /// The node as a step of a constant expression, if it is a number, null, a function or a static.
    #[inline]
    pub fn as_constant(&self, node: Node) -> Option<ConstOp> {
        match self.op(node) {
            Op::Static(object) => Some(ConstOp::Static(object)),
            Op::FuncRef(function) => Some(ConstOp::Function(function)),
            _ => Some(ConstOp::Value(self.ty(node), self.bits(node)?)),
        }
    }

    /// The reverse of [`as_constant`](Graph::as_constant).
    pub fn add_constant(&mut self, value: ConstOp) -> Option<Node> {
        Some(match value {
            ConstOp::Value(ty, bits) => self.constant(ty, bits),
            ConstOp::Static(object) => {
                self.add(Op::Static(object), Type::Ref, &[], Default::default())
            }
            ConstOp::Function(function) => {
                self.add(Op::FuncRef(function), Type::FuncRef, &[], Default::default())
            }
            _ => return None,
        })
    }
}
