//! One attempt of the analysis. It carries the virtual objects from block to block, and rewrites
//! the graph as it goes.

mod nodes;

use super::Refuted;
use super::heap::{Editor, Heap, Object, Value};
use super::merge::{Arrival, Cell, Matching};
use super::names::Names;
use super::report::{Cause, Fates, Why};
use rustc_hash::FxHashMap;
use tare::ir::edit::retain_params;
use tare::ir::{Block, Cfg, Graph, Module, Node, SideTable};

pub(super) struct Walk<'a> {
    editor: Editor<'a>,
    names: &'a Names,
    refuted: &'a Refuted,
    /// The objects, fields and elements that may stay virtual past the end of a block.
    max_carried: usize,
    /// The objects at the point that we have reached.
    heap: Heap,
    /// What the live names hold there. A node that is some value's `Real` always holds itself, so
    /// it does no harm to look up an input that has been replaced already.
    values: SideTable<Node, Option<Value>>,
    /// What the edges visited so far bring to each block.
    waiting: SideTable<Block, Vec<Arrival>>,
    assumptions: FxHashMap<Block, Assumption>,
    /// The parameters that held virtual objects.
    dissolved: SideTable<Node, bool>,
    newly_refuted: Vec<(Block, Node)>,
    scratch: Vec<Option<usize>>,
}

/// The state at a loop's header, which its back edges must match.
struct Assumption {
    state: Arrival,
    /// For each cell, where its value is passed.
    passing: Vec<Passing>,
}

#[derive(Clone, Copy)]
enum Passing {
    /// It is virtual, or the same on all edges.
    Nowhere,
    /// In the parameter with this index.
    Param(usize),
    /// In a parameter that we added.
    Added,
}

pub(super) struct Outcome {
    /// Loops' assumptions that failed. If there are any, the graph is broken.
    pub refuted: Vec<(Block, Node)>,
    pub fates: Fates,
}

