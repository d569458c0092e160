//! Dead code elimination: removes the reads, allocations and block parameters whose values are
//! never needed.
//!
//! This is mark and sweep. The roots are the nodes that write, may trap or end a block. A live node
//! keeps its inputs live, and a live parameter keeps its arguments live, so dead cycles are removed
//! too. An unused load from linear memory stays, because it may trap. Unused pure nodes are in no
//! block, and need no removal. O(nodes).

use tare::ir::edit::retain_params;
use tare::ir::{Cfg, Graph, Node, Op, Params, SideTable};
use tare::{Context, Pass, Remarks};

pub struct Dce;

impl Pass for Dce {
    fn name(&self) -> &'static str {
        "dce"
    }

    fn description(&self) -> &'static str {
        "drops unused reads, allocations and block parameters"
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        remove_dead(graph);
    }
}

pub(crate) fn remove_dead(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    let needed = needed_nodes(graph, &cfg);
    let mut body = Vec::new();
    for &block in cfg.order() {
        if graph.body(block).iter().any(|&node| !needed[node]) {
            body.clear();
            body.extend(graph.body(block).iter().filter(|&&node| needed[node]));
            graph.set_body(block, &body);
        }
    }
    retain_params(graph, &cfg, |_, param| needed[param]);
}

pub(crate) fn needed_nodes(graph: &Graph, cfg: &Cfg) -> SideTable<Node, bool> {
    let params = Params::new(graph, cfg);
    let (mut needed, mut work) = (SideTable::new(graph.node_count(), false), Vec::new());
    for &block in cfg.order() {
        work.extend(graph.body(block).iter().filter(|&&node| !graph.op(node).is_removable()));
        work.push(graph.terminator(block));
        while let Some(node) = work.pop() {
            if std::mem::replace(&mut needed[node], true) {
                continue;
            }
            work.extend(graph.inputs(node));
            if graph.op(node) == Op::Param {
                work.extend(params.arguments(graph, cfg, node));
            }
        }
    }
    needed
}
