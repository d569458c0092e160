//! Live intervals over the blocks in reverse postorder, as in linear scan. O(nodes log blocks).
//!
//! A block's start, each node of its body and its terminator are one *point* each. A value is dead
//! outside its interval: a way back to a use takes a retreating edge, and either that edge's target
//! comes after the definition, so that the interval covers the edge, or the way passes the definition.

use tare_ir::analysis::{Cfg, SideTable};
use tare_ir::{Graph, Node, Op};

/// The points from a value's definition to the last at which it may be live.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub node: Node,
    pub start: u32,
    pub end: u32,
}

impl Interval {
    pub fn length(&self) -> u32 {
        self.end - self.start
    }
}

/// The intervals of the values that are used, ordered by start. A constant is made anew at each
/// use, so it has none.
pub(super) fn live_intervals(graph: &Graph, cfg: &Cfg) -> Vec<Interval> {
    let mut last_use = SideTable::new(graph.node_count(), 0);
    let mut block_ends = SideTable::new(graph.block_count(), 0);
    let mut point = 0;
    for &block in cfg.order() {
        for &node in graph.body(block).iter().chain([&graph.terminator(block)]) {
            point += 1;
            graph.inputs(node).for_each(|input| last_use[input] = point);
        }
        let args = graph.edges(block).iter().flat_map(|&edge| graph.args(edge));
        args.for_each(|arg| last_use[arg] = point);
        block_ends[block] = point;
        point += 1;
    }

    // The disjoint ranges that retreating edges span in the blocks after this one, latest first.
    let (mut cycles, mut intervals) = (Vec::<(u32, u32)>::new(), Vec::new());
    for &block in cfg.order().iter().rev() {
        let body = graph.body(block);
        let first = block_ends[block] - body.len() as u32 - 1;
        let params = graph.params(block).iter().map(|&param| (param, first));
        let nodes = body.iter().enumerate().map(|(at, &node)| (node, first + 1 + at as u32));
        for (node, start) in params.chain(nodes).rev() {
            let used = last_use[node];
            if used > start && !matches!(graph.op(node), Op::Const | Op::Text(_) | Op::Static(_)) {
                let around = cycles.get(cycles.partition_point(|&(header, _)| header > used));
                let end = around.map_or(used, |&(_, latch)| latch.max(used));
                intervals.push(Interval { node, start, end });
            }
        }
        let sources = cfg.incoming(block).iter().map(|&(source, _)| block_ends[source]);
        if let Some(mut latch) = sources.max().filter(|&latch| latch > first) {
            while let Some((_, inner)) = cycles.pop_if(|&mut (header, _)| header <= latch) {
                latch = latch.max(inner);
            }
            cycles.push((first, latch));
        }
    }
    intervals.reverse();
    intervals
}
