//! Keeps references in registers through loops that contain no safepoint.
//!
//! If a reference is live across any call, Cranelift reloads it from its stack slot at every use.
//! No object moves during a loop that cannot collect, so a copy made in the preheader stays valid.
//! The copy is live across no call, and so can stay in a register.

use super::Lowering;
use cranelift_codegen::ir::InstBuilder;
use rustc_hash::FxHashMap;
use tare_ir::analysis::{Cfg, Dominators, Loops, SideTable};
use tare_ir::{Block, Graph, Node, Op, Type};

/// The outermost loops that cannot collect and have one way in. O(nodes).
#[derive(Default)]
pub(super) struct SafepointFreeLoops {
    /// For each block of such a loop, the block that leads into it.
    entered_from: FxHashMap<Block, Block>,
    /// For each such block, the references from outside that its loops use.
    borrowed: FxHashMap<Block, Vec<Node>>,
}

impl SafepointFreeLoops {
    /// Whether copies are taken at the end of the block.
    pub fn starts_at(&self, block: Block) -> bool {
        self.borrowed.contains_key(&block)
    }

    pub fn new(graph: &Graph, cfg: &Cfg) -> SafepointFreeLoops {
        let dominators = Dominators::new(cfg);
        let loops = Loops::new(cfg, &dominators);
        let collects = calling_loops(graph, cfg, &loops);
        let (mut found, mut home) =
            (SafepointFreeLoops::default(), SideTable::new(graph.node_count(), Graph::ENTRY));
        for &block in cfg.order() {
            let nodes = graph.params(block).iter().chain(graph.body(block));
            nodes.for_each(|&node| home[node] = block);
            let enclosing =
                if loops.is_header(block) { loops.parent(block) } else { loops.innermost(block) };
            let own_entry = || {
                let mut ways_in = cfg
                    .incoming(block)
                    .iter()
                    .filter(|&&(source, _)| !dominators.dominates(block, source));
                ways_in
                    .next()
                    .filter(|_| {
                        loops.is_header(block) && !collects[block] && ways_in.next().is_none()
                    })
                    .map(|&(source, _)| source)
            };
            let Some(entry) = enclosing
                .and_then(|header| found.entered_from.get(&header).copied())
                .or_else(own_entry)
            else {
                continue;
            };
            found.entered_from.insert(block, entry);
            let inputs = graph.body(block).iter().flat_map(|&node| graph.inputs(node));
            let outside = inputs.filter(|&input| {
                graph.ty(input) == Type::Ref
                    && graph.op(input) != Op::Const
                    && dominators.dominates(home[input], entry)
            });
            found.borrowed.entry(entry).or_default().extend(outside);
        }
        found
    }
}

/// For each loop's header, whether the loop calls anything, and so may collect.
fn calling_loops(graph: &Graph, cfg: &Cfg, loops: &Loops) -> SideTable<Block, bool> {
    let mut collects = SideTable::new(graph.block_count(), false);
    for &block in cfg
        .order()
        .iter()
        .filter(|&&block| graph.body(block).iter().any(|&node| graph.op(node).may_collect()))
    {
        let mut around = loops.innermost(block);
        while let Some(header) = around.filter(|&header| !collects[header]) {
            (collects[header], around) = (true, loops.parent(header));
        }
    }
    collects
}

impl Lowering<'_, '_> {
    /// Takes the copies for the loops that `block` leads into.
    pub(super) fn copy_references_for_loops(&mut self, block: Block) {
        for node in self.safepoint_free_loops.borrowed.remove(&block).unwrap_or_default() {
            if !self.copies.contains_key(&(block, node)) && !self.spills.contains(node) {
                let original = self.value(node);
                self.copies.insert((block, node), self.builder.ins().iadd_imm_u(original, 0));
            }
        }
    }

    pub(super) fn use_loop_copies(&mut self, block: Block) {
        self.copies_from = self.safepoint_free_loops.entered_from.get(&block).copied();
    }
}
