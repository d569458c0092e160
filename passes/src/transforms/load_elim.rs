//! Redundant load elimination and store-to-load forwarding. A read of a location whose value is
//! known is replaced by that value, and a write of the value that is already there is removed.
//!
//! The blocks are visited in reverse postorder with a list of facts, each saying that a location
//! holds a value. A write kills the facts that it may alias, and a call kills all. A merge keeps
//! the facts that hold on every edge, so their values dominate it. A loop header keeps the facts
//! whose alias class the loop never writes.
//!
//! A fact about linear memory comes from an access to the same bytes that did not trap, and memory
//! never shrinks, so the removed access could not have trapped. Only the most recent facts are
//! kept, which also keeps live ranges short. O(nodes + edges).

use std::ops::Range;
use tare::ir::{
    Access, Alias, Block, Cfg, Dominators, Effect, Graph, IntOp, Loops, Module, Node, Op, SideTable,
};
use tare::pass::PassOption;
use tare::pass::alias::{Classes, Location, as_stored, loop_writes};
use tare::pass::loop_nest::has_cycle;
use tare::{Context, Pass, Remarks};

const FACTS: PassOption =
    PassOption::new("facts", 24, "the latest places that are remembered").at_most(1000);

pub struct LoadElim;

impl Pass for LoadElim {
    fn name(&self) -> &'static str {
        "load-elim"
    }

    fn description(&self) -> &'static str {
        "reuses the values of earlier reads and writes"
    }

    fn options(&self) -> &[PassOption] {
        &[FACTS]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let (module, cfg) = (&**context.module(), Cfg::new(graph));
        let changed_by_cycles = changed_by_cycles(graph, module, &cfg);
        let mut known =
            Known { module, facts: Vec::new(), max_facts: context.option(FACTS).max(1), remarks };
        let (mut saved, mut at_end) = (Vec::new(), SideTable::new(graph.block_count(), 0..0));
        for &block in cfg.order() {
            known.enter(&cfg, block, &saved, &at_end);
            if let Some(changed) = &changed_by_cycles {
                known.forget(changed[block]);
            }
            for index in 0..graph.body(block).len() {
                known.visit(graph, graph.body(block)[index]);
            }
            at_end[block] = saved.len()..saved.len() + known.facts.len();
            saved.extend_from_slice(&known.facts);
        }
    }
}

/// For each loop header, the alias classes that the loop may write. `None` if the graph has no
/// cycle.
fn changed_by_cycles(
    graph: &Graph,
    module: &Module,
    cfg: &Cfg,
) -> Option<SideTable<Block, Classes>> {
    if !has_cycle(cfg) {
        return None;
    }
    let dominators = Dominators::new(cfg);
    let loops = Loops::new(cfg, &dominators);
    let mut changed = loop_writes(graph, cfg, &loops, |op| ended_by(op, module));
    for &block in cfg.order() {
        let is_irreducible = |&(source, _): &(Block, u32)| {
            cfg.is_retreating(source, block) && !dominators.dominates(block, source)
        };
        if cfg.incoming(block).iter().any(is_irreducible) {
            changed[block] = Classes::ALL;
        }
    }
    Some(changed)
}

/// The alias classes whose facts an operation kills. Bulk operations kill all, because they call
/// the runtime, and spilling a value across a call costs more than reloading it.
#[inline]
fn ended_by(op: Op, module: &Module) -> Classes {
    match op.effect() {
        Effect::Write(Alias::Memory | Alias::MemorySize | Alias::Tables)
            if !matches!(op, Op::Store(..)) =>
        {
            Classes::ALL
        }
        _ => Classes::written_by(op, module),
    }
}

#[derive(Clone, Copy)]
struct Fact {
    /// What was read, or what was written before any truncation.
    value: Node,
    location: Location,
    /// The read, write or allocation that shows it.
    witness: Node,
}

struct Known<'a> {
    module: &'a Module,
    /// Oldest first.
    facts: Vec<Fact>,
    max_facts: usize,
    remarks: &'a mut Remarks,
}

