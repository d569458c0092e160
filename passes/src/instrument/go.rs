//! Finding where a call of a Go function really begins.
//!
//! WebAssembly cannot switch stacks, so Go's compiler suspends a goroutine by returning from all its
//! functions, and resumes it by calling them again. A function's parameter says where to go on, and
//! the function starts with a `br_table` on it, whose first case is a fresh call.
//!
//! That case begins with the stack check. If the check fails, the function calls `runtime.morestack`
//! and is later restarted from the first case. So the first block that runs exactly once for each
//! call is the one after the dispatch and the check.

use tare_ir::{Block, FuncId, Graph, Module, Op};

/// The runtime functions that a failed stack check calls. Only a module from Go has them.
pub(super) struct GoRuntime([FuncId; 2]);

impl GoRuntime {
    pub fn find(module: &Module) -> Option<GoRuntime> {
        let find = |name| module.find_function(name);
        Some(GoRuntime([find("runtime.morestack")?, find("runtime.morestack_noctxt")?]))
    }

    /// The block that runs once for each call, in a graph that no pass has changed.
    pub fn start_of_call(&self, graph: &Graph, module: &Module) -> Block {
        let start = follow(graph, Graph::ENTRY, Op::Switch, 0);
        let callees = &module.functions[graph.function()].callees;
        let checks_stack = callees.iter().any(|callee| self.0.contains(callee));
        if checks_stack { follow(graph, start, Op::Branch, 1) } else { start }
    }
}

/// If the first choice of paths after `start` is made by `op`, the target of its edge with this
/// index. Otherwise `start`.
fn follow(graph: &Graph, start: Block, op: Op, edge: usize) -> Block {
    let op_of = |block| graph.op(graph.terminator(block));
    let next = |&block: &Block| (op_of(block) == Op::Jump).then(|| graph.edges(block)[0].target());
    // The limit ends a cycle of jumps.
    let mut path = std::iter::successors(Some(start), next).take(graph.block_count());
    path.find(|&block| op_of(block) == op).map_or(start, |fork| graph.edges(fork)[edge].target())
}
