//! The abstract heap of virtual objects at one program point, and their materialization.

use super::report::{Cause, Fates, Life};
use smallvec::SmallVec;
use tare::ir::{Graph, Module, Node, Op, Type};

/// Objects that refer to each other by index.
#[derive(Clone, Default)]
pub(super) struct Heap {
    pub objects: Vec<Object>,
}

/// What a name, a field or an element holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Real(Node),
    /// An index into the heap. The object may have been materialized since; see [`Heap::current`].
    Virtual(usize),
}

#[derive(Clone)]
pub(super) struct Object {
    /// The `New` or `NewArray` that made it; after a merge, the one on the first path.
    pub origin: Node,
    /// Its fields or elements.
    pub slots: SmallVec<[Value; 4]>,
    /// The node that allocates it, once there is one.
    pub real: Option<Node>,
    /// Whether we are still in the origin's block, where the origin itself can allocate it.
    pub is_at_home: bool,
    pub life: Life,
}

/// The state that materialization modifies.
pub(super) struct Editor<'a> {
    pub graph: &'a mut Graph,
    pub module: &'a Module,
    pub fates: Fates,
    /// Fixed nodes that wait to be put in a block.
    pub emitted: Vec<Node>,
}

impl Heap {
    /// The value as it is now: `Virtual` only if the object still is.
    #[inline]
    pub fn current(&self, value: Value) -> Value {
        match value {
            Value::Virtual(index) => self.objects[index].real.map_or(value, Value::Real),
            Value::Real(_) => value,
        }
    }

    /// A heap of just the virtual objects that `roots` reach. The roots are renumbered for it.
    /// `copies` is scratch space, all `None` before and after.
    pub fn extract(&self, roots: &mut [Value], copies: &mut Vec<Option<usize>>) -> Heap {
        copies.resize(copies.len().max(self.objects.len()), None);
        let mut originals = SmallVec::<[usize; 16]>::new();
        let mut renumber = |value, originals: &mut SmallVec<_>| match self.current(value) {
            Value::Virtual(index) => Value::Virtual(*copies[index].get_or_insert_with(|| {
                originals.push(index);
                originals.len() - 1
            })),
            real => real,
        };
        roots.iter_mut().for_each(|root| *root = renumber(*root, &mut originals));
        let mut objects = Vec::with_capacity(originals.len());
        while let Some(&index) = originals.get(objects.len()) {
            let object = &self.objects[index];
            let slots = object.slots.iter().map(|&slot| renumber(slot, &mut originals)).collect();
            objects.push(Object { slots, is_at_home: false, ..*object });
        }
        originals.iter().for_each(|&index| copies[index] = None);
        Heap { objects }
    }

    /// The fields and elements of all its objects, and one for each object.
    pub fn size(&self) -> usize {
        self.objects.iter().map(|object| 1 + object.slots.len()).sum()
    }

    /// The node for a value. A virtual object is allocated, after those that it holds.
    pub fn materialize(&mut self, value: Value, cause: Cause, editor: &mut Editor) -> Node {
        let root = match self.current(value) {
            Value::Real(node) => return node,
            Value::Virtual(index) => index,
        };
        // An object gets its node when it is entered, and is emitted when it is left. A slot that
        // leads back to an entered object closes a cycle, and is written last.
        let (mut open, mut cycles) = (rustc_hash::FxHashSet::default(), Vec::new());
        let mut stack = vec![(root, 0)];
        let node = self.enter(root, cause, editor);
        open.insert(root);
        while let Some((index, next)) = stack.pop() {
            let Some(&slot) = self.objects[index].slots.get(next) else {
                open.remove(&index);
                self.emit(index, editor);
                continue;
            };
            stack.push((index, next + 1));
            let Value::Virtual(inner) = slot else { continue };
            if open.contains(&inner) {
                cycles.push((index, next, self.node(slot)));
                self.objects[index].slots[next] = Value::Real(editor.graph.constant(Type::Ref, 0));
            } else if self.objects[inner].real.is_none() {
                self.enter(inner, cause.inherited(), editor);
                open.insert(inner);
                stack.push((inner, 0));
            }
        }
        for (index, slot, value) in cycles {
            editor.write(self.node(Value::Virtual(index)), slot, value);
        }
        node
    }

    /// The node for a value that is not virtual.
    pub fn node(&self, value: Value) -> Node {
        match self.current(value) {
            Value::Real(node) => node,
            Value::Virtual(_) => unreachable!("it was materialized first"),
        }
    }

    fn enter(&mut self, index: usize, cause: Cause, editor: &mut Editor) -> Node {
        let (object, graph) = (&mut self.objects[index], &mut *editor.graph);
        editor.fates.escapes(object.life, cause);
        // Keeping the id keeps the node's place in the schedule.
        let node = match object.is_at_home {
            true => object.origin,
            false => graph.add(graph.op(object.origin), Type::Ref, &[], graph.pos(object.origin)),
        };
        *object.real.insert(node)
    }

    fn emit(&self, index: usize, editor: &mut Editor) {
        let node = self.node(Value::Virtual(index));
        let values: SmallVec<[Node; 8]> =
            self.objects[index].slots.iter().map(|&slot| self.node(slot)).collect();
        editor.emitted.push(node);
        let op = editor.graph.op(node);
        if let Op::New(_) = op {
            return editor.graph.rewrite(node, op, &values);
        }
        let length = editor.graph.int_constant(Type::I64, values.len() as i64);
        editor.graph.rewrite(node, op, &[length]);
        for (slot, value) in values.into_iter().enumerate() {
            if editor.graph.bits(value) != Some(0) {
                editor.write(node, slot, value);
            }
        }
    }
}

impl Editor<'_> {
    /// Emits a write to a field or element of what `allocation` made.
    fn write(&mut self, allocation: Node, slot: usize, value: Node) {
        let graph = &mut *self.graph;
        let pos = graph.pos(allocation);
        self.emitted.push(match graph.op(allocation) {
            Op::New(class) => {
                let op = Op::SetField(self.module.classes[class].fields[slot]);
                graph.add(op, Type::None, &[allocation, value], pos)
            }
            op => {
                let storage =
                    op.new_elements(self.module).expect("only allocations make virtual objects");
                let index = graph.int_constant(Type::I64, slot as i64);
                graph.add(Op::InitElement(storage), Type::None, &[allocation, index, value], pos)
            }
        });
    }
}
