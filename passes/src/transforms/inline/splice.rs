//! Copying the planned callees in.

use super::plan::Plan;
use smallvec::SmallVec;
use tare_ir::{Block, EntityRef, Graph, Module, Node, Op, Type};

pub(super) fn apply(graph: &mut Graph, module: &Module, plan: &Plan) {
    // Each run of calls, with the block that its graph's entry became.
    let mut work = vec![(plan.own.clone(), Graph::ENTRY)];
    while let Some((calls, entry)) = work.pop() {
        // Backwards, so that splitting a block leaves the earlier calls where they were.
        for candidate in plan.candidates[calls].iter().rev() {
            if let Some((body, inside)) = &candidate.inlined {
                let block = Block::new(entry.index() + candidate.call.block.index());
                let index = candidate.call.index as usize;
                work.push((inside.clone(), splice(graph, module, block, index, &body.graph)));
            }
        }
    }
}

/// Replaces the call at `index` in `block`, and gives the entry of the callee's copy.
pub(super) fn splice(
    graph: &mut Graph,
    module: &Module,
    block: Block,
    index: usize,
    callee: &Graph,
) -> Block {
    let fixed = graph.body(block).get(index).copied();
    let call = fixed.unwrap_or(graph.terminator(block));
    let (args, pos): (SmallVec<[Node; 8]>, _) = (graph.inputs(call).collect(), graph.pos(call));
    let results = module.signature(callee.function()).results();
    // After a tail call nothing goes on: the callee's returns are the caller's.
    let after = fixed.map(|_| continuation(graph, block, index, results));

    let entry = graph.graft(callee, pos);
    let edge = graph.edge(entry, &args);
    graph.terminate(block, Op::Jump, &[], &[edge], pos);
    for copy in (entry.index()..graph.block_count()).map(Block::new) {
        graph.set_cold(copy, graph.is_cold(copy) || graph.is_cold(block));
        if let Some(after) = after {
            return_to(graph, copy, after, results);
        }
    }
    entry
}

/// Splits off what follows the call, with parameters in place of its results.
fn continuation(graph: &mut Graph, block: Block, index: usize, results: &[Type]) -> Block {
    let call = graph.body(block)[index];
    let after = graph.split_block(block, index + 1);
    let params: SmallVec<[Node; 2]> =
        results.iter().map(|&ty| graph.add_param(after, ty)).collect();
    for at in 0..graph.body(after).len() {
        let projection = graph.body(after)[at];
        let Op::Project(result) = graph.op(projection) else { break };
        graph.replace(projection, params[result as usize]);
    }
    match params[..] {
        [only] => graph.replace(call, only),
        _ => graph.remove(call),
    }
    after
}

/// Makes a block that leaves the callee jump to `after`. A tail call becomes a plain one, which
/// keeps one frame more, however long the chain of tail calls that follows.
fn return_to(graph: &mut Graph, block: Block, after: Block, results: &[Type]) {
    let terminator = graph.terminator(block);
    let call = match graph.op(terminator) {
        Op::Return => None,
        Op::TailCall(function) => Some(Op::Call(function)),
        Op::TailCallIndirect(table, signature) => Some(Op::CallIndirect(table, signature)),
        _ => return,
    };
    let (mut values, pos): (SmallVec<[Node; 8]>, _) =
        (graph.inputs(terminator).collect(), graph.pos(terminator));
    if let Some(op) = call {
        let mut append = |op, ty, inputs: &[Node]| {
            let node = graph.add(op, ty, inputs, pos);
            graph.append(block, node);
            node
        };
        values = if let [only] = *results {
            smallvec::smallvec![append(op, only, &values)]
        } else {
            let call = append(op, Type::None, &values);
            let project = |(&ty, index)| append(Op::Project(index), ty, &[call]);
            results.iter().zip(0..).map(project).collect()
        };
    }
    let edge = graph.edge(after, &values);
    graph.jump(block, edge);
}
