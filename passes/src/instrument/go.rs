//! Finding where a call of a Go function really begins.
//!
//! WebAssembly cannot switch stacks, so Go's compiler suspends a goroutine by returning from all its
//! functions, and resumes it by calling them again. A function's parameter says where to go on, and
//! the function starts with a `br_table` on it, whose first case is a fresh call.
//!
//! That case begins with the stack check. If the check fails, the function calls `runtime.morestack`
//! and is later restarted from the first case. So the first block that runs exactly once for each
//! call is the one after the dispatch and the check.

use tare_ir::module::{Bytecode, Instr};
use tare_ir::{Block, FuncId, Graph, Module, Op};

/// The runtime functions that a failed stack check calls. Only a module from Go has them.
pub(super) struct GoRuntime([FuncId; 2]);

impl GoRuntime {
    pub fn find(module: &Module) -> Option<GoRuntime> {
        let find = |name| module.find_function(name);
        Some(GoRuntime([find("runtime.morestack")?, find("runtime.morestack_noctxt")?]))
    }

    /// The block that runs once for each call, in a graph that no pass has changed. A graph that
    /// `starts_at_loop` has one only if that loop holds the dispatch.
    pub fn start_of_call(
        &self,
        graph: &Graph,
        module: &Module,
        starts_at_loop: bool,
    ) -> Option<Block> {
        let start = follow(graph, Graph::ENTRY, Op::Switch, 0);
        let start = start.or((!starts_at_loop).then_some(Graph::ENTRY))?;
        let checked = follow(graph, start, Op::Branch, 1);
        Some(checked.filter(|_| self.checks_stack(module, graph.function())).unwrap_or(start))
    }

    /// The same in bytecode: the index of the step that runs once for each call.
    pub fn first_step(&self, code: &Bytecode, module: &Module, function: FuncId) -> usize {
        let start = match next_choice(code, 0) {
            Some((at, Instr::Switch(cases))) => {
                after_arm(code, at, code.switches[cases as usize][0])
            }
            _ => 0,
        };
        match next_choice(code, start) {
            Some((at, Instr::If(_))) if self.checks_stack(module, function) => {
                after_arm(code, at, 0)
            }
            _ => start,
        }
    }

    fn checks_stack(&self, module: &Module, function: FuncId) -> bool {
        module.functions[function].callees.iter().any(|callee| self.0.contains(callee))
    }
}

/// If the first choice of paths after `start` is made by `op`, the target of its edge with this index.
fn follow(graph: &Graph, start: Block, op: Op, edge: usize) -> Option<Block> {
    let op_of = |block| graph.op(graph.terminator(block));
    let next = |&block: &Block| (op_of(block) == Op::Jump).then(|| graph.edges(block)[0].target());
    // The limit ends a cycle of jumps.
    let mut path = std::iter::successors(Some(start), next).take(graph.block_count());
    path.find(|&block| op_of(block) == op).map(|fork| graph.edges(fork)[edge].target())
}

/// The first step from `start` on that may not lead to the next.
fn next_choice(code: &Bytecode, start: usize) -> Option<(usize, Instr)> {
    use Instr::*;
    let mut steps = code.steps.iter().map(|step| step.0).enumerate().skip(start);
    steps.find(|(_, step)| matches!(step, If(_) | Jump(_) | JumpIf(_) | Switch(_) | Return))
}

/// The step after the `Else` or `End` of the block that is `depth` levels outside what follows step `at`.
/// If that is the function's own block, there is no such step, and this gives the first.
fn after_arm(code: &Bytecode, at: usize, depth: u32) -> usize {
    let mut open = depth;
    for (index, (step, _)) in code.steps[..code.steps.len() - 1].iter().enumerate().skip(at + 1) {
        match step {
            Instr::Block(_) | Instr::Loop(..) | Instr::If(_) | Instr::Try(_) => open += 1,
            Instr::Else | Instr::End if open == 0 => return index + 1,
            Instr::End => open -= 1,
            _ => {}
        }
    }
    0
}
