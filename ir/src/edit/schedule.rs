//! Placing the pure nodes in blocks: global code motion.
//!
//! A node goes as late as its uses allow, then up out of the loops that do not define its inputs.
//! Within a block it keeps its original place among the fixed nodes where it can, because the
//! order that the program was written in keeps few values live. Any block between a pure node's
//! inputs and its uses is safe. O(nodes log blocks).

use crate::analysis::{Cfg, Dominators, Groups, Loops, SideTable};
use crate::{Block, EntityRef, Graph, Node, Op};

/// Bounds the work for each node. Leaving the innermost loops is nearly all of the gain.
const MAX_LOOPS_LEFT: usize = 8;

/// Gives every live pure node a place, and marks the graph as scheduled.
pub fn schedule(graph: &mut Graph) {
    graph.unschedule();
    let cfg = Cfg::new(graph);
    let mut pure = graph.nodes_of(cfg.order());
    pure.retain(|&node| graph.op(node).is_pure());
    let home = choose_blocks(graph, &cfg, &pure);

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

fn choose_blocks(graph: &Graph, cfg: &Cfg, pure: &[Node]) -> SideTable<Node, Option<Block>> {
    let dominators = Dominators::new(cfg);
    let loops = Loops::new(cfg, &dominators);
    let mut earliest = SideTable::new(graph.node_count(), Graph::ENTRY);
    let mut home = SideTable::new(graph.node_count(), None);
    let used_in = |home: &mut SideTable<Node, Option<Block>>, node: Node, block: Block| {
        if graph.op(node).is_pure() {
            home[node] = Some(home[node].map_or(block, |other| dominators.common(other, block)));
        }
    };
    for &block in cfg.order() {
        for &node in
            graph.params(block).iter().chain(graph.body(block)).chain([&graph.terminator(block)])
        {
            earliest[node] = block;
            graph.inputs(node).for_each(|input| used_in(&mut home, input, block));
        }
        for &edge in graph.edges(block) {
            graph.args(edge).for_each(|arg| used_in(&mut home, arg, block));
        }
    }
    for &node in pure {
        let defined = graph.inputs(node).map(|input| earliest[input]);
        let deepest = defined.max_by_key(|&block| dominators.depth(block));
        earliest[node] = deepest.unwrap_or(Graph::ENTRY);
    }
    for &node in pure.iter().rev() {
        let mut block = home[node].expect("a live node's users were placed first");
        // A constant costs less to make again than to keep in a register, and so does a
        // comparison, which fuses with its branch.
        if !matches!(graph.op(node), Op::Const | Op::Compare(_) | Op::FloatCompare(_))
            && !graph.is_cold(block)
        {
            for _ in 0..MAX_LOOPS_LEFT {
                let Some(header) = loops.innermost(block) else { break };
                if dominators.depth(earliest[node]) >= dominators.depth(header) {
                    break;
                }
                block = dominators.parent(header);
            }
        }
        home[node] = Some(block);
        graph.inputs(node).for_each(|input| used_in(&mut home, input, block));
    }
    home
}

/// Orders one block after another, dominators first.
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
