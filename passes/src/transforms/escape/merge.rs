//! Merges the states of a block's incoming edges, by matching their virtual objects one to one.

use super::heap::{Editor, Heap, Object, Value};
use super::report::{Cause, Why};
use tare::ir::{Block, Node};

/// Materializing one object can invalidate the match of another. After this many tries, all objects
/// are materialized.
const MAX_TRIES: usize = 4;

/// What one edge brings to a block.
#[derive(Clone)]
pub(super) struct Arrival {
    /// The edge, as its source and its index there. `None` for what a loop's header assumed.
    pub edge: Option<(Block, usize)>,
    /// The block's live names, then the arguments for those of its parameters that are names.
    pub roots: Vec<Value>,
    pub heap: Heap,
}

/// A root, or a slot of a matched object.
#[derive(Clone, Copy)]
pub(super) enum Cell {
    Root(usize),
    Slot { object: usize, slot: usize },
}

/// The objects that stay virtual.
pub(super) struct Matching {
    /// For each one, its index in each arrival's heap.
    pub members: Vec<Vec<usize>>,
    /// All cells, roots first, each with the matched object that it holds on every edge. A cell
    /// without one is real on every edge.
    pub cells: Vec<(Cell, Option<usize>)>,
}

impl Matching {
    /// Matches what it can, and materializes the rest on the edges. `must_be_real` may give a reason
    /// against keeping an object of the first arrival in a cell. `at` stands for the place.
    pub fn new(
        arrivals: &mut [Arrival],
        at: Node,
        editor: &mut Editor,
        must_be_real: impl Fn(Cell, &Object) -> Option<Why>,
    ) -> Matching {
        for tries in 0.. {
            let refuse = |cell, object: &Object| {
                must_be_real(cell, object).or((tries >= MAX_TRIES).then_some(Why::Merged))
            };
            if let Some(matching) = Matching::attempt(arrivals, at, editor, refuse) {
                return matching;
            }
        }
        unreachable!("once all is refused, a try leaves nothing virtual and the next succeeds")
    }

    /// `None` if it had to materialize something.
    fn attempt(
        arrivals: &mut [Arrival],
        at: Node,
        editor: &mut Editor,
        refuse: impl Fn(Cell, &Object) -> Option<Why>,
    ) -> Option<Matching> {
        let cells = (0..arrivals[0].roots.len()).map(|root| (Cell::Root(root), None)).collect();
        let mut this = Matching { members: Vec::new(), cells };
        let mut matched: Vec<Vec<Option<usize>>> =
            arrivals.iter().map(|arrival| vec![None; arrival.heap.objects.len()]).collect();
        let (mut next, mut is_settled, mut held) = (0, true, Vec::new());
        while let Some(&(cell, _)) = this.cells.get(next) {
            next += 1;
            held.clear();
            for way in 0..arrivals.len() {
                if let Value::Virtual(index) = this.value(arrivals, way, cell) {
                    held.push(index);
                }
            }
            if held.is_empty() {
                continue;
            }
            let object = |way: usize| &arrivals[way].heap.objects[held[way]];
            let shape = |way| (editor.graph.op(object(way).origin), object(way).slots.len());
            let is_alike =
                |way| shape(way) == shape(0) && matched[way][held[way]] == matched[0][held[0]];
            let refusal = match held.len() == arrivals.len() && (1..held.len()).all(is_alike) {
                true => refuse(cell, object(0)),
                false => Some(Why::Merged),
            };
            if let Some(why) = refusal {
                is_settled = false;
                for way in 0..arrivals.len() {
                    let value = this.value(arrivals, way, cell);
                    arrivals[way].materialize(value, Cause { at, why }, editor);
                }
                continue;
            }
            if matched[0][held[0]].is_none() {
                let (slots, object) = (0..object(0).slots.len(), this.members.len());
                this.cells.extend(slots.map(|slot| (Cell::Slot { object, slot }, None)));
                held.iter().zip(&mut matched).for_each(|(&index, way)| way[index] = Some(object));
                this.members.push(held.clone());
            }
            this.cells[next - 1].1 = matched[0][held[0]];
        }
        is_settled.then_some(this)
    }

    /// What a cell holds on one way in.
    pub fn value(&self, arrivals: &[Arrival], way: usize, cell: Cell) -> Value {
        let Arrival { roots, heap, .. } = &arrivals[way];
        heap.current(match cell {
            Cell::Root(root) => roots[root],
            Cell::Slot { object, slot } => heap.objects[self.members[object][way]].slots[slot],
        })
    }

    /// The node that a real cell holds on one way in.
    pub fn node(&self, arrivals: &[Arrival], way: usize, cell: Cell) -> Node {
        arrivals[way].heap.node(self.value(arrivals, way, cell))
    }
}

impl Arrival {
    /// Allocates on the edge, which gets a block of its own if its source has other edges.
    fn materialize(&mut self, value: Value, cause: Cause, editor: &mut Editor) {
        self.heap.materialize(value, cause, editor);
        let (graph, emitted) = (&mut *editor.graph, editor.emitted.drain(..));
        let Some((source, index)) = self.edge.as_mut().filter(|_| emitted.len() > 0) else {
            return;
        };
        if graph.edges(*source).len() > 1 {
            let is_cold =
                graph.is_cold(*source) || graph.is_cold(graph.edges(*source)[*index].target());
            let between = graph.split_edge(*source, *index);
            graph.set_cold(between, is_cold);
            (*source, *index) = (between, 0);
        }
        emitted.for_each(|node| graph.append(*source, node));
    }
}
