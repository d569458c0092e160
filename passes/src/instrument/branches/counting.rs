//! The probes of `--prof branches`.
//!
//! Each branch or call has a range of consecutive counters. A single `tally` node increments the one
//! that the condition, the table index or the receiver selects, so no block needs to be split.

use super::{BranchCounts, BranchProfile, CallCounts, FunctionProfile, Reached, branches_of};
use crate::OptionsError;
use crate::analysis::call_sites::target_and_receiver;
use tare_ir::{
    Block, Callee, Cond, FuncId, Graph, IntOp, Module, Node, Op, Pos, Probes, RefType,
    SecondaryMap, Type,
};

/// Where each function's counters start. The first counts its entries.
pub(crate) struct Counters {
    first: SecondaryMap<FuncId, u32>,
    /// How many indices of a table are told apart.
    most_targets: u32,
    /// How many counters there are.
    pub end: u32,
}

/// A node that is counted.
struct Counted {
    block: Block,
    node: Node,
    offset: u32,
    nth: u32,
}

impl Counters {
    /// Builds every graph once, to number the sites.
    pub fn new(module: &Module) -> Result<Counters, OptionsError> {
        let ops_of = |id| {
            let graph = module.build(id);
            let sites = counted(&graph).into_iter();
            let shape = |site: Counted| (graph.op(site.node), graph.edges(site.block).len());
            (id, sites.map(shape).collect::<Vec<_>>())
        };
        let sites: Vec<_> = module.defined_functions().map(ops_of).collect();
        for most_targets in [u16::MAX.into(), 4096, 256, 0] {
            let (mut counters, mut next) =
                (Counters { first: SecondaryMap::new(), most_targets, end: 0 }, 0);
            for (id, ops) in &sites {
                counters.first[*id] = next as u32;
                let widths = ops.iter().map(|&(op, edges)| counters.width(module, op, edges));
                next += 1 + widths.map(u64::from).sum::<u64>();
            }
            if next <= Probes::TALLIES.into() {
                return Ok(Counters { end: next as u32, ..counters });
            }
        }
        let (name, most) = (&module.name, Probes::TALLIES);
        Err(OptionsError(format!("{name}: it has more than {most} edges and calls to count")))
    }

    /// The number of counters for a site. The last counter of a call is shared by all targets that
    /// have none of their own.
    fn width(&self, module: &Module, op: Op, edges: usize) -> u32 {
        match op {
            Op::Branch | Op::Switch => edges as u32,
            Op::Call(Callee::Indirect(table, _), _) => {
                module.tables[table].limits.0.min(self.most_targets.into()) as u32 + 1
            }
            Op::Call(Callee::Virtual(method), _) => {
                module.methods[method].implementers.len() as u32 + 1
            }
            _ if is_by_reference(op) => 2 * (Probes::TARGETS + 1),
            _ => 1,
        }
    }

    pub fn insert(&self, graph: &mut Graph, module: &Module) {
        graph.unschedule();
        let mut next = self.first[graph.function()];
        let entries = graph.constant(Type::I32, next.into());
        let entered = graph.add(Op::Tally, Type::None, &[entries], Pos::default());
        next += 1;
        let mut before = rustc_hash::FxHashMap::default();
        for Counted { block, node, .. } in counted(graph) {
            let width = self.width(module, graph.op(node), graph.edges(block).len());
            let (first, pos) = (graph.constant(Type::I32, next.into()), graph.pos(node));
            let probe = if is_by_reference(graph.op(node)) {
                let [function, receiver] = target_and_receiver(graph, module, node);
                graph.add(Op::TallyReached, Type::None, &[first, function, receiver], pos)
            } else {
                let choice = choice(graph, module, node, width);
                let counter = graph.add(Op::Int(IntOp::Add), Type::I32, &[choice, first], pos);
                graph.add(Op::Tally, Type::None, &[counter], pos)
            };
            before.insert(node, probe);
            next += width;
        }
        let start =
            graph.body(Graph::ENTRY).first().copied().unwrap_or(graph.terminator(Graph::ENTRY));
        crate::instrument::insert_before(graph, |node| {
            (node == start).then_some(entered).into_iter().chain(before.get(&node).copied())
        });
    }

