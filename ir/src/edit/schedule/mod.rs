//! Scheduling: places the floating pure nodes in blocks, by global code motion (Click, 1995).
//!
//! A node is placed as late as its uses allow. It is then hoisted out of the loops that do not
//! define its inputs, unless it would run much more often outside. This is sound because a pure
//! node has no effect and cannot trap, so any block between its inputs and its uses will do.
//!
//! Within a block, a node keeps its original position among the fixed nodes where it can, because
//! source order tends to keep register pressure low. O(nodes log blocks).

mod homes;

use crate::analysis::{Cfg, Groups, SideTable};
use crate::{Block, EntityRef, Graph, Node, Op};

/// Gives every live pure node a place, and marks the graph as scheduled.
pub fn schedule(graph: &mut Graph) {
    place(graph, false);
}

/// Like [`schedule`], but also duplicates a node into the paths that use it, if those together run
/// less often than their common dominator. That undoes value numbering, so only the final schedule
/// should do it.
pub fn schedule_and_split(graph: &mut Graph) {
    place(graph, true);
}

fn place(graph: &mut Graph, may_split: bool) {
    graph.unschedule();
    let mut cfg = Cfg::new(graph);
    if may_split && split_back_edges(graph, &cfg) {
        cfg = Cfg::new(graph);
    }
    let mut pure = graph.nodes_of(cfg.order());
    pure.retain(|&node| graph.op(node).is_pure());
    let home = homes::choose(graph, &cfg, &pure, may_split);

    let by_id = (0..graph.node_count()).map(Node::new).filter(|&node| graph.op(node).is_pure());
    let members =
        Groups::new(graph.block_count(), by_id.filter_map(|node| Some((home[node]?, node))));
    let mut order = Order {
        placed: SideTable::new(graph.node_count(), false),
        body: Vec::new(),
        stack: Vec::new(),
    };
    for &block in cfg.order() {
        order.arrange(graph, block, &members[block]);
        graph.set_body(block, &order.body);
    }
    graph.mark_scheduled();
}

/// A loop whose body is all pure has lost that block, so its next values would be computed before its
/// test, while the old ones are still live. This gives them a block behind the test again. Returns
/// whether there was such a loop.
fn split_back_edges(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut has_split = false;
    for &block in cfg.order() {
        if let (&[first, second], []) = (graph.edges(block), graph.body(block))
            && let Some(back) = [first, second].iter().position(|edge| edge.target() == block)
        {
            let condition = graph.input(graph.terminator(block), 0);
            let is_tested_old = |(&param, next): (&Node, Node)| {
                let reads_it = |node| graph.inputs(node).any(|input| input == param);
                graph.op(next).is_pure()
                    && reads_it(next)
                    && reads_it(condition)
                    && next != condition
            };
            if graph.params(block).iter().zip(graph.args([first, second][back])).any(is_tested_old)
            {
                graph.split_edge(block, back);
                has_split = true;
            }
        }
    }
    has_split
}

/// Orders the nodes within each block. Blocks must be visited after their dominators.
struct Order {
    placed: SideTable<Node, bool>,
    body: Vec<Node>,
    stack: Vec<(Node, usize)>,
}

impl Order {
    /// Merges the block's fixed nodes with `members`, its pure nodes in order of creation.
    fn arrange(&mut self, graph: &Graph, block: Block, members: &[Node]) {
        self.body.clear();
        graph.params(block).iter().for_each(|&param| self.placed[param] = true);
        let mut waiting = members.iter().copied().peekable();
        for &fixed in graph.body(block) {
            let follows_call = matches!(graph.op(fixed), Op::Project(_) | Op::Caught);

            while let Some(node) = waiting.next_if(|&node| node < fixed && !follows_call) {
                let is_ready = |input| self.placed[input] || graph.op(input) == Op::Const;
                if graph.op(node) != Op::Const && graph.inputs(node).all(is_ready) {
                    self.place(graph, node);
                }
            }
            self.place(graph, fixed);
        }
        // The branch's condition goes last, next to the branch.
        let condition = graph.inputs(graph.terminator(block)).next();
        for &node in
            members.iter().filter(|&&node| Some(node) != condition && graph.op(node) != Op::Const)
        {
            self.place(graph, node);
        }
        condition.iter().chain(members).for_each(|&node| self.place(graph, node));
    }

    /// Appends `root` after those of its inputs that have no place yet, which all belong here.
    fn place(&mut self, graph: &Graph, root: Node) {
        if std::mem::replace(&mut self.placed[root], true) {
            return;
        }
        self.stack.push((root, 0));
        while let Some((node, next)) = self.stack.last_mut() {
            let Some(&input) = graph.stored_inputs(*node).get(*next) else {
                self.body.push(*node);
                self.stack.pop();
                continue;
            };
            *next += 1;
            if !std::mem::replace(&mut self.placed[input], true) {
                self.stack.push((input, 0));
            }
        }
    }
}