impl<'a> Walk<'a> {
    pub fn new(
        graph: &'a mut Graph,
        module: &'a Module,
        names: &'a Names,
        refuted: &'a Refuted,
        max_carried: usize,
    ) -> Walk<'a> {
        Walk {
            heap: Heap::default(),
            values: SideTable::new(graph.node_count(), None),
            waiting: SideTable::new(graph.block_count(), Vec::new()),
            assumptions: FxHashMap::default(),
            dissolved: SideTable::new(graph.node_count(), false),
            newly_refuted: Vec::new(),
            scratch: Vec::new(),
            editor: Editor { graph, module, fates: Fates::default(), emitted: Vec::new() },
            names,
            refuted,
            max_carried,
        }
    }

    pub fn run(mut self) -> Outcome {
        let (mut body, mut param_names) = (Vec::new(), Vec::new());
        let (graph, names) = (&*self.editor.graph, self.names);
        for &block in names.cfg.order() {
            let params = graph.params(block).iter().copied().enumerate();
            param_names.extend(params.filter(|&(_, p)| names.contains(p)).map(|p| (block, p)));
        }
        let param_names = ParamNames::new(graph.block_count(), param_names.iter().copied());
        for &block in names.cfg.order() {
            self.enter(block, &param_names[block]);
            body.clear();
            body.extend_from_slice(self.editor.graph.body(block));
            body.iter().for_each(|&node| self.visit(node));
            self.leave(block, &param_names);
        }
        if self.newly_refuted.is_empty() {
            let cfg = Cfg::new(self.editor.graph);
            retain_params(self.editor.graph, &cfg, |_, param| {
                self.dissolved.get(param) != Some(&true)
            });
        }
        Outcome { refuted: self.newly_refuted, fates: self.editor.fates }
    }

    /// The abstract value of a node at the current point.
    #[inline]
    fn value(&self, node: Node) -> Value {
        let held = self.values.get(node).copied().flatten();
        held.map_or(Value::Real(node), |value| self.heap.current(value))
    }

    fn enter(&mut self, block: Block, params: &[(usize, Node)]) {
        self.heap.objects.clear();
        let own_params = self.editor.graph.params(block).len();
        let mut arrivals = std::mem::take(&mut self.waiting[block]);
        if !arrivals.is_empty() {
            self.merge(block, params, &mut arrivals);
        }
        for index in 0..own_params {
            self.settle_tests(self.editor.graph.params(block)[index]);
        }
    }

    fn merge(&mut self, block: Block, params: &[(usize, Node)], arrivals: &mut [Arrival]) {
        let (names, refuted, live) = (self.names, self.refuted, &self.names.live[block]);
        let mut cycles =
            names.cfg.incoming(block).iter().filter(|way| names.cfg.is_retreating(way.0, block));
        let is_header = cycles.clone().next().is_some();
        let is_irreducible = cycles.any(|way| !names.dominators.dominates(block, way.0));
        let param = |root: usize| root.checked_sub(live.len()).map(|index| params[index]);
        let name = |root: usize| param(root).map_or_else(|| live[root], |(_, param)| param);
        let must_be_real = |cell, object: &Object| {
            let is_refuted = || refuted.all || refuted.objects.contains(&(block, object.origin));
            let forced =
                if let Cell::Root(root) = cell { Why::of(names.kind(name(root))) } else { None };
            forced.or((is_irreducible || is_header && is_refuted()).then_some(Why::Loop))
        };
        let at = self.place_of(block);
        let matching = Matching::new(arrivals, at, &mut self.editor, must_be_real);
        for members in &matching.members {
            let lives = arrivals.iter().zip(members).map(|(way, &at)| way.heap.objects[at].life);
            let life = self.editor.fates.merge(lives, is_header);
            self.heap.objects.push(Object { life, ..arrivals[0].heap.objects[members[0]].clone() });
        }

        let (mut roots, mut passing) = (Vec::new(), Vec::new());
        for &(cell, object) in &matching.cells {
            let own = if let Cell::Root(root) = cell { param(root) } else { None };
            let (value, passed) = match (object, own) {
                (Some(object), _) => {
                    own.inspect(|&(_, param)| self.dissolved[param] = true);
                    (Value::Virtual(object), Passing::Nowhere)
                }
                (None, Some((index, param))) => (Value::Real(param), Passing::Param(index)),
                (None, None) => {
                    let first = matching.node(arrivals, 0, cell);
                    // A loop may write a slot. It cannot change a name from outside, but that may
                    // have been materialized elsewhere on another way into an irreducible loop.
                    let may_change = match cell {
                        Cell::Slot { .. } => is_header,
                        Cell::Root(root) => is_irreducible && first != name(root),
                    };
                    let differs = |way| matching.node(arrivals, way, cell) != first;
                    if may_change || (1..arrivals.len()).any(differs) {
                        let ty = self.editor.graph.ty(first);
                        (Value::Real(self.editor.graph.add_param(block, ty)), Passing::Added)
                    } else {
                        (Value::Real(first), Passing::Nowhere)
                    }
                }
            };
            passing.push(passed);
            match cell {
                Cell::Root(root) => {
                    self.values[name(root)] = Some(value);
                    roots.push(value);
                }
                Cell::Slot { object, slot } => self.heap.objects[object].slots[slot] = value,
            }
        }
        for way in 0..arrivals.len() {
            pass_values(self.editor.graph, &matching, arrivals, way, &passing);
        }
        if is_header {
            let state = Arrival { edge: None, roots, heap: self.heap.clone() };
            self.assumptions.insert(block, Assumption { state, passing });
        }
    }

    fn leave(&mut self, block: Block, param_names: &ParamNames) {
        let end = self.editor.graph.terminator(block);
        self.let_inputs_escape(end);
        let mut leaving = Vec::new();
        for (index, &edge) in self.editor.graph.edges(block).iter().enumerate() {
            let args = param_names[edge.target()].iter().map(|p| self.editor.graph.arg(edge, p.0));
            let carried = self.names.live[edge.target()].iter().copied().chain(args);
            let roots: Vec<Value> = carried.map(|node| self.value(node)).collect();
            if !roots.is_empty() {
                leaving.push((index, edge.target(), roots));
            }
        }
        if self.heap.size() > self.max_carried {
            let all = || leaving.iter().flat_map(|(_, _, roots)| roots.iter().copied());
            let reached = self.heap.extract(&mut all().collect::<Vec<_>>(), &mut self.scratch);
            if reached.size() > self.max_carried {
                let cause = Cause { at: end, why: Why::Crowded };
                all().for_each(|root| _ = self.heap.materialize(root, cause, &mut self.editor));
            }
        }
        self.editor.graph.set_body(block, &self.editor.emitted);
        self.editor.emitted.clear();
        for object in self.heap.objects.iter().filter(|object| object.real == Some(object.origin)) {
            self.values[object.origin] = Some(Value::Real(object.origin));
        }

        for (index, target, mut roots) in leaving {
            let heap = self.heap.extract(&mut roots, &mut self.scratch);
            let arrival = Arrival { edge: Some((block, index)), roots, heap };
            if self.names.cfg.is_retreating(block, target) {
                self.close_loop(target, arrival);
            } else {
                self.waiting[target].push(arrival);
            }
        }
    }

    /// Passes a back edge's values to the loop header. If the edge does not match the header's
    /// assumption, records the objects that refute it instead.
    fn close_loop(&mut self, header: Block, arrival: Arrival) {
        let (assumption, at) = (&self.assumptions[&header], self.place_of(header));
        let mut arrivals = [assumption.state.clone(), arrival];
        let matching = Matching::new(&mut arrivals, at, &mut self.editor, |_, _| None);
        let before = self.newly_refuted.len();
        let lost = arrivals[0].heap.objects.iter().filter(|object| object.real.is_some());
        self.newly_refuted.extend(lost.map(|object| (header, object.origin)));
        if self.newly_refuted.len() > before {
            return;
        }
        // Both matchings followed the same objects in the same order, so their cells correspond.
        pass_values(self.editor.graph, &matching, &arrivals, 1, &assumption.passing);
        for members in &matching.members {
            let life = |way: usize| arrivals[way].heap.objects[members[way]].life;
            self.editor.fates.continues(life(1), life(0));
        }
    }

    /// A node whose position stands for the start of the block.
    fn place_of(&self, block: Block) -> Node {
        let graph = &*self.editor.graph;
        graph.terminator(self.names.cfg.incoming(block)[0].0)
    }
}

/// Each block's parameters that are names, with their indices.
type ParamNames = tare::ir::Groups<Block, (usize, Node)>;

/// Sets one incoming edge's arguments for the cells that hold real values.
fn pass_values(
    graph: &mut Graph,
    matching: &Matching,
    arrivals: &[Arrival],
    way: usize,
    passing: &[Passing],
) {
    let (source, index) = arrivals[way].edge.expect("only an assumption has no edge");
    for (&(cell, _), passed) in matching.cells.iter().zip(passing) {
        let value = || matching.node(arrivals, way, cell);
        match *passed {
            Passing::Nowhere => {}
            Passing::Param(param) => graph.set_arg(graph.edges(source)[index], param, value()),
            Passing::Added => graph.push_arg(source, index, value()),
        }
    }
}
