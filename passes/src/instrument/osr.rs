//! The graph of an entry at a loop, which hands its call back to baseline code at the loops that have
//! not run yet. They are then counted, and optimized in their turn if they prove hot.

use crate::transforms::dce::{needed_nodes, remove_dead};
use tare_ir::analysis::Cfg;
use tare_ir::module::LoopId;
use tare_ir::{FuncId, Graph, Module, Op};

/// Each exit costs a graph of the rest, to see which locals that needs.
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