    /// The profile, given a way to read each counter.
    pub fn read(&self, module: &Module, tally: &dyn Fn(u32) -> u64) -> BranchProfile {
        let function = |id: FuncId| {
            let (graph, mut next) = (module.build(id), self.first[id] + 1);
            let mut profile =
                FunctionProfile { entries: tally(self.first[id]), ..FunctionProfile::default() };
            for Counted { block, node, offset, nth } in counted(&graph) {
                let (op, first) = (graph.op(node), next);
                next += self.width(module, op, graph.edges(block).len());
                let counts: Vec<_> = (first..next).map(tally).collect();
                match (op, counts.iter().sum()) {
                    (_, 0) => {}
                    _ if is_by_reference(op) => {
                        let (cells, _) = counts.as_chunks();
                        let named =
                            cells[..Probes::TARGETS as usize].iter().filter(|[key, _]| *key != 0);
                        let reached = named
                            .map(|&[key, count]| {
                                Reached::new(module, Probes::target_of(key), count)
                            })
                            .collect();
                        profile.calls.push(CallCounts {
                            offset,
                            count: cells.iter().map(|[_, count]| count).sum(),
                            reached,
                            ..CallCounts::default()
                        });
                    }
                    (Op::Branch | Op::Switch, _) => {
                        profile.branches.push(BranchCounts { offset, nth, edges: counts })
                    }
                    (_, count) => {
                        let own = counts[..counts.len() - 1].iter().enumerate();
                        let name = |(index, &count)| (target_name(module, op, index), count);
                        let targets = own.filter(|&(_, &count)| count > 0).map(name).collect();
                        profile.calls.push(CallCounts {
                            offset,
                            count,
                            targets,
                            reached: Vec::new(),
                        });
                    }
                }
            }
            (module.functions[id].name.clone(), profile)
        };
        let entered = module.defined_functions().filter(|&id| tally(self.first[id]) > 0);
        BranchProfile {
            program: BranchProfile::program_of(module),
            functions: entered.map(function).collect(),
            is_partial: false,
        }
    }
}

fn is_by_reference(op: Op) -> bool {
    matches!(op, Op::Call(Callee::Ref(_), _))
}

fn counted(graph: &Graph) -> Vec<Counted> {
    let branch =
        |(block, offset, nth)| Counted { block, node: graph.terminator(block), offset, nth };
    let mut sites: Vec<_> = branches_of(graph).into_iter().map(branch).collect();
    for block in graph.reverse_postorder() {
        let nodes = graph.body(block).iter().copied().chain([graph.terminator(block)]);
        for node in nodes.filter(|&node| graph.op(node).is_call()) {
            let offset = graph.site(graph.pos(node)).offset();
            sites.push(Counted { block, node, offset, nth: 0 });
        }
    }
    sites
}

/// A node that computes which of the site's `width` counters to increment.
fn choice(graph: &mut Graph, module: &Module, node: Node, width: u32) -> Node {
    let (last, pos) = (graph.constant(Type::I32, (width - 1).into()), graph.pos(node));
    let inputs: Vec<_> = graph.inputs(node).collect();
    let pure = |graph: &mut Graph, op, inputs: &[Node]| graph.add(op, Type::I32, inputs, pos);
    match (graph.op(node), &inputs[..]) {
        (Op::Branch, &[condition]) => {
            let zero = graph.constant(Type::I32, 0);
            pure(graph, Op::Compare(Cond::Eq), &[condition, zero])
        }
        (Op::Switch | Op::Call(Callee::Indirect(..), _), &[.., index]) => {
            let is_own = pure(graph, Op::Compare(Cond::LtU), &[index, last]);
            pure(graph, Op::Select, &[is_own, index, last])
        }
        (Op::Call(Callee::Virtual(method), _), &[receiver, ..]) => {
            let mut picked = last;
            for (&(class, _), index) in module.methods[method].implementers.iter().zip(0..) {
                let is_class = pure(graph, Op::Test(RefType::exact(class)), &[receiver]);
                let own = graph.constant(Type::I32, index);
                picked = pure(graph, Op::Select, &[is_class, own, picked]);
            }
            picked
        }
        _ => last,
    }
}

fn target_name(module: &Module, call: Op, index: usize) -> String {
    match call {
        Op::Call(Callee::Virtual(method), _) => {
            module.classes[module.methods[method].implementers[index].0].name.clone()
        }
        _ => index.to_string(),
    }
}
