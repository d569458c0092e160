//! Builds the graph for on-stack replacement (OSR): an entry into a function at one of its loops.
//!
//! Other loops of the function may not have run yet, so there are no counts to optimize them by. At
//! such a loop the graph has an OSR exit (`hand_back`), which returns the call to baseline code. That
//! code then counts the loop, which gets its own OSR entry if it proves hot.

use crate::transforms::dce::{needed_nodes, remove_dead};
use tare_ir::analysis::Cfg;
use tare_ir::module::LoopId;
use tare_ir::{FuncId, Graph, Module, Op};

/// Finding the locals that are live at an exit takes a graph of the rest of the function, so the
/// number of exits is limited.
const MAX_EXITS: usize = 8;

pub(crate) fn build(module: &Module, function: FuncId, at: LoopId, unseen: &[LoopId]) -> Graph {
    let mut graph = module.build_osr(function, at, unseen);
    let exit = |block| match graph.op(graph.terminator(block)) {
        Op::HandBack(id) => Some((graph.terminator(block), LoopId(id))),
        _ => None,
    };
    let exits: Vec<_> = graph.reverse_postorder().into_iter().filter_map(exit).collect();
    if exits.len() > MAX_EXITS {
        return module.build_osr(function, at, &[]);
    }
    for &(end, id) in &exits {
        let rest = module.build_osr(function, id, &[]);
        let needed = needed_nodes(&rest, &Cfg::new(&rest));
        for (index, &param) in
            rest.params(Graph::ENTRY).iter().enumerate().filter(|(_, param)| !needed[**param])
        {
            let zero = graph.constant(rest.ty(param), 0);
            graph.set_input(end, index, zero);
        }
    }
    if !exits.is_empty() {
        remove_dead(&mut graph);
    }
    graph
}
