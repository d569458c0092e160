//! The transfer function of escape analysis: the effect of each node on the virtual objects.

use super::Walk;
use crate::transforms::escape::heap::{Object, Value};
use crate::transforms::escape::names::known_size;
use crate::transforms::escape::report::{Cause, Why};
use tare::ir::{Cond, Node, Op, RefType, Storage, Type};
use tare::pass::alias::as_stored;

impl Walk<'_> {
    /// Carries out a fixed node on the virtual objects, or else keeps it.
    pub(super) fn visit(&mut self, node: Node) {
        if !self.simulate(node) {
            self.let_inputs_escape(node);
            self.editor.emitted.push(node);
        }
        if self.editor.graph.ty(node) == Type::Ref {
            self.settle_tests(node);
        }
    }

    /// Whether the node was done at compile time.
    fn simulate(&mut self, node: Node) -> bool {
        let graph = &*self.editor.graph;
        match graph.op(node) {
            op if op.is_allocation() && self.names.contains(node) => self.allocate(node),
            op if op.is_alias() => match (self.value(graph.input(node, 0)), op) {
                (Value::Virtual(index), Op::Cast(target))
                    if self.is_of(index, target) != Some(true) =>
                {
                    return false;
                }
                (object @ Value::Virtual(_), _) => self.define(node, object),
                (Value::Real(_), _) => return false,
            },
            Op::GetField(_) | Op::GetElement(_) => {
                let Some((object, slot, storage)) = self.slot_of(node) else { return false };
                match self.heap.current(self.heap.objects[object].slots[slot]) {
                    Value::Real(value) => {
                        let value = as_stored(self.editor.graph, value, storage);
                        self.define(node, Value::Real(value));
                    }
                    inner => self.define(node, inner),
                }
            }
            Op::SetField(_) | Op::SetElement(_) | Op::InitElement(_) => {
                let Some((object, slot, _)) = self.slot_of(node) else { return false };
                let value = graph.inputs(node).next_back().expect("a write ends with its value");
                self.heap.objects[object].slots[slot] = self.value(value);
            }
            _ => return false,
        }
        true
    }

    fn allocate(&mut self, node: Node) {
        let graph = &mut *self.editor.graph;
        let slots = if let Some(storage) = graph.op(node).new_elements(self.editor.module) {
            let length = known_size(graph, self.editor.module, node).expect("it is a name");
            smallvec::smallvec![Value::Real(graph.constant(storage.ty(), 0)); length]
        } else {
            self.editor.graph.inputs(node).map(|input| self.value(input)).collect()
        };
        let life = self.editor.fates.begin(node);
        self.heap.objects.push(Object { origin: node, slots, real: None, is_at_home: true, life });
        self.define(node, Value::Virtual(self.heap.objects.len() - 1));
    }

    /// Records the value of a node that is being removed.
    fn define(&mut self, node: Node, mut value: Value) {
        if let Some(why) = Why::of(self.names.kind(node)) {
            let cause = Cause { at: node, why };
            value = Value::Real(self.heap.materialize(value, cause, &mut self.editor));
        }
        if let Value::Real(real) = value {
            self.editor.graph.replace(node, real);
        }
        self.values[node] = Some(value);
    }

    /// The virtual object and the slot that a read or write names. Code under a test that always
    /// fails may name one that the object lacks.
    fn slot_of(&self, node: Node) -> Option<(usize, usize, Storage)> {
        let graph = &*self.editor.graph;
        let Value::Virtual(index) = self.value(graph.input(node, 0)) else { return None };
        let object = &self.heap.objects[index];
        match (graph.op(node), graph.op(object.origin)) {
            (Op::GetField(field) | Op::SetField(field), Op::New(class)) => {
                let (all, &tare::ir::module::Field { index: slot, storage, .. }) =
                    (&self.editor.module.classes[class].fields, &self.editor.module.fields[field]);
                (all.get(slot as usize) == Some(&field)).then_some((index, slot as usize, storage))
            }
            (
                Op::GetElement(storage) | Op::SetElement(storage) | Op::InitElement(storage),
                made,
            ) if made.new_elements(self.editor.module) == Some(storage) => {
                let slot = usize::try_from(graph.int(graph.input(node, 1))?).ok()?;
                (slot < object.slots.len()).then_some((index, slot, storage))
            }
            _ => None,
        }
    }

    pub(super) fn let_inputs_escape(&mut self, user: Node) {
        let count = self.editor.graph.inputs(user).len();
        for index in 0..count {
            let input = self.editor.graph.input(user, index);
            if self.names.contains(input) {
                let cause = Cause { at: user, why: Why::Used };
                let real = self.heap.materialize(self.value(input), cause, &mut self.editor);
                self.editor.graph.set_input(user, index, real);
            }
        }
    }

    /// Folds the pure tests whose last-defined input is `anchor`. If a test cannot be folded, its
    /// inputs are materialized.
    pub(super) fn settle_tests(&mut self, anchor: Node) {
        for &test in &self.names.tests[anchor] {
            match self.answer(test) {
                Some(answer) => self.editor.graph.rewrite_as_constant(test, answer),
                None => self.let_inputs_escape(test),
            }
        }
    }

    fn is_of(&self, object: usize, target: RefType) -> Option<bool> {
        let (Op::New(class) | Op::NewArray(class)) =
            self.editor.graph.op(self.heap.objects[object].origin)
        else {
            return None;
        };
        self.editor.module.is_instance(class, target)
    }

    fn answer(&self, test: Node) -> Option<u128> {
        let graph = &*self.editor.graph;
        let first = self.value(graph.input(test, 0));
        if let Op::Compare(cond) = graph.op(test) {
            // No real reference can be to an object that has not been allocated yet.
            let second = self.value(graph.input(test, 1));
            let is_known =
                matches!((first, second), (Value::Virtual(_), _) | (_, Value::Virtual(_)));
            return is_known.then_some(((first == second) == (cond == Cond::Eq)).into());
        }
        let Value::Virtual(index) = first else { return None };
        let object = &self.heap.objects[index];
        match (graph.op(test), graph.op(object.origin)) {
            (Op::Test(target), _) => self.is_of(index, target).map(u128::from),
            (Op::ArrayLen, Op::NewArray(_)) => Some(object.slots.len() as u128),
            _ => None,
        }
    }
}
