//! Tail duplication: a copy of a short block in place of a frequent jump to it. An interpreter's
//! handlers each get a dispatch of their own this way, which the processor predicts better.

use crate::codegen::machine::function::{Block, BlockData, Edge, Exit, Function};
use crate::codegen::machine::opcode::Opcode;
use smallvec::{SmallVec, smallvec};

/// The instructions that are copied to spare a jump, and to reach a jump through a table.
const MAX_TAIL: usize = 6;
const MAX_DISPATCH: usize = 18;
/// A jump that is taken less often than the busiest block by this much is not worth more code.
const WARM: f32 = 1.0 / 512.0;

pub(in super::super) fn copy_tails(function: &mut Function) {
    let least = super::busiest(function) * WARM;
    let order = std::mem::take(&mut function.order);
    function.order.reserve(order.len());
    for (place, &block) in order.iter().enumerate() {
        function.order.push(block);
        let (data, next) = (&function.blocks[block], order.get(place + 1).copied());
        let edge = match data.exit {
            Exit::Jump => 0,
            Exit::Branch(_) => 1 - data.likelier(),
            _ => continue,
        };
        let Edge { target, frequency, .. } = data.edges[edge];
        if frequency < least || data.edges.iter().any(|edge| Some(edge.target) == next) {
            continue;
        }
        let mut from = (block, edge);
        for original in tail(function, target) {
            let copy = copy_of(&function.blocks[original], frequency);
            let onward = if let Exit::Branch(_) = copy.exit { copy.likelier() } else { 0 };
            let copy = function.blocks.push(copy);
            function.blocks[from.0].edges[from.1].target = copy;
            function.order.push(copy);
            from = (copy, onward);
        }
    }
}

/// A copy shares its instructions, and with them the original's jump table.
fn copy_of(original: &BlockData, frequency: f32) -> BlockData {
    let share = (frequency / original.frequency).min(1.0);
    let scaled = |edge: &Edge| Edge {
        target: edge.target,
        args: smallvec![],
        frequency: edge.frequency * share,
    };
    let (exit, edges) = match original.exit {
        Exit::Switch(_) => (Exit::End, smallvec![]),
        _ => (original.exit.clone(), original.edges.iter().map(scaled).collect()),
    };
    let (insts, exit_pos) = (original.insts.clone(), original.exit_pos);
    BlockData { insts, exit, exit_pos, edges, frequency, ..BlockData::default() }
}

/// The blocks to copy: those along the likeliest edges up to a jump through a table, or just a short one.
fn tail(function: &Function, first: Block) -> SmallVec<[Block; 4]> {
    let (mut run, mut length): (SmallVec<[Block; 4]>, _) = (smallvec![first], 0);
    while run.len() <= 4 {
        let data = &function.blocks[run[run.len() - 1]];
        length += data.insts.len();
        let last = function.insts[data.insts.clone()].last();
        match data.exit {
            _ if length > MAX_DISPATCH => break,
            _ if last.is_some_and(|it| it.op == Opcode::JumpThroughTable) => return run,
            Exit::Jump => run.push(data.edges[0].target),
            Exit::Branch(_) => run.push(data.edges[data.likelier()].target),
            _ => break,
        }
    }
    let data = &function.blocks[first];
    run.truncate(
        (data.insts.len() <= MAX_TAIL && matches!(data.exit, Exit::Branch(_) | Exit::End)).into(),
    );
    run
}
