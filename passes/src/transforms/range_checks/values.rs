//! The tables for proofs by induction: where each value is defined, and what each edge passes for a
//! block parameter. The length of an array parameter is treated as a parameter too. O(nodes).

use tare::ir::{Block, Cfg, Dominators, Edge, Graph, Node, Op, Params, SideTable, Type};

pub(super) struct Values {
    /// For each value, the depth in the dominator tree from which it is available.
    level: SideTable<Node, u32>,
    params: Params,
    /// A node for the length of each array that reaches a parameter whose length is used.
    length: SideTable<Node, Option<Node>>,
}

impl Values {
    /// Adds an unused `ArrayLen` node for each array whose length a proof may need.
    pub fn new(graph: &mut Graph, cfg: &Cfg, dominators: &Dominators) -> Values {
        let mut level = SideTable::new(graph.node_count(), 0);
        let params = Params::new(graph, cfg);
        let (mut length, mut arrays) = (SideTable::new(graph.node_count(), None), Vec::new());
        for &block in cfg.order() {
            let fixed = graph.params(block).iter().chain(graph.body(block));
            fixed.for_each(|&node| level[node] = dominators.depth(block));
        }
        for node in graph.nodes_of(cfg.order()).into_iter().filter(|&n| graph.op(n).is_pure()) {
            level[node] = graph.inputs(node).map(|input| level[input]).max().unwrap_or(0);
            if graph.op(node) == Op::ArrayLen
                && length[graph.input(node, 0)].replace(node).is_none()
            {
                arrays.push(graph.input(node, 0));
            }
        }
        while let Some(array) = arrays.pop() {
            let Some((block, index)) = params.place(array) else { continue };
            for &(source, edge) in cfg.incoming(block) {
                let given = graph.arg(graph.edges(source)[edge as usize], index as usize);
                if let Op::NewArray(_) = graph.op(given) {
                    length[given] = Some(graph.input(given, 0));
                } else if length[given].is_none() {
                    length[given] =
                        Some(graph.add(Op::ArrayLen, Type::I64, &[given], graph.pos(given)));
                    level.grow(graph.node_count(), level[given]);
                    arrays.push(given);
                }
            }
        }
        Values { level, params, length }
    }

    /// The block and index of the parameter that `value` is, or is the length of.
    fn parameter(&self, graph: &Graph, value: Node) -> Option<(Block, u32)> {
        let param = if graph.op(value) == Op::ArrayLen { graph.input(value, 0) } else { value };
        self.params.place(param)
    }

    /// The block over which to do induction: each of the values is either its parameter or defined
    /// before it.
    pub fn block_deciding(&self, graph: &Graph, values: [Option<Node>; 2]) -> Option<Block> {
        let mut values = values.into_iter().flatten();
        let last = values.clone().max_by_key(|&value| self.level[value])?;
        let (block, _) = self.parameter(graph, last)?;
        let is_before = |value| self.level[value] < self.level[last];
        values
            .all(|value| is_before(value) || self.parameter(graph, value).is_some())
            .then_some(block)
    }

    /// The value that `value` takes along `edge`, if it is a parameter of the edge's target or the
    /// length of one.
    pub fn given(&self, graph: &Graph, value: Node, edge: Edge) -> Option<Node> {
        let (_, index) =
            self.parameter(graph, value).filter(|&(block, _)| block == edge.target())?;
        let arg = graph.arg(edge, index as usize);
        let length = || self.length[arg].expect("each array given to a parameter has a length");
        Some(if graph.op(value) == Op::ArrayLen { length() } else { arg })
    }
}
