//! Dropping a comparison whose outcome the flags hold, from its own block or the only one before that.

use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use crate::codegen::x86::{Alu, Test};
use tare_ir::analysis::SideTable;

pub(in super::super) fn reuse_flags(function: &mut Function) {
    let mut at_end = SideTable::<Block, Option<usize>>::new(function.blocks.len(), None);
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        let mut setter = if let [(source, _)] = data.incoming[..] { at_end[source] } else { None };
        for inst in data.insts.clone() {
            let op = function.insts[inst].op;
            match setter.filter(|_| op.is_comparison()) {
                Some(setter) if repeats(function, setter, inst) => function.insts[inst].remove(),
                Some(setter) if tests_result(function, block, setter, inst) => {
                    function.insts[setter].sets_live_flags = true;
                    function.insts[inst].remove();
                }
                _ if op.changes_flags() => setter = Some(inst),
                _ => {}
            }
        }
        at_end[block] = setter;
    }
}

fn repeats(function: &Function, first: usize, second: usize) -> bool {
    let form = |inst: usize| {
        let Inst { op, is_wide, immediate, memory, .. } = function.insts[inst];
        memory.is_none().then_some((op, is_wide, immediate))
    };
    let values = |inst| function.operands_of(inst).iter().map(|operand| operand.value);
    form(first).is_some() && form(first) == form(second) && values(first).eq(values(second))
}

/// Whether `test` asks of a result only what its own instruction has said: that it is zero, or negative.
fn tests_result(function: &Function, block: Block, setter: usize, test: usize) -> bool {
    let ([made, asked], data) =
        ([setter, test].map(|inst| &function.insts[inst]), &function.blocks[block]);
    let (Opcode::Test, &[left, right]) = (asked.op, function.operands_of(test)) else {
        return false;
    };
    let is_result = left.value == right.value
        && asked.memory.is_none()
        && function.definition(left.value) == Some(setter)
        && matches!(made.op, Opcode::Alu(op) | Opcode::AluImm(op) if op != Alu::Compare)
        && made.is_wide == asked.is_wide;
    let is_plain =
        |it: Test| [it, it.negated()].iter().any(|&it| it == Test::EQUAL || it == Test::NEGATIVE);
    // Selection puts a comparison just before the one reader that it is for.
    let reader = match (function.insts[test + 1..data.insts.end].first(), &data.exit) {
        (Some(Inst { op: Opcode::Check(it) | Opcode::MoveIf(it) | Opcode::Set(it), .. }), _) => {
            Some(*it)
        }
        (None, Exit::Branch(it)) => Some(*it),
        _ => None,
    };
    is_result && reader.is_some_and(is_plain)
}
