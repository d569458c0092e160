//! Line coverage probes.
//!
//! In each block, a probe goes before the first node of each source line. A trap or an exit on one
//! line therefore does not mark the next line as run. O(nodes).

use crate::OptionsError;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use tare_ir::{Block, EntityRef, Graph, Module, Node, Op, Probes, Site, Type};

/// For each of the user's files, the lines that have code; and for each function with code on such
/// a line, whether that code ran.
pub type Coverage = BTreeMap<String, BTreeMap<u32, BTreeMap<String, bool>>>;

pub(crate) struct LineCounters {
    /// The counter for each site that is on a line of the user's own code.
    tallies: FxHashMap<Site, u32>,
    /// The counter for each inlining chain: a line, followed by the calls at which the module's own
    /// compiler inlined it.
    chains: BTreeMap<Vec<(String, u32, String)>, u32>,
}

impl LineCounters {
    /// Builds every graph once, to number the lines. Counters below `first` are in use by branch
    /// probes.
    pub fn new(module: &Module, first: u32) -> Result<LineCounters, OptionsError> {
        let (mut tallies, mut chains) = (FxHashMap::default(), BTreeMap::new());
        for function in module.defined_functions() {
            for (_, _, site) in marks(&module.build(function), false) {
                let locations = module.locations(site);
                // Code without a line of its own may have been moved, so it does not count for its
                // callers either.
                let users =
                    locations.iter().filter(|it| !it.is_library() && locations[0].line().is_some());
                let chain: Vec<_> = users
                    .filter_map(|it| it.line().zip(Some(it.function())))
                    .map(|((file, line), function)| (file.into(), line, function.into()))
                    .collect();
                if !chain.is_empty() {
                    let next = first + chains.len() as u32;
                    tallies.insert(site, *chains.entry(chain).or_insert(next));
                }
            }
        }
        if first as usize + chains.len() > Probes::TALLIES as usize {
            let (name, most) = (&module.name, Probes::TALLIES);
            return Err(OptionsError(format!(
                "{name}: it has more than {most} lines and edges to count"
            )));
        }
        Ok(LineCounters { tallies, chains })
    }

    /// The counter of the line that `site` is on, if that is in the user's own code.
    pub fn tally(&self, site: Site) -> Option<u32> {
        self.tallies.get(&site).copied()
    }

    /// The graph must be as it was built, but for its edges' weights.
    pub fn insert(&self, graph: &mut Graph, starts_at_loop: bool) {
        let (mut marked, mut before) = (FxHashSet::default(), FxHashMap::<_, Vec<_>>::default());
        let marks = marks(graph, starts_at_loop);
        graph.unschedule();
        for (block, node, site) in marks {
            if let Some(&tally) =
                self.tallies.get(&site).filter(|&tally| marked.insert((block, tally)))
            {
                let (index, pos) = (graph.constant(Type::I32, tally.into()), graph.pos(node));
                before.entry(node).or_default().push(graph.add(
                    Op::Tally,
                    Type::None,
                    &[index],
                    pos,
                ));
            }
        }
        super::insert_before(graph, |node| before.remove(&node).unwrap_or_default());
    }

    pub fn read(&self, tally: &dyn Fn(u32) -> u64) -> Coverage {
        let mut coverage = Coverage::new();
        for (chain, &index) in &self.chains {
            for (file, line, function) in chain {
                let functions = coverage.entry(file.clone()).or_default().entry(*line).or_default();
                *functions.entry(function.clone()).or_default() |= tally(index) > 0;
            }
        }
        coverage
    }
}

/// Each node's site, with the fixed node that its probe must precede. Positions are numbered in the
/// order in which they were built, one block at a time, so a floating node belongs to the next
/// fixed node. In a graph that `starts_at_loop`, that node may be unreachable.
fn marks(graph: &Graph, starts_at_loop: bool) -> Vec<(Block, Node, Site)> {
    let (mut homes, mut ranks) = (FxHashMap::default(), FxHashMap::default());
    for block in graph.reverse_postorder() {
        let end = graph.handler_edge(block).is_none().then(|| graph.terminator(block));
        for node in
            graph.body(block).iter().copied().chain(end).filter(|&node| !graph.op(node).is_pure())
        {
            homes.insert(node, block);
            ranks.insert(node, homes.len());
        }
    }
    let mut nodes = Vec::from_iter((0..graph.node_count()).map(Node::new));
    nodes.sort_by_cached_key(|&node| (graph.pos(node), ranks.get(&node).copied()));
    let (mut marks, mut waiting) = (Vec::new(), Vec::new());
    for node in nodes {
        let (op, site) = (graph.op(node), graph.site(graph.pos(node)));
        // These must follow their call at once.
        if matches!(op, Op::Project(_) | Op::Caught) {
            continue;
        }
        // A jump or a constant has the position of whatever was built last.
        let has_place = match op.is_pure() {
            true => graph.inputs(node).next().is_some(),
            false => op != Op::Jump && homes.contains_key(&node),
        };
        waiting.extend((has_place && site.offset() != 0).then_some(site));
        if let Some(&block) = homes.get(&node) {
            marks.extend(waiting.drain(..).map(|site| (block, node, site)));
        } else if starts_at_loop && !op.is_pure() && op != Op::Param {
            waiting.clear();
        }
    }
    marks
}
