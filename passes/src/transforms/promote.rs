//! Register promotion of loads: a global, a field or a location in linear memory that a loop reads
//! often is loaded in the preheader, and reloaded only after an operation that may change it.
//! Stores are left in place, so memory is up to date at every trap and call.
//!
//! The added loads cannot trap. Globals and fields never do. A location in linear memory is
//! promoted only if it lies within the memory's initial size or was read on every path to the loop,
//! and memory never shrinks. O(nodes log blocks).

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tare::ir::edit::Variables;
use tare::ir::module::Memory;
use tare::ir::{Access, Block, Effect, Frequencies, Graph, MemoryId, Module, Node, Op, SideTable};
use tare::pass::PassOption;
use tare::pass::alias::{Classes, Location};
use tare::pass::loop_nest::LoopNest;
use tare::{Context, Pass, Remarks};

/// The most candidate locations that are considered in one loop.
const MAX_WEIGHED: usize = 12;

const LIMIT: PassOption =
    PassOption::new("limit", 4, "the most places that one loop keeps in registers")
        .at_most(MAX_WEIGHED as u32);
const GAIN: PassOption = PassOption::new(
    "gain",
    3,
    "how many times as often the removed loads must run as the added ones",
)
.at_most(1000);

pub struct Promote;

impl Pass for Promote {
    fn name(&self) -> &'static str {
        "promote"
    }

    fn description(&self) -> &'static str {
        "keeps the globals, fields and memory cells that a loop keeps reading in registers"
    }

    fn options(&self) -> &[PassOption] {
        &[LIMIT, GAIN]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let Some(nest) = LoopNest::new(graph) else { return };
        let search = Search::new(graph, context.module(), &nest, context.option(GAIN) as f32);
        let found: Vec<_> = nest
            .loops
            .headers()
            .iter()
            .filter_map(|&header| search.in_loop(header, context.option(LIMIT)))
            .collect();
        let mut variables = Variables::default();
        for (blocks, reads) in found {
            let (source, index) = nest.entries(blocks[0])[0];
            let preheader = graph.split_edge(source, index as usize);
            for read in reads {
                remarks.applied(graph, read.node, || {
                    "this now stays in a register through its loop".into()
                });
                promote(graph, context.module(), &mut variables, preheader, blocks, &read);
            }
        }
        variables.finish(graph);
    }
}

/// A candidate location, with one of its reads as a template for new ones.
struct Read {
    node: Node,
    location: Location,
}

/// The effect of a node on a location.
enum Touch {
    None,
    Reads,
    Writes(Node),
    MayChange,
}

impl Read {
    fn touch(&self, graph: &Graph, module: &Module, node: Node) -> Touch {
        let op = graph.op(node);
        let is_same = |value| {
            Location::of(graph, node) == Some(self.location)
                && graph.ty(value) == graph.ty(self.node)
        };
        if !Classes::written_by(op, module).intersects(Classes::of(self.location.class(), module)) {
            return if op == graph.op(self.node) && is_same(node) {
                Touch::Reads
            } else {
                Touch::None
            };
        }
        match (Location::of(graph, node), graph.inputs(node).next_back()) {
            (Some(_), Some(value)) if is_same(value) => Touch::Writes(value),
            (Some(other), _) if !other.may_overlap(&self.location, graph, module) => Touch::None,
            _ => Touch::MayChange,
        }
    }
}

struct Search<'a, 'g> {
    graph: &'g Graph,
    module: &'a Module,
    nest: &'a LoopNest,
    frequencies: Frequencies,
    gain: f32,
    depth: SideTable<Node, u32>,
    /// For each memory, address, offset and width, the first block that loads from it.
    accessed: FxHashMap<(MemoryId, Node, u32, u32), Block>,
}

impl<'a, 'g> Search<'a, 'g> {
    fn new(graph: &'g Graph, module: &'a Module, nest: &'a LoopNest, gain: f32) -> Self {
        let mut accessed = FxHashMap::default();
        for &block in nest.cfg.order() {
            for &node in graph.body(block) {
                if let Op::Load(memory, Access::Whole, offset) = graph.op(node) {
                    accessed
                        .entry((memory, graph.input(node, 0), offset, graph.ty(node).bits()))
                        .or_insert(block);
                }
            }
        }
        let frequencies = Frequencies::new(graph, &nest.cfg, &nest.loops);
        Search { graph, module, nest, frequencies, gain, depth: nest.depths(graph), accessed }
    }

