//! Liveness of references in the interpreter's frames. The collector takes only live references as
//! roots, so the interpreter keeps no more objects alive than compiled code does.
//!
//! The live-out sets of a function's blocks are computed once. Each query then scans backwards from
//! the end of one block.

use tare_ir::analysis::{Cfg, SideTable, live_slots};
use tare_ir::{Block, Graph, Node};

/// The liveness of one graph's references. A reference's slot is its index among them.
#[derive(Clone)]
pub(super) struct Liveness {
    slots: SideTable<Node, Option<u32>>,
    /// For each 64 slots, those that are live at the end of each block.
    live_out: Vec<SideTable<Block, u64>>,
}

impl Liveness {
    pub fn new(graph: &Graph, references: &[Node]) -> Liveness {
        let (mut slots, mut live_out) = (SideTable::new(graph.node_count(), None), Vec::new());
        references.iter().zip(0..).for_each(|(&node, slot)| slots[node] = Some(slot));
        let count = references.len() as u32;
        live_slots(
            graph,
            &Cfg::new(graph),
            count,
            |node| slots[node],
            |found| live_out.push(found.live_out.clone()),
        );
        Liveness { slots, live_out }
    }

    /// For each slot, whether it is needed while `running`, a node of `block`, runs.
    pub fn during(&self, graph: &Graph, block: Block, running: Node) -> Vec<bool> {
        let bits = |words: &SideTable<Block, u64>| {
            let word = words[block];
            (0..u64::BITS).map(move |bit| word >> bit & 1 == 1)
        };
        let mut live: Vec<_> = self.live_out.iter().flat_map(bits).collect();
        let mut set =
            |node, is_live| self.slots[node].inspect(|&slot| live[slot as usize] = is_live);
        for arg in graph.edges(block).iter().flat_map(|&edge| graph.args(edge)) {
            set(arg, true);
        }
        for &node in graph.body(block).iter().chain([&graph.terminator(block)]).rev() {
            set(node, false);
            // A callee has its own copy of the arguments, while an allocation reads its inputs again.
            if node != running || !graph.op(node).is_call() {
                graph.inputs(node).for_each(|input| _ = set(input, true));
            }
            if node == running {
                break;
            }
        }
        live
    }
}
