//! Instrumentation: adds probes and profiled edge weights to a graph before the first pass runs,
//! and probes to the bytecode of the baseline compiler.

pub mod branches;
mod bytecode;
mod events;
mod go;
pub(crate) mod lines;
pub mod osr;
pub mod probes;

use crate::OptionsError;
use branches::{BranchProfile, Counters};
use lines::{Coverage, LineCounters};
use probes::Prober;
use std::sync::Arc;
use tare_ir::module::Bytecode;
use tare_ir::{FuncId, Graph, Module, Node, Probes};

/// The probes of one module. It inserts them into new graphs, and interprets their counters after a run.
pub struct Instrumentation {
    module: Arc<Module>,
    prober: Prober,
    branches: Option<Counters>,
    lines: Option<LineCounters>,
}

impl Instrumentation {
    pub(crate) fn new(module: &Arc<Module>, probes: Probes) -> Result<Self, OptionsError> {
        let branches = probes.branches.then(|| Counters::new(module)).transpose()?;
        let taken = branches.as_ref().map_or(0, |counters| counters.end);
        let lines = probes.lines.then(|| LineCounters::new(module, taken)).transpose()?;
        Ok(Self { module: module.clone(), prober: Prober::new(module, probes), branches, lines })
    }

    pub(crate) fn insert(&self, graph: &mut Graph) {
        self.lines.iter().for_each(|lines| lines.insert(graph, false));
        self.branches.iter().for_each(|counters| counters.insert(graph, &self.module));
        self.prober.insert(graph, &self.module, false);
    }

    /// The same for a graph that takes over a running call from baseline code.
    pub(crate) fn insert_at_loop(&self, graph: &mut Graph) {
        self.lines.iter().for_each(|lines| lines.insert(graph, true));
        self.prober.insert(graph, &self.module, true);
    }

    /// A function's bytecode with its probes, if it has bytecode that can take them. Branch probes exist
    /// only for graphs.
    pub fn bytecode(&self, function: FuncId) -> Option<Bytecode> {
        let (module, mut code) = (&self.module, self.module.bytecode(function)?);
        if self.prober.probes != Probes::default() {
            code.steps =
                bytecode::with_probes(&code, function, module, &self.prober, self.lines.as_ref())?;
        }
        self.branches.is_none().then_some(code)
    }

    /// The branch profile, if there are branch probes. `tally` reads the counter with an index.
    pub fn branch_profile(&self, tally: &dyn Fn(u32) -> u64) -> Option<BranchProfile> {
        self.branches.as_ref().map(|counters| counters.read(&self.module, tally))
    }

    /// Which lines ran, if there are line probes. `tally` reads the counter with an index.
    pub fn coverage(&self, tally: &dyn Fn(u32) -> u64) -> Option<Coverage> {
        self.lines.as_ref().map(|lines| lines.read(tally))
    }
}

/// Inserts, before each fixed node and each terminator, the nodes that `probes` returns for it.
fn insert_before<I: IntoIterator<Item = Node>>(
    graph: &mut Graph,
    mut probes: impl FnMut(Node) -> I,
) {
    for block in graph.reverse_postorder() {
        let nodes = graph.body(block).iter().copied().chain([graph.terminator(block)]);
        let body: Vec<_> = nodes.flat_map(|node| probes(node).into_iter().chain([node])).collect();
        graph.set_body(block, &body[..body.len() - 1]);
    }
}