    /// The loop's blocks, and a read of each place to promote.
    fn in_loop(&self, header: Block, limit: usize) -> Option<(&'a [Block], Vec<Read>)> {
        let (graph, blocks) = (self.graph, self.nest.innermost_blocks(header)?);
        let &[entry] = &self.nest.entries(header)[..] else { return None };
        let nodes = || {
            blocks
                .iter()
                .flat_map(|&block| graph.body(block).iter().map(move |&node| (block, node)))
        };
        let mut reads = Vec::<Read>::new();
        for (_, node) in nodes().filter(|&(_, node)| self.can_be_read_before(header, node)) {
            let location = Location::of(graph, node)?;
            if reads.len() < MAX_WEIGHED && reads.iter().all(|read| read.location != location) {
                reads.push(Read { node, location });
            }
        }
        let profit = |read: &Read| {
            let change = |(block, node)| match read.touch(graph, self.module, node) {
                Touch::Reads => self.frequencies.of(block),
                // Nothing may come between a call and what it gives.
                Touch::MayChange
                    if graph.op(node).is_try()
                        || graph
                            .op(node)
                            .call_signature(self.module)
                            .is_some_and(|it| it.results().len() > 1) =>
                {
                    f32::NEG_INFINITY
                }
                Touch::MayChange => -self.gain * self.frequencies.of(block),
                _ => 0.0,
            };
            nodes().map(change).sum::<f32>() - self.gain * self.frequencies.of_edge(entry)
        };
        let mut weighed: Vec<_> = reads
            .into_iter()
            .map(|read| (profit(&read), read))
            .filter(|&(profit, _)| profit > 0.0)
            .collect();
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        let is_reducible =
            !self.nest.cfg.is_retreating(entry.0, header) && graph.handler_edge(entry.0).is_none();
        (!weighed.is_empty() && is_reducible)
            .then(|| (blocks, weighed.into_iter().take(limit).map(|(_, read)| read).collect()))
    }

    fn can_be_read_before(&self, header: Block, node: Node) -> bool {
        let (graph, dominators) = (self.graph, &self.nest.dominators);
        matches!(graph.op(node).effect(), Effect::Read(_))
            && graph.inputs(node).all(|input| self.depth[input] < dominators.depth(header))
            && match graph.op(node) {
                Op::GlobalGet(_) => true,
                Op::GetField(field) => {
                    self.module.fields[field].storage.bytes() >= 4
                        && graph.op(graph.input(node, 0)) != Op::Const
                }
                Op::Load(memory, Access::Whole, offset) => {
                    let (address, bits) = (graph.input(node, 0), graph.ty(node).bits());
                    let size =
                        u128::from(self.module.memories[memory].limits.0) * Memory::PAGE as u128;
                    let first = self.accessed[&(memory, address, offset, bits)];
                    graph.bits(address).is_some_and(|address| {
                        address + u128::from(offset) + u128::from(bits / 8) <= size
                    }) || first != header && dominators.dominates(first, header)
                }
                _ => false,
            }
    }
}

fn promote(
    graph: &mut Graph,
    module: &Module,
    variables: &mut Variables,
    preheader: Block,
    blocks: &[Block],
    read: &Read,
) {
    let (op, ty, pos) = (graph.op(read.node), graph.ty(read.node), graph.pos(read.node));
    let (inputs, variable): (SmallVec<[Node; 1]>, _) =
        (graph.inputs(read.node).collect(), variables.declare(ty));
    let read = Read { node: graph.add(op, ty, &inputs, pos), ..*read };
    graph.append(preheader, read.node);
    variables.define(variable, preheader, read.node);
    for &block in blocks {
        let (mut held, mut written, mut body) = (None, None, Vec::new());
        for node in graph.body(block).to_vec() {
            body.push(node);
            match read.touch(graph, module, node) {
                Touch::None => continue,
                Touch::Reads => {
                    let value = *held.get_or_insert_with(|| variables.read(graph, variable, block));
                    graph.replace(node, value);
                    continue;
                }
                Touch::Writes(value) => written = Some(value),
                Touch::MayChange => body.push(*written.insert(graph.add(op, ty, &inputs, pos))),
            }
            held = written;
        }
        graph.set_body(block, &body);
        written.inspect(|&value| variables.define(variable, block, value));
    }
}
