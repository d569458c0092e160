//! Dead store elimination: removes a write if every path overwrites the location before it can be
//! observed.
//!
//! This is a backward dataflow analysis over a list of the locations that are certain to be
//! overwritten. A read removes the entries that it may alias. State is observable after a trap, so
//! anything that may trap clears the list, as do calls, output, returns and back edges. Since no
//! entry crosses a back edge, the nodes that identify a location keep their values.
//!
//! A store to linear memory may itself trap. It is removed only if the overwriting store is the
//! next effect in its block. That store then traps in its place, and takes its source position. The
//! list has a bounded length, so the pass is O(nodes + edges).

use tare::ir::{Alias, Effect, Graph, Module, Node, SideTable};
use tare::pass::PassOption;
use tare::pass::alias::{Classes, Location};
use tare::{Context, Pass, Remarks};

const PENDING: PassOption =
    PassOption::new("pending", 16, "the most later writes that are remembered").at_most(1000);

pub struct DeadStore;

impl Pass for DeadStore {
    fn name(&self) -> &'static str {
        "dead-store"
    }

    fn description(&self) -> &'static str {
        "drops writes that are overwritten unseen"
    }

    fn options(&self) -> &[PassOption] {
        &[PENDING]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let mut ahead = Ahead {
            module: context.module(),
            writes: Vec::new(),
            max_writes: context.option(PENDING),
            remarks,
        };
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
    /// The locations that will be overwritten before they are observed, each with a write that does
    /// so.
    writes: Vec<(Location, Node)>,
    max_writes: usize,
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
        self.writes.push((location, node));
        if self.writes.len() > self.max_writes {
            self.writes.remove(0);
        }
    }

    fn forget_linear_memory(&mut self) {
        self.writes.retain(|(at, _)| at.class() != Alias::Memory);
    }
}