impl Known<'_> {
    /// Keeps what all forward edges into the block agree on.
    fn enter(
        &mut self,
        cfg: &Cfg,
        block: Block,
        saved: &[Fact],
        at_end: &SideTable<Block, Range<usize>>,
    ) {
        let sources = cfg.incoming(block).iter().map(|&(source, _)| source);
        let mut brought = sources
            .filter(|&source| !cfg.is_retreating(source, block))
            .map(|source| &saved[at_end[source].clone()]);
        self.facts.clear();
        self.facts.extend_from_slice(brought.next().unwrap_or(&[]));
        for others in brought {
            self.facts.retain(|fact| {
                others
                    .iter()
                    .any(|other| (other.value, other.location) == (fact.value, fact.location))
            });
        }
    }

    #[inline]
    fn forget(&mut self, classes: Classes) {
        if classes == Classes::ALL {
            self.facts.clear();
        } else if classes != Classes::NONE {
            let module = self.module;
            self.facts
                .retain(|fact| !Classes::of(fact.location.class(), module).intersects(classes));
        }
    }

    #[inline]
    fn learn(&mut self, location: Location, value: Node, witness: Node) {
        if self.facts.len() == self.max_facts {
            self.facts.remove(0);
        }
        self.facts.push(Fact { value, location, witness });
    }

    #[inline]
    fn visit(&mut self, graph: &mut Graph, node: Node) {
        let (op, module) = (graph.op(node), self.module);
        let Some(location) = Location::of(graph, node) else {
            if let Op::New(class) = op {
                for (&field, value) in module.classes[class].fields.iter().zip(graph.inputs(node)) {
                    self.learn(Location::field(node, field), value, node);
                }
            }
            return self.forget(ended_by(op, module));
        };
        let fact = self.facts.iter().rev().find(|fact| fact.location == location).copied();
        let place = |graph: &Graph, fact: Fact| module.place(graph.site(graph.pos(fact.witness)));
        if matches!(op.effect(), Effect::Read(_)) {
            match fact.and_then(|fact| Some((fact, value_read(graph, module, node, fact.value)?))) {
                Some((fact, value)) => {
                    self.remarks.applied(graph, node, || {
                        format!("this read reuses the value from {}", place(graph, fact))
                    });
                    graph.replace(node, value);
                }
                None => self.learn(location, node, node),
            }
            return;
        }
        let value = graph.inputs(node).next_back().expect("a write's last input is its value");
        if let Some(fact) = fact.filter(|fact| fact.value == value) {
            self.remarks.applied(graph, node, || {
                format!("this write goes: its value has been there since {}", place(graph, fact))
            });
            return graph.remove(node);
        }
        if self.remarks.is_on() {
            self.report_doubt(graph, node, &location);
        }
        self.facts.retain(|fact| !fact.location.may_overlap(&location, graph, module));
        self.learn(location, value, node);
    }

    fn report_doubt(&mut self, graph: &Graph, write: Node, location: &Location) {
        let lost = self.facts.iter().rev().find(|fact| {
            fact.location != *location && fact.location.may_overlap(location, graph, self.module)
        });
        if let Some(fact) = lost {
            let place = self.module.place(graph.site(graph.pos(fact.witness)));
            self.remarks.missed(graph, write, || {
                format!("the value from {place} is not reused past this write, which may change it")
            });
        }
    }
}

/// What `read` gives, if its location holds the low bytes of `value`.
fn value_read(graph: &mut Graph, module: &Module, read: Node, value: Node) -> Option<Node> {
    let (op, ty, pos) = (graph.op(read), graph.ty(read), graph.pos(read));
    if graph.ty(value) != ty {
        return None;
    }
    let extend = |graph: &mut Graph, op| graph.add(Op::Int(op), ty, &[value], pos);
    Some(match (op, graph.op(value)) {
        (Op::Load(_, wanted, _), Op::Load(_, had, _)) if wanted == had => value,
        (_, source) if source == op => value,
        (Op::GetField(field), _) => as_stored(graph, value, module.fields[field].storage),
        (Op::GetElement(storage), _) => as_stored(graph, value, storage),
        (Op::Load(_, Access::S8, _), _) => extend(graph, IntOp::Extend8),
        (Op::Load(_, Access::S16, _), _) => extend(graph, IntOp::Extend16),
        (Op::Load(_, Access::S32, _), _) => extend(graph, IntOp::Extend32),
        (Op::Load(_, access, _), _) if access != Access::Whole => {
            let mask = graph.constant(ty, (1 << (8 * access.bytes(ty))) - 1);
            graph.add(Op::Int(IntOp::And), ty, &[value, mask], pos)
        }
        _ => value,
    })
}
