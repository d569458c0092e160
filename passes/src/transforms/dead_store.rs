//! Dead store elimination: a write goes if every path overwrites it before anyone can look.
//!
//! The blocks are visited backwards with a list of the locations that are sure to be overwritten.
//! A read ends the entries that it may overlap. State can be seen after a trap, so whatever may
//! trap ends them all, as do calls, output, returns and back edges; with no back edge crossed, the
//! nodes in a location keep their values. A store to linear memory may itself trap. It goes only if
//! the store that overwrites it is the next effect in its block: that one then traps in its stead,
//! and takes its position. The list is short, so this is O(nodes + edges).

use tare::ir::{Alias, Effect, Graph, Module, Node, SideTable};
use tare::pass::alias::{Classes, Location};
use tare::{Context, Pass, Remarks};

const MAX_PENDING: usize = 16;

pub struct DeadStore;

impl Pass for DeadStore {
    fn name(&self) -> &'static str {
        "dead-store"
    }

    fn description(&self) -> &'static str {
        "drops writes that are overwritten unseen"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let mut ahead = Ahead { module: context.module(), writes: Vec::new(), remarks };
        // A back edge's target has not been visited yet, so it promises nothing.
        let (mut saved, mut at_start) = (Vec::new(), SideTable::new(graph.block_count(), 0..0));
        for block in graph.reverse_postorder().into_iter().rev() {
            let mut promised =
                graph.edges(block).iter().map(|edge| &saved[at_start[edge.target()].clone()]);
            ahead.writes.clear();
            ahead.writes.extend_from_slice(promised.next().unwrap_or(&[]));
            for others in promised {
                ahead.writes.retain(|(at, _)| others.iter().any(|(other, _)| other == at));
            }
            for index in (0..graph.body(block).len()).rev() {
                ahead.visit(graph, graph.body(block)[index]);
            }
            ahead.forget_linear_memory();
            at_start[block] = saved.len()..saved.len() + ahead.writes.len();
            saved.extend_from_slice(&ahead.writes);
        }
    }
}

struct Ahead<'a> {
    module: &'a Module,
    /// The locations that will be overwritten unseen, each with a write that does it.
    writes: Vec<(Location, Node)>,
    remarks: &'a mut Remarks,
}

impl Ahead<'_> {
    #[inline]
    fn visit(&mut self, graph: &mut Graph, node: Node) {
        let (op, module) = (graph.op(node), self.module);
        match (op.effect(), Location::of(graph, node)) {
            (Effect::Write(_), Some(location)) => self.write(graph, node, location),
            _ if op.can_trap() => self.writes.clear(),
            (Effect::Read(_), Some(read)) => {
                self.writes.retain(|(at, _)| !at.may_overlap(&read, graph, module));
            }
            (Effect::Read(class), None) => {
                let read = Classes::of(class, module);
                self.writes.retain(|(at, _)| !Classes::of(at.class(), module).intersects(read));
            }
            (Effect::Anchor | Effect::Allocate, _) => {}
            _ => self.writes.clear(),
        }
    }

    fn write(&mut self, graph: &mut Graph, node: Node, location: Location) {
        if let Some(&(_, later)) = self.writes.iter().find(|(at, _)| *at == location) {
            self.remarks.applied(graph, node, || {
                let place = self.module.place(graph.site(graph.pos(later)));
                format!("this write goes: the one at {place} overwrites it")
            });
            if location.class() == Alias::Memory {
                graph.set_pos(later, graph.pos(node));
            }
            return graph.remove(node);
        }
        if graph.op(node).can_trap() {
            self.writes.clear();
        }
        self.forget_linear_memory();
        if self.writes.len() == MAX_PENDING {
            self.writes.remove(0);
        }
        self.writes.push((location, node));
    }

    fn forget_linear_memory(&mut self) {
        self.writes.retain(|(at, _)| at.class() != Alias::Memory);
    }
}
