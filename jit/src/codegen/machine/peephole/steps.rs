//! Moving a counter's step behind the last use of its old value, so that the two can share a register.
//! Otherwise each round of the loop would end with a move, and often with a second jump.

use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::Alu;

/// The last instructions of a block that a step may move past.
const MAX_DELAY: usize = 24;

pub(in super::super) fn delay_steps(function: &mut Function) {
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        if data.edges.iter().any(|edge| !edge.args.is_empty())
            && !matches!(data.exit, Exit::Switch(_))
        {
            let insts =
                data.insts.start.max(data.insts.end.saturating_sub(MAX_DELAY))..data.insts.end;
            insts.rev().for_each(|inst| _ = delay(function, block, inst));
        }
    }
}

fn delay(function: &mut Function, block: Block, step: usize) -> Option<()> {
    let (Opcode::AluImm(Alu::Add), None, &[old, new]) =
        (function.insts[step].op, function.insts[step].memory, function.operands_of(step))
    else {
        return None;
    };
    let (data, uses) = (&function.blocks[block], |inst, value| {
        function.operands_of(inst).iter().any(|it| it.value == value)
    });
    let last = (step + 1..data.insts.end).rfind(|&later| uses(later, old.value))?;
    if (step + 1..=last)
        .any(|inst| uses(inst, new.value) || function.insts[inst].op == Opcode::Call)
    {
        return None;
    }
    let mut later = function.insts[last + 1..data.insts.end].iter().map(|inst| inst.op);
    let next = later.find(|op| op.reads_flags() || op.changes_flags());
    if next.map_or(matches!(data.exit, Exit::Branch(_)), Opcode::reads_flags) {
        function.make_lea(step);
    }
    function.insts[step..=last].rotate_left(1);
    function.note_definitions(block, step..last + 1);
    Some(())
}
