//! Jump threading through a dispatch switch: a jump that passes the switch a constant goes straight to
//! that case.
//!
//! WebAssembly has no `goto`, so Go and others write one as "set the label, and jump to a switch on
//! it". The switch's block must be empty, so skipping it skips no effect. Its parameters become variables
//! that the threaded jump defines too, and SSA form is then repaired.
//!
//! Only jumps to a later case are threaded. The switch also enters each loop in the middle, where a
//! function resumes, so threading a backward jump would make that loop irreducible.
//!
//! O(nodes + the live ranges of the switches' parameters).

use tare::ir::edit::{Variable, Variables, rewrite_uses, schedule};
use tare::ir::{Block, Cfg, Graph, Node, Op, SideTable};
use tare::{Context, Pass, Remarks};

pub struct ThreadSwitches;

impl Pass for ThreadSwitches {
    fn name(&self) -> &'static str {
        "thread-switches"
    }

    fn description(&self) -> &'static str {
        "sends a jump that passes a switch a constant straight to its case"
    }

    fn run(&self, graph: &mut Graph, _: &Context, remarks: &mut Remarks) {
        let mut blocks = (0..graph.block_count()).map(tare::ir::EntityRef::new);
        if !blocks.any(|block| index_param(graph, block).is_some()) {
            return;
        }
        let cfg = Cfg::new(graph);
        let mut dispatches = Vec::from_iter(
            cfg.order().iter().filter_map(|&block| Dispatch::at(graph, &cfg, block)),
        );
        if dispatches.is_empty() {
            return;
        }
        // The repair needs to know the block of each use.
        schedule(graph);
        dispatches
            .retain(|it| graph.body(it.block).iter().all(|&node| graph.op(node) == Op::Const));
        let mut repair = Repair::new(graph, &dispatches);
        for dispatch in &dispatches {
            remarks.applied(graph, graph.terminator(dispatch.block), || {
                format!("{} of the jumps to this switch skip it", dispatch.jumps.len())
            });
            dispatch.thread(graph, &mut repair);
        }
        repair.finish(graph);
        graph.unschedule();
    }
}

/// If the block does nothing but switch on one of its parameters, the index of that.
fn index_param(graph: &Graph, block: Block) -> Option<usize> {
    let end = graph.terminator(block);
    let only_switches =
        graph.op(end) == Op::Switch && graph.body(block).is_empty() && block != Graph::ENTRY;
    only_switches
        .then(|| graph.params(block).iter().position(|&param| param == graph.input(end, 0)))?
}

/// A switch, and the jumps that can skip it.
struct Dispatch {
    block: Block,
    /// Each jump's block and edge, with its case.
    jumps: Vec<((Block, usize), usize)>,
    /// For each case, whether a jump may still lead there through the switch.
    is_still_taken: Vec<bool>,
}

impl Dispatch {
    fn at(graph: &Graph, cfg: &Cfg, block: Block) -> Option<Dispatch> {
        let (index, cases) = (index_param(graph, block)?, graph.edges(block));
        let (mut jumps, mut is_still_taken) = (Vec::new(), vec![false; cases.len()]);
        let mut has_computed_jump = false;
        for &(source, edge) in cfg.incoming(block) {
            let Some(bits) = graph.bits(graph.arg(graph.edges(source)[edge as usize], index))
            else {
                has_computed_jump |= cfg.is_retreating(source, block);
                continue;
            };
            let case = graph.chosen_edge(block, bits);
            let is_forward = cfg.is_retreating(source, block)
                && !cfg.is_retreating(source, cases[case].target());
            if is_forward && graph.op(graph.terminator(source)) != Op::Switch {
                jumps.push(((source, edge as usize), case));
            } else {
                is_still_taken[case] = true;
            }
        }
        if has_computed_jump {
            is_still_taken.fill(true);
        }
        (!jumps.is_empty()).then_some(Dispatch { block, jumps, is_still_taken })
    }

    fn thread(&self, graph: &mut Graph, repair: &mut Repair) {
        for &((source, edge), case) in &self.jumps {
            let (passed, onward) = (graph.edges(source)[edge], graph.edges(self.block)[case]);
            let value_of = |node: Node| match repair.param(node) {
                Some(param) if param.block == self.block => graph.arg(passed, param.index),
                _ => node,
            };
            let args = Vec::from_iter(graph.args(onward).map(value_of));
            let landing = graph.split_edge(source, edge);
            for index in 0..graph.params(self.block).len() {
                repair.assign(
                    graph,
                    landing,
                    graph.params(self.block)[index],
                    graph.arg(passed, index),
                );
            }
            let direct = graph.edge(onward.target(), &args);
            graph.jump(landing, direct);
            // The case's count was of the jumps that now skip the switch.
            if !self.is_still_taken[case] {
                graph.set_edge(self.block, case, onward.weighted(0));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Param {
    block: Block,
    index: usize,
    variable: Variable,
    /// The last block that read it, and what stands for the value there.
    last_read: Option<(Block, Node)>,
}

/// Gives each use of a switch's parameter the value that now reaches it.
struct Repair {
    variables: Variables,
    params: SideTable<Node, Option<Param>>,
}

impl Repair {
    fn new(graph: &Graph, dispatches: &[Dispatch]) -> Repair {
        let (mut variables, mut params) =
            (Variables::default(), SideTable::new(graph.node_count(), None));
        for &Dispatch { block, .. } in dispatches {
            for (index, &param) in graph.params(block).iter().enumerate() {
                let variable = variables.declare(graph.ty(param));
                variables.define(variable, block, param);
                params[param] = Some(Param { block, index, variable, last_read: None });
            }
        }
        Repair { variables, params }
    }

    fn param(&self, node: Node) -> Option<Param> {
        *self.params.get(node)?
    }

    /// Records that the parameter is `value` from the end of `block` on.
    fn assign(&mut self, graph: &mut Graph, block: Block, param: Node, value: Node) {
        if let Some(Param { variable, .. }) = self.param(param).filter(|_| value != param) {
            let value = self.read(graph, block, value);
            self.variables.define(variable, block, value);
        }
    }

    /// What stands for `value` in `block`.
    fn read(&mut self, graph: &mut Graph, block: Block, value: Node) -> Node {
        match self.param(value).filter(|param| param.block != block) {
            None => value,
            Some(Param { last_read: Some((reader, stand_in)), .. }) if reader == block => stand_in,
            Some(param) => {
                let stand_in = self.variables.read(graph, param.variable, block);
                self.params[value] = Some(Param { last_read: Some((block, stand_in)), ..param });
                stand_in
            }
        }
    }

    fn finish(mut self, graph: &mut Graph) {
        for block in graph.reverse_postorder() {
            rewrite_uses(graph, block, |graph, value| self.read(graph, block, value));
        }
        self.variables.finish(graph);
    }
}
